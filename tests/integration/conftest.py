from tests.support.nights import pool, shared_pool  # noqa: F401
