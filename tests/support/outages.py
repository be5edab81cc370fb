"""Faults that last for a `with` block. Aim them only at a system with `own_servers`."""

from contextlib import contextmanager

import psycopg
from redis import Redis

from memory_workers.addresses import database_url, redis_url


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
def full(system, most_bytes=1):
    with Redis.from_url(redis_url(system.settings)) as redis:
        redis.config_set("maxmemory", most_bytes)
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
    with psycopg.connect(database_url(settings)) as postgres, Redis.from_url(redis_url(settings)) as redis:
        postgres.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name <> ''")
        redis.client_kill_filter(_type="normal", skipme=True)
