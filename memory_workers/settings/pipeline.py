from dataclasses import dataclass

from memory_workers.settings.ranges import Count, Duration, Share


@dataclass(frozen=True, kw_only=True)
class PipelineSettings:
    slots_file: str = ""
    min_confidence: Share = 0.7
    lease_seconds: Duration = 15
    max_attempts: Count = 8
    stalled_after_seconds: Duration = 60
    forget_grace_days: Duration = 7
