from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SessionSettings:
    session_idle_seconds: int = 1800
    window_turns: int = 20
