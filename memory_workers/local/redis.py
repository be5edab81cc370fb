"""The embedded Redis, and what any Redis needs so as to lose no event."""

from pathlib import Path
from typing import IO

from redis import Redis, RedisError, ResponseError

from memory_workers.local.home import LOOPBACK, Home
from memory_workers.local.server import Server

DURABLE = {"appendonly": "yes", "maxmemory-policy": "noeviction"}
OPTIONS = DURABLE | {
    "bind": LOOPBACK,
    "appendfsync": "always",
    "save": '""',
    # A write that was cut short was never acknowledged, so dropping it loses nothing.
    "aof-load-truncated": "yes",
    "aof-load-corrupt-tail-max-size": "4096",
    # The file holds deleted text until it is rewritten.
    "auto-aof-rewrite-min-size": "8mb",
    "hide-user-data-from-log": "yes",
    "slowlog-max-len": "0",
    "locale-collate": "C",
}


class EmbeddedRedis(Server):
    address = "redis_url"

    def __init__(self, home: Home, programs: Path) -> None:
        super().__init__("redis", home, programs)
        self.folder = self.data

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def answers(self) -> bool:
        try:
            with Redis.from_url(self.url, socket_timeout=2) as client:
                return bool(client.ping())
        except RedisError:
            return False

    def _launch(self, lock: IO[str]) -> None:
        self.data.mkdir(0o700, exist_ok=True)
        options = OPTIONS | {"port": str(self.port), "requirepass": self.password}
        config = self.home.write("redis.conf", "".join(f"{name} {value}\n" for name, value in options.items()))
        self._spawn_holding(lock, [self.programs / "redis-server", config], umask=0o077)


def durability_warnings(client: Redis) -> list[str]:
    """One sentence for each way in which this Redis could lose an accepted event, or cannot serve."""
    try:
        # INFO, because hosted services commonly turn CONFIG off.
        info = client.info()
    except ResponseError:
        return ["Redis does not show its settings. Make sure of `appendonly yes` and `maxmemory-policy noeviction`."]
    warnings = []
    if int(str(info["redis_version"]).partition(".")[0]) < 7:
        warnings.append("Redis is older than 7, so sessions and forgetting would fail. Upgrade it.")
    if not info.get("aof_enabled"):
        warnings.append("Redis would lose waiting events if it restarted. Set `appendonly yes`.")
    if info.get("maxmemory_policy") != DURABLE["maxmemory-policy"]:
        warnings.append("Redis may drop waiting events when it is full. Set `maxmemory-policy noeviction`.")
    return warnings
