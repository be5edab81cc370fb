from tests.support.nights import night, start_night  # noqa: F401
