from dataclasses import dataclass

from memory_workers.settings.ranges import Count, Duration


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    step_modules: str = ""
    """Comma-separated modules that define task steps; the workers of the `runs` queue import them."""
    stale_after_seconds: Duration = 300
    """How long a task run may go without a heartbeat before it is resumed."""
    step_time_limit_seconds: Duration = 120
    """How long a step or a probe may take, unless the step sets its own `time_limit`."""
    step_attempts: Count = 5
    """How many errors a step may have before its run stops, unless the step sets its own `attempts`."""
    step_back_off_seconds: Duration = 1
    """The pause after a step's first error. It doubles with each further one, up to five minutes."""
    step_recoveries: Count = 3
    """How many times a run is resumed at one step before it fails."""
    run_wait_days: Duration = 7
    """How long a run waits for a person before it fails, and how long a failed run can be retried."""
