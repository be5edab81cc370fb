"""A system on fresh databases whose stages and jobs run in the test's own process, one at a time."""

import copy
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import text

from memory_workers.cli import main
from memory_workers.maintenance.jobs import JOBS, run_job
from memory_workers.maintenance.passes import JobRun
from memory_workers.stages.worker import Worker
from tests.support.fake_model import FakeModel
from tests.support.steps import take_in
from tests.support.system import running_system
from tests.support.waiting import eventually

LONG_REPLY = "There are many things to weigh here, and I shall go through each of them in turn. " * 12


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


class Night:
    def __init__(self, system, model):
        self.system, self.model = system, model
        self.memory, self.backend = system.memory, system.backend
        self._worker = Worker(self.backend)

    def say(self, *turns, user="u", session="s", ago=0, role="user"):
        ids = [self.memory.record(user, session, role, turn, at=days_ago(ago)) for turn in turns]
        self.settle()
        return ids

    def settle(self):
        take_in(self.backend)
        while sum(self._worker.work(stage) for stage in ("rules", "model", "embed", "summary")):
            pass

    def run(self, job, **options):
        report = run_job(JobRun(self.backend, **options), JOBS[job])
        assert report.error is None
        return report.counts

    def cli(self, *arguments, stdin=None):
        done = CliRunner().invoke(main, list(map(str, arguments)), stdin, self.system.environment, False)
        return done.output

    def sql(self, statement, **given):
        with self.backend.connect() as connection:
            result = connection.execute(text(statement), given)
            return result.all() if result.returns_rows else result.rowcount

    def states(self, user="u"):
        return {fact.value: fact.state for fact in self.memory.facts(user, history=True)}

    def fact(self, value, user="u"):
        return next(fact for fact in self.memory.facts(user, history=True) if fact.value == value)

    def everything(self):
        tables = [name for (name,) in self.sql("SELECT relname FROM pg_stat_user_tables")]
        return {table: self.sql(f"SELECT t::text FROM {table} t ORDER BY 1") for table in tables}

    def context(self, query, user="u"):
        """Returns once its trace is stored."""
        context = self.memory.context(user, query)
        eventually(lambda: self.sql("SELECT 1 FROM traces WHERE id = CAST(:id AS uuid)", id=context.id))
        return context


@pytest.fixture
def start_night(stores):
    """Gives a function that makes a `Night` with these settings; `chat=True` adds a chat model."""
    with ExitStack() as stack:

        def start(chat=False, **settings):
            model = stack.enter_context(FakeModel())
            given = model.embedding_settings | (model.settings | {"llm_linger_seconds": 0} if chat else {}) | settings
            return Night(stack.enter_context(running_system(stores, [], **given)), model)

        yield start


@pytest.fixture
def night(start_night):
    return start_night()


@pytest.fixture(scope="module")
def shared_pool(stores):
    with FakeModel() as model, running_system(stores, [], **model.embedding_settings) as system:
        yield Night(system, model)


@pytest.fixture
def pool(shared_pool):
    """A tenant of its own, on one `Night` for the whole module."""
    own = copy.copy(shared_pool)
    own.memory = shared_pool.memory.for_tenant(uuid.uuid4().hex)
    return own
