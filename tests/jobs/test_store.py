"""The job table on both databases, with no server."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless.analyses.outcome import DrawTable, Outcome
from goldless.jobs.disk_space import DiskFullError
from goldless.jobs.leases import LEASE_SECONDS, MAX_DISK_FULL_ATTEMPTS, LeaseManager
from goldless.jobs.serialization import deserialize_draws, serialize_outcome
from goldless.jobs.store import JobStore, NewJob, QueueFullError
from goldless.jobs.tables import metadata
from goldless.settings import SetupError
from tests.support.job_table import backdate_column, insert_job

VALUES = np.random.default_rng(1).random((2, 3, 5))
OUTCOME = serialize_outcome(Outcome({"verdict": {"usable": True, "findings": []}}, DrawTable(("a", "b"), VALUES)))


def test_migrations_match_table_definitions(database):
    database.migrate()
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_database_from_newer_release_is_rejected(database):
    with database.transaction() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(SetupError, match="newer version of goldless"):
        database.migrate()


def test_draws_round_trip(database):
    store, leases, job = JobStore(database), LeaseManager(database, 3), insert_job(database)
    leases.complete_job(leases.claim_job("quick", job.id)[0], OUTCOME)
    draws = deserialize_draws(store.get_draw_names(job.id), store.iterate_chains(job.id))
    assert draws.names == ("a", "b")
    assert np.array_equal(draws.values, VALUES.astype(np.float32))


def test_job_finishes_at_most_once_and_only_by_latest_attempt(database):
    store, leases = JobStore(database), LeaseManager(database, 3)
    events = st.sampled_from(
        ["claim", "claim", "expire", "cancel", "complete_job", "fail_job", "release_job", "record_crash"]
    )

    @settings(derandomize=True, deadline=None, max_examples=60, database=None)
    @given(st.lists(st.tuples(events, st.integers(0, 3)), max_size=12))
    def check_history(history):
        job, attempts, finished_records = insert_job(database), [], []
        for event, attempt_index in history:
            updated = None
            if event == "claim":
                attempts += [claimed[0]] if (claimed := leases.claim_job("quick", job.id)) else []
            elif event == "expire":
                backdate_column(database, "lease_until")
                updated = next(
                    (reclaimed for reclaimed in leases.reclaim_expired_jobs(()) if reclaimed.id == job.id), None
                )
            elif event == "cancel":
                updated = store.cancel_job(job.id)
            elif attempts:
                attempt = attempts[attempt_index % len(attempts)]
                updated = getattr(leases, event)(
                    attempt, *{"complete_job": [OUTCOME], "fail_job": ["x", "y"]}.get(event, [])
                )
                assert updated is None or attempt is attempts[-1]
            finished_records += [updated] if updated and updated.is_finished else []
        final = store.get_job("", job.id)
        assert finished_records == ([final] if final.is_finished else [])
        assert (store.get_result(job.id) is not None) == (final.status == "succeeded")

    check_history()


def test_renewed_lease_is_not_reclaimed(database):
    leases = LeaseManager(database, 3)
    renewed, expired = (leases.claim_job("quick", insert_job(database).id)[0] for _ in range(2))
    backdate_column(database, "lease_until")
    leases.renew_lease(renewed, 0.5, "sampling")
    assert [job.id for job in leases.reclaim_expired_jobs(())] == [expired.id]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_worker_that_stalls_during_renewal_holds_no_row_lock(database):
    leases = LeaseManager(database, 3)
    job, _ = leases.claim_job("quick", insert_job(database).id)
    unlocked_ids = []

    def select_unlocked_jobs(*_):
        with psycopg.connect(database.dsn) as other_worker:
            unlocked_ids.extend(other_worker.execute("SELECT id FROM jobs FOR UPDATE SKIP LOCKED").fetchall())

    with database.transaction() as connection:
        sa.event.listen(connection.engine, "after_cursor_execute", select_unlocked_jobs)
    assert leases.renew_lease(job, 0.5, "sampling").progress == 0.5
    assert unlocked_ids == [(job.id,)]


@pytest.mark.parametrize("outage_seconds", [4.9, 60])
def test_reclaim_waits_one_lease_after_outage(database, monkeypatch, outage_seconds):
    leases = LeaseManager(database, 3)

    def count_reclaimed_at(seconds):
        monkeypatch.setattr("goldless.jobs.leases.monotonic", lambda: seconds)
        return len(leases.reclaim_expired_jobs(()))

    leases.claim_job("quick", insert_job(database).id)
    assert count_reclaimed_at(0) == 0
    backdate_column(database, "lease_until")
    assert [count_reclaimed_at(outage_seconds + fraction * LEASE_SECONDS) for fraction in (0, 0.3, 0.6, 0.9, 1.2)] == [
        0,
        0,
        0,
        0,
        1,
    ]


def test_retention_deletes_only_expired_jobs(database):
    store = JobStore(database)
    old, recent, queued = (insert_job(database) for _ in range(3))
    store.cancel_job(old.id)
    for column in ("created_at", "finished_at"):
        backdate_column(database, column)
    store.cancel_job(recent.id)
    assert store.delete_expired_jobs(1000) == 1
    assert [store.get_document(job.id) for job in (old, recent, queued)] == [None, b"{}", b"{}"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_deleting_job_releases_disk_space(database):
    store = JobStore(database)
    job = store.insert_job(NewJob("", "quick", "fit", "independence", "numpy"), bytes(5_000_000), 1)
    store.delete_job(job.id)
    assert sum(file.stat().st_size for file in database.data_directory.iterdir()) < 500_000


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_checkpoint_after_delete_times_out_during_backup(database, monkeypatch):
    store, job = JobStore(database), insert_job(database)
    with closing(sqlite3.connect(database.data_directory / "jobs.sqlite")) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM jobs").fetchall()
        monkeypatch.setattr(sqlite3, "connect", connect := Mock(wraps=sqlite3.connect))
        store.delete_job(job.id)
    assert [call.kwargs["timeout"] for call in connect.call_args_list] == [1]
    assert store.get_job("", job.id) is None


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("filters", "column"),
    [
        ({"client_reference": "r"}, "client_reference"),
        ({"client_reference": "r", "status": "succeeded"}, "client_reference"),
        ({"status": "failed"}, "status"),
        ({"idempotency_key": "k"}, "idempotency_key"),
    ],
)
def test_filtered_query_uses_index(database, filters, column):
    statements = []
    with database.transaction() as connection:
        sa.event.listen(connection.engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
    JobStore(database).find_jobs("", 50, **filters)
    ((query, values),) = statements
    with database.transaction() as connection:
        assert f"{column}=?" in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", values).one().detail


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_disk_reserve_blocks_writes_but_not_deletes(database, monkeypatch):
    leases = LeaseManager(database, 3)
    job, _ = leases.claim_job("quick", insert_job(database).id)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=2**40, free=2**20))
    for write in (lambda: insert_job(database), lambda: leases.complete_job(job, OUTCOME)):
        with pytest.raises(DiskFullError):
            write()
    JobStore(database).delete_job(job.id)
    assert JobStore(database).find_jobs("", 10) == []


def test_full_queue_accepts_each_owner_up_to_equal_share(database):
    for owner in "abcdefga":
        with pytest.raises(QueueFullError):
            for _ in range(7):
                insert_job(database, owner=owner, max_queue=6)
    assert [len(JobStore(database).find_jobs(owner, 10)) for owner in "abcdefg"] == [6, 3, 2, 1, 1, 1, 1]


def test_only_attempts_that_filled_disk_count_towards_its_limit(database):
    leases, job = LeaseManager(database, 100), insert_job(database)
    for end_attempt in [leases.release_job, leases.record_crash] * MAX_DISK_FULL_ATTEMPTS:
        end_attempt(leases.claim_job("quick", job.id)[0])
    records = [leases.record_full_disk(leases.claim_job("quick", job.id)[0]) for _ in range(MAX_DISK_FULL_ATTEMPTS)]
    assert [record.status for record in records] == ["queued"] * 4 + ["failed"]


def test_requeued_demoted_job_is_claimed_only_from_long_queue(database):
    leases, job_id = LeaseManager(database, 3), insert_job(database).id
    job, _ = leases.claim_job("quick", job_id)
    leases.release_job(replace(job, queue_name="long"))
    assert leases.claim_job("quick", job_id) is None
    assert leases.claim_job("long", job_id)[0].lost_attempts == 0
