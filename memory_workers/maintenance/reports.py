"""What each run of a job did, and the claim that gives a night to one worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from memory_workers.inbox.leases import LeaseLost
from memory_workers.models.bulk import as_json

NIGHTLY_JOBS = ("purge", "merge", "expire", "audit")
"""In the order run. The purge is first so that no slow model delays it, and the audit checks what the others left."""

_MOST_ATTEMPTS = 10

_COLUMNS = "job, night, started_at, finished_at, counts, error"
_LAST = text(f"""
    SELECT DISTINCT ON (job) {_COLUMNS} FROM reports WHERE finished_at IS NOT NULL ORDER BY job, finished_at DESC
""")
_RECENT = text(f"SELECT {_COLUMNS} FROM reports ORDER BY id DESC LIMIT :limit")
_CLAIM = text("""
    INSERT INTO reports (job, night, attempts) VALUES (:job, :night, 1)
    ON CONFLICT (job, night) DO UPDATE SET attempts = reports.attempts + 1, progressed_at = statement_timestamp()
    WHERE reports.finished_at IS NULL AND reports.attempts < :most_attempts
      AND reports.progressed_at < statement_timestamp() - make_interval(secs => :lease_seconds)
    RETURNING id, attempts, counts
""")
_SAVE = text("""
    UPDATE reports
    SET counts = CAST(:counts AS jsonb), error = :error, progressed_at = statement_timestamp(),
        finished_at = CASE WHEN :finished THEN statement_timestamp() END
    WHERE id = :id AND attempts = :attempt
""")
_USAGE = text("""
    SELECT avg(CAST(uses > 0 AS int))::float FROM facts WHERE state <> 'pending'
    AND (CAST(:tenant AS text) IS NULL OR owner_id IN (SELECT id FROM owners WHERE tenant = :tenant))
""")


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    job: str
    night: date | None
    """None for a run by hand."""
    started_at: datetime
    finished_at: datetime | None
    counts: dict[str, int]
    error: str | None
    """Why it stopped, or why it passed over some users."""


class Ticket(NamedTuple):
    """The right to write one report."""

    id: int
    attempt: int
    counts: dict[str, int]
    """What earlier attempts had done."""


def last_reports(connection: Connection) -> dict[str, Report | None]:
    """The last finished run of each job; None for a nightly job that has never finished."""
    found = {row["job"]: Report(**row) for row in connection.execute(_LAST).mappings()}
    return dict.fromkeys(NIGHTLY_JOBS) | found


def recent_reports(connection: Connection, limit: int = 20) -> list[Report]:
    """Newest first, with those that are running or were interrupted."""
    return [Report(**row) for row in connection.execute(_RECENT, {"limit": limit}).mappings()]


def usage_rate(connection: Connection, tenant: str | None = None) -> float | None:
    """The share of stored facts that a context has since chosen on relevance; None while there are no facts."""
    rate: float | None = connection.scalar(_USAGE, {"tenant": tenant})
    return rate


def claim(connection: Connection, job: str, night: date | None, lease_seconds: float) -> Ticket | None:
    """None if that night's run is done or in other hands. A run by hand, with no night, always gets a ticket."""
    given = {"job": job, "night": night, "lease_seconds": lease_seconds, "most_attempts": _MOST_ATTEMPTS}
    row = connection.execute(_CLAIM, given).first()
    return Ticket(*row) if row else None


def save(connection: Connection, ticket: Ticket, counts: Mapping[str, int], error: str | None, finished: bool) -> None:
    """Also renews the claim."""
    state = {"counts": as_json(counts), "error": error, "finished": finished}
    if not connection.execute(_SAVE, {"id": ticket.id, "attempt": ticket.attempt, **state}).rowcount:
        raise LeaseLost
