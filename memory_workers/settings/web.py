from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from memory_workers.settings.ranges import Count, CountOrZero, Duration


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    http_host: str = "127.0.0.1"
    """The address that the API and the console listen on. Put TLS in front of any other than loopback."""
    http_port: Annotated[int, Meta(ge=0, le=65535)] = 8765
    """Their port; 0 takes a free one."""
    http_requests_per_minute: CountOrZero = 60_000
    """How many requests one key may send to one `serve` process; 0 sets no limit."""
    http_import_megabytes: Count = 200
    """The largest export that `POST /v1/import` takes. Any other body may have 2 MB."""
    console_session_hours: Duration = 12
    """How long a sign-in to the console lasts."""
