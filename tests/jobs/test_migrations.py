"""The rows that format 1's release wrote survive migration, on SQLite and on PostgreSQL."""

import pytest
import sqlalchemy as sa

from goldless.jobs.database import Database
from goldless.jobs.keys import KeyStore
from goldless.jobs.store import JobStore
from goldless.jobs.webhook_secrets import WebhookSecretStore
from goldless.settings import Settings
from tests.support.formats import API_KEY, FIXTURE_DIRECTORY


def read_rows(connection, tables):
    return {table.name: connection.execute(table.select().order_by(*table.primary_key)).all() for table in tables}


@pytest.fixture(params=["sqlite", "postgres"])
def format_1(request, tmp_path):
    """A database in format 1 with the rows of the fixture, and its tables."""
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgres" else None
    database, metadata = Database(Settings(data_dir=tmp_path, database_url=url)), sa.MetaData()
    database.migrate("1")
    source_url = f"sqlite:///file:{FIXTURE_DIRECTORY / '1.sqlite'}?immutable=1&uri=true"
    with sa.create_engine(source_url, poolclass=sa.NullPool).connect() as source, database.transaction() as target:
        metadata.reflect(target, only=lambda name, _: name != "alembic_version")
        for table in metadata.sorted_tables:
            target.execute(table.insert(), source.execute(table.select()).mappings().all())
    yield database, metadata.tables
    database.close()


def test_every_row_is_unchanged_and_readable(format_1):
    database, tables = format_1
    with database.transaction() as connection:
        expected_rows = read_rows(connection, tables.values())
    database.migrate()
    with database.transaction() as connection:
        assert read_rows(connection, tables.values()) == expected_rows
    owner = KeyStore(database).find_owner(API_KEY)
    assert [job.disk_full_attempts for job in JobStore(database).find_jobs(owner, 100)] == [0] * 14
    # Its receivers verify with GOLDLESS_WEBHOOK_SECRET.
    assert WebhookSecretStore(database).list_secrets(owner) == [None]


def test_quoted_idempotency_keys_are_unquoted_unless_they_collide(format_1):
    database, tables = format_1
    jobs = tables["jobs"]
    keys = {"classical": '"a\\"b"', "compare": '"k1"', "plan": "k1", "file": '"open'}
    with database.transaction() as connection:
        for name, key in keys.items():
            connection.execute(jobs.update().where(jobs.c.client_reference == name).values(idempotency_key=key))
    database.migrate()
    with database.transaction() as connection:
        migrated = dict(connection.execute(sa.select(jobs.c.client_reference, jobs.c.idempotency_key)).all())
    assert {name: migrated[name] for name in keys} == keys | {"classical": 'a"b'}
