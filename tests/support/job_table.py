"""Rows of the job table, for tests that run no server."""

from goldless.jobs.store import JobStore, NewJob
from goldless.jobs.tables import jobs


def insert_job(database, owner="", max_queue=10_000, **fields):
    job = NewJob(owner, "quick", "fit", "independence", "numpy", **fields)
    return JobStore(database).insert_job(job, b"{}", max_queue)


def backdate_column(database, column):
    with database.transaction() as connection:
        connection.execute(jobs.update().values({column: jobs.c[column] - 100_000}))
