from dataclasses import dataclass

from memory_workers.settings.ranges import Count


@dataclass(frozen=True, kw_only=True)
class SessionSettings:
    session_idle_seconds: Count = 1800
    """How long a session's window, summary and notes outlive its last turn."""
    window_turns: Count = 20
    """The most turns in a session's window."""
    window_tokens: Count = 8000
    """The most tokens in a session's window."""
    summary_tokens: Count = 200
    """The longest summary of the turns that have left the window."""
    session_notes: Count = 20
    """The most notes in a session; the lowest priority goes first."""
