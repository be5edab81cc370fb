"""The wording that is embedded. A change here makes old and new vectors drift apart, so measure it with `eval`."""

from datetime import datetime

from memory_workers.turns import Turn


def turn_passage(turn: Turn) -> str:
    return f"{turn.speaker}: {turn.content}" if turn.speaker else turn.content


def fact_passage(text: str, at: datetime) -> str:
    return text
