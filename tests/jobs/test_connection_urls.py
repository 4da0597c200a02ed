"""Connection URLs are read as libpq reads them, and no error shows a password."""

import traceback
from urllib.parse import quote

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from goldless.jobs.engine import Engine
from goldless.jobs.postgres import TimeoutConnection, build_dsn
from goldless.settings import Settings, SetupError
from harness.server import Server, reserve_port
from tests.support.job_table import insert_job


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1))
def test_any_encoded_password_is_preserved(password):
    assert conninfo_to_dict(build_dsn(f"postgresql://u:{quote(password, safe='')}@db/name"))["password"] == password


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://u:a/b+c=@db/name", {"password": "a/b+c=", "host": "db", "dbname": "name"}),
        ("postgresql+psycopg://u:100%sure:#@db", {"user": "u", "password": "100%sure:#"}),
        ("postgresql://a:1,[::1]:2/name?user=u@site", {"host": "a,::1", "port": "1,2", "user": "u@site"}),
        ("postgresql:///name?host=/run/db&connect_timeout=9", {"host": "/run/db", "connect_timeout": "9"}),
    ],
)
def test_url_parts_reach_dsn(url, expected):
    assert expected.items() <= conninfo_to_dict(build_dsn(url)).items()


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("database_url", "mysql://u:hidden@db/name"),
        ("database_url", "postgresql://u:a@hidden@db/name"),
        ("database_url", "postgresql://u:a@hidden/b@db/name"),
        ("database_url", "postgresql://u:a@b?hidden@db/name"),
        ("database_url", "postgresql://u:hidden?a=b@db/name"),
        ("database_url", "postgresql://u:hidden/name"),
        ("database_url", "postgresql://u:hidden%00@db/name"),
        ("database_url", "postgresql://u:hidden%ff@db/name"),
        ("database_url", "postgresql://u:hidden@[::1/name"),
        ("database_url", "postgresql://db/name?password=hidden%zz"),
        ("redis_url", "redis://:hidden/a@db/0"),
        ("redis_url", "redis://hidden:1#a@db/0"),
        ("redis_url", "redis://:/hidden==@db/0"),
        ("redis_url", "redis://hidden:1#a=b@db/0"),
        ("redis_url", "redis://:hidden"),
    ],
)
def test_error_for_invalid_url_omits_password(tmp_path, setting, url):
    with pytest.raises(SetupError, match=f"GOLDLESS_{setting.upper()}") as raised:
        Engine(Settings(data_dir=tmp_path, **{setting: url}))
    assert "hidden" not in "".join(traceback.format_exception(raised.value))


def test_table_and_queue_work_with_password_options_and_several_hosts(postgres, tmp_path):
    plain_url = postgres.create_database()
    with psycopg.connect(plain_url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA x")
        url = plain_url.replace("@", f":two%20words@127.0.0.1:{reserve_port()},") + "?options=-c%20search_path%3Dx"
        (engine := Engine(Settings(data_dir=tmp_path, database_url=url))).initialize()
        engine.enqueue_job(job := insert_job(engine.database))
        assert engine.queue.dequeue_job("quick") == job.id
        assert connection.execute("SELECT id FROM x.jobs").fetchall() == [(job.id,)]
    engine.database.close()


def test_failed_connection_omits_password(tmp_path):
    url = f"postgresql://u:hidden%20words@127.0.0.1:{reserve_port()}/name"
    process = Server(tmp_path, database_url=url).run_cli("keys", "list")
    assert "Cannot use the database" in process.stderr
    assert "hidden" not in process.stdout + process.stderr


def test_statement_on_paused_server_times_out_and_closes_connection(postgres):
    with TimeoutConnection.connect(postgres.create_database()) as connection, postgres.pause():
        connection.transaction_timeout = 0.2
        with pytest.raises(psycopg.OperationalError, match="did not respond"):
            connection.execute("SELECT 1")
        assert connection.closed
