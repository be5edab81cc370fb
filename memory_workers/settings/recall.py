from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RecallSettings:
    context_budget: int = 4500
