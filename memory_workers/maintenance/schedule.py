"""When the nightly jobs are due.

Beat only asks, often, whether a night is owed; Postgres knows. So it does not matter how many beats there are, or
whether one was running at the hour.
"""

from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from memory_workers.errors import Misconfigured
from memory_workers.settings import PREFIX, Settings


def beat_schedule(settings: Settings) -> dict[str, dict[str, Any]]:
    latest_night(settings, datetime.now(UTC))  # a wrong zone or hour is refused at the start, not in the night
    options = {"queue": "maintenance", "expires": max(settings.nightly_check_seconds, 10)}
    return {
        "nightly": {"task": "memory_workers.nightly", "schedule": settings.nightly_check_seconds, "options": options}
    }


def latest_night(settings: Settings, now: datetime) -> datetime:
    """The last start of the jobs at or before `now`, in the operator's zone. Its date names the night."""
    zone = _zone(settings.time_zone)
    tonight = datetime.combine(now.astimezone(zone).date(), _hour(settings.nightly_at), zone)
    return tonight if tonight.timestamp() <= now.timestamp() else tonight - timedelta(days=1)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Misconfigured(f"{PREFIX}TIME_ZONE must name a zone, such as Asia/Shanghai or Europe/London.") from None


def _hour(given: str) -> time:
    try:
        hour = time.fromisoformat(given.zfill(5) if ":" in given else given.zfill(2))
    except ValueError:
        hour = None
    if hour is None or hour.tzinfo:
        raise Misconfigured(f"{PREFIX}NIGHTLY_AT must be a time of day such as 03:00; its zone is {PREFIX}TIME_ZONE.")
    return hour
