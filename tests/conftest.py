"""Fixtures on real servers and real processes."""

import hypothesis
import pytest

from memory_workers.local.servers import EmbeddedServers
from memory_workers.settings import Settings
from tests.support import waiting
from tests.support.scratch import ignore_developer_settings, scratch_folder

ignore_developer_settings()

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def eventually():
    return waiting.eventually


@pytest.fixture
def scratch():
    """An empty folder that can hold a home."""
    with scratch_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def servers():
    """One Postgres and one Redis, shared by all tests: never stop or pause these."""
    with scratch_folder() as folder, EmbeddedServers(Settings.load(home=str(folder / "home"))) as running:
        yield running
