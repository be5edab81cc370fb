from dataclasses import dataclass

from memory_workers.settings.ranges import Count, Duration, DurationOrZero, Share


@dataclass(frozen=True, kw_only=True)
class PipelineSettings:
    slots_file: str = ""
    """A TOML file with the operator's own slots."""
    min_confidence: Share = 0.7
    """A fact below this confidence is `pending`, and is not recalled."""
    lease_seconds: Duration = 15
    """How long a dead worker keeps its users. A living one renews its leases."""
    max_attempts: Count = 8
    """How often a turn may fail in a stage before it becomes a dead letter. Outages do not count."""
    stalled_after_seconds: Duration = 60
    """Health fails when work has waited this long and its stage has finished nothing meanwhile."""
    forget_grace_days: DurationOrZero = 7
    """How long a forgetting can be undone before the purge deletes it."""
