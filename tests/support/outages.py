"""Faults that last for a `with` block. Aim them only at a system with `own_servers`."""

from contextlib import contextmanager

from redis import Redis
from sqlalchemy import text

from memory_workers.backend import Backend
from memory_workers.connections.addresses import redis_url

_END_OTHER_SESSIONS = text("""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
""")
_AWAIT_THEIR_END = text("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE pid = ANY(:pids)")


@contextmanager
def killed(process):
    process.kill()
    try:
        yield
    finally:
        process.start()


@contextmanager
def stopped(process):
    process.stop()
    with killed(process):
        yield


@contextmanager
def frozen(process):
    process.pause()
    try:
        yield
    finally:
        process.resume()


@contextmanager
def in_mode(model, mode):
    model.mode = mode
    try:
        yield
    finally:
        model.mode = "ok"


@contextmanager
def full(system):
    with Redis.from_url(redis_url(system.settings)) as redis:
        redis.config_set("maxmemory", 1)
        try:
            yield
        finally:
            redis.config_set("maxmemory", 0)


@contextmanager
def dropping_connections(system):
    """Each client of either server loses its connections, at the start and again at the end."""
    _drop_connections(system.settings)
    yield
    _drop_connections(system.settings)


def _drop_connections(settings):
    with Backend(settings) as backend, backend.connect() as postgres:
        # The first only signals them, and a query that reaches one before it has ended would fail.
        postgres.execute(_AWAIT_THEIR_END, {"pids": postgres.scalars(_END_OTHER_SESSIONS).all()})
        backend.redis.client_kill_filter(_type="normal", skipme=True)
