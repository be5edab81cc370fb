from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memory_workers.models import complete_metadata


def test_the_migrations_build_exactly_the_tables_of_the_models(backend):
    with backend.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "memory_workers_version"})
        assert compare_metadata(context, complete_metadata()) == []
