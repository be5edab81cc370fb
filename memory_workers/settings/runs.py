from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    step_modules: str = ""
    stale_after_seconds: float = 300
