"""What a live chat remembers, in Redis: the window of its last turns, a summary of the earlier ones, and notes."""

from memory_workers.sessions.window import Note, SessionMemory, WindowTurn, read_session

__all__ = ["Note", "SessionMemory", "WindowTurn", "read_session"]
