"""Fixtures on real servers and real processes."""

import uuid
from contextlib import ExitStack

import hypothesis
import pytest

from memory_workers.local.servers import EmbeddedServers
from memory_workers.settings import Settings
from tests.support import waiting
from tests.support.scratch import ignore_developer_settings, scratch_folder
from tests.support.stores import Stores
from tests.support.system import running_system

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


@pytest.fixture(scope="session")
def stores(servers):
    return Stores(servers)


@pytest.fixture(scope="session")
def system(stores):
    """All of `up`, with the local embedder and no chat model, shared by all tests: never kill its processes."""
    with running_system(stores) as running:
        yield running


@pytest.fixture
def memory(system):
    """A tenant of its own on the shared system."""
    return system.memory.for_tenant(f"tenant-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def start_system(stores):
    """`start_system(processes=["intake", "rules", "beat"], lease_seconds=1)` gives a `System` on fresh databases.

    By default it runs every process that the settings call for. With `own_servers=True`, its Postgres and Redis
    are its own too, and may be killed or paused.
    """
    with ExitStack() as stack:
        yield lambda processes=None, **settings: stack.enter_context(running_system(stores, processes, **settings))


@pytest.fixture
def idle_memory(start_system):
    """On a fresh database and an empty Redis, with no process running."""
    return start_system(processes=[]).memory


@pytest.fixture
def backend(idle_memory):
    return idle_memory.backend
