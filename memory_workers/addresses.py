"""Where the servers are: the operator's own, or the embedded ones that `up` recorded in the home."""

import json
from typing import Literal

from memory_workers.errors import Misconfigured
from memory_workers.settings import PREFIX, Settings
from memory_workers.settings.servers import ADDRESSES_FILE


def database_url(settings: Settings) -> str:
    """In SQLAlchemy's form, whichever way the operator spelled the scheme."""
    scheme, _, rest = (settings.database_url or recorded(settings, "database_url")).partition("://")
    if scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise Misconfigured(f"{PREFIX}DATABASE_URL must look like postgresql://user:password@host:5432/database.")
    return f"postgresql+psycopg://{rest}"


def redis_url(settings: Settings) -> str:
    url = settings.redis_url or recorded(settings, "redis_url")
    if not url.startswith(("redis://", "rediss://")):
        raise Misconfigured(f"{PREFIX}REDIS_URL must look like redis://:password@host:6379/0.")
    return url


def recorded(settings: Settings, name: Literal["database_url", "redis_url", "http_url"]) -> str:
    try:
        return str(json.loads((settings.home_path / ADDRESSES_FILE).read_bytes())[name])
    except (FileNotFoundError, KeyError):
        raise Misconfigured(
            f"Nothing has been started in {settings.home_path}. Run `memory-workers up`, "
            f"or set {PREFIX}DATABASE_URL and {PREFIX}REDIS_URL."
        ) from None
    except PermissionError:
        raise Misconfigured(f"{settings.home_path} belongs to another account; use `memory-workers env`.") from None
