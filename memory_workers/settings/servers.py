from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from memory_workers.settings.ranges import Count, Duration

ADDRESSES_FILE = "addresses.json"
"""In the home: the `database_url`, `redis_url` and `http_url` that `up` serves."""


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    home: str = ""
    cache_dir: str = ""
    database_url: str = field(default="", repr=False)
    redis_url: str = field(default="", repr=False)
    database_pool_size: Count = 8
    database_timeout_seconds: Duration = 30
    redis_timeout_seconds: Duration = 0.4
    log_level: str = "info"

    @property
    def home_path(self) -> Path:
        return Path(self.home).expanduser().absolute() if self.home else platformdirs.user_data_path("memory-workers")

    @property
    def cache_path(self) -> Path:
        chosen = Path(self.cache_dir).expanduser().absolute()
        return chosen if self.cache_dir else platformdirs.user_cache_path("memory-workers")
