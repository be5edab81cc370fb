from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from memory_workers.models.base import Base, Stamp


class KeyRow(Base):
    """An API key. Its secret is random and long, so a plain hash cannot be guessed back."""

    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    tenant: Mapped[str]
    scope: Mapped[str]
    name: Mapped[str | None]
    created_at: Mapped[Stamp]
    revoked_at: Mapped[datetime | None]
