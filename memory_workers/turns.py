"""A stored, masked turn, as the workers read it."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    content: str
    at: datetime
    """With the UTC offset that it was said in, so that "yesterday" means the speaker's yesterday."""
    role: str = "user"
    speaker: str | None = None
    session_id: str = ""
    event_id: str = ""
    id: int = 0
    """Grows in order of arrival."""
    owner_id: int = 0
