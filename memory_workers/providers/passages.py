"""The wording that is embedded. A change here makes old and new vectors drift apart, so measure it with `eval`."""

from datetime import datetime

from memory_workers.turns import Turn


def turn_passage(turn: Turn) -> str:
    return fact_passage(f"{turn.speaker}: {turn.content}" if turn.speaker else turn.content, turn.at)


def fact_passage(text: str, at: datetime) -> str:
    """The date also dilutes very short texts, which otherwise lie close to every query."""
    return f"{text} ({at:%B %Y})"
