"""An API and two workers that share only PostgreSQL, and optionally Redis."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from harness.jobs import make_long_job, make_small_job, make_stan_job, strip_timings, submit_suspended_job
from harness.server import TIMEOUT_SECONDS, Server, Worker, is_running, wait_until
from tests.support.databases import Redis


@pytest.fixture(scope="module", params=["postgres", "redis"])
def cluster(request, postgres, tmp_path_factory):
    with ExitStack() as stack:
        redis = stack.enter_context(Redis()) if request.param == "redis" else None
        settings = {"database_url": postgres.create_database(), "drain_seconds": 0, "quick_seconds": TIMEOUT_SECONDS}
        settings |= {"redis_url": redis.url} if redis else {}
        api = stack.enter_context(Server(tmp_path_factory.mktemp("api"), workers=0, **settings))
        workers = [stack.enter_context(Worker(tmp_path_factory.mktemp("worker"), workers=1, **settings)) for _ in "ab"]
        yield SimpleNamespace(
            api=api, workers=workers, redis=redis, expected=strip_timings(api.run_job(make_stan_job()))
        )


def test_workers_share_jobs_and_report_own_metrics(cluster):
    api, workers = cluster.api, cluster.workers
    long_jobs = [api.submit_job(make_long_job()) for _ in range(3)]
    wait_until(lambda: [api.get_job(job_id)["status"] for job_id in long_jobs] == ["running", "running", "queued"])
    assert [process.get_metric("goldless_queue_depth") for process in (api, *workers)] == [1, 1, 1]
    assert not cluster.redis or cluster.redis.list_keys()
    for job_id in reversed(long_jobs):
        api.post(f"/v1/jobs/{job_id}/cancel")

    def count_succeeded_jobs():
        return sum(worker.get_metric("goldless_jobs_total", backend="numpy", status="succeeded") for worker in workers)

    before, ids = count_succeeded_jobs(), [api.submit_job(make_small_job(seed)) for seed in range(12)]
    assert {
        (job["status"], job["attempts"]) for job in (api.get_job(job_id, wait=TIMEOUT_SECONDS) for job_id in ids)
    } == {("succeeded", 1)}
    wait_until(lambda: count_succeeded_jobs() == before + 12)
    assert api.get(f"/v1/jobs/{ids[0]}/draws").text.startswith("chain,draw,")
    page = api.get("/v1/jobs?limit=11").json
    assert api.get(page["next"]).json["jobs"][0]["id"] == ids[0]
    assert not [file for process in (api, *workers) for file in process.data_dir.glob("*.sqlite")]


def test_other_worker_finishes_job_of_killed_worker(cluster):
    job_id, worker, _ = submit_suspended_job(cluster.api, cluster.workers)
    worker.kill()
    job = cluster.api.get_job(job_id, wait=TIMEOUT_SECONDS)
    worker.start()
    assert (job["attempts"], strip_timings(job)) == (2, cluster.expected)


def test_stalled_worker_abandons_job_after_losing_lease(cluster):
    job_id, worker, samplers = submit_suspended_job(cluster.api, cluster.workers)
    worker.get_process("worker").suspend()
    job = cluster.api.get_job(job_id, wait=TIMEOUT_SECONDS)
    worker.get_process("worker").resume()
    wait_until(lambda: not any(map(is_running, samplers)))
    assert (job["attempts"], strip_timings(job)) == (2, cluster.expected)
    assert cluster.api.get_job(job_id) == job


def test_database_restart_loses_no_job_and_rejects_submissions(cluster, postgres):
    api = cluster.api
    job_id, worker, samplers = submit_suspended_job(api, cluster.workers)
    postgres.crash()
    try:
        rejected = api.post("/v1/jobs", make_small_job(client_reference="rejected"))
        assert [rejected.status, api.get("/readyz").status, api.get("/healthz").status] == [503, 503, 200]
        assert "goldless_database_up 0.0" in api.get("/metrics").text
        for sampler in samplers:
            sampler.resume()
        wait_until(lambda: worker.find_log_entries(message="cannot store the job's state; retrying"))
    finally:
        postgres.start()

    job = api.get_job(job_id, wait=TIMEOUT_SECONDS)
    assert (job["attempts"], strip_timings(job)) == (1, cluster.expected)
    assert api.get("/v1/jobs?client_reference=rejected").json["jobs"] == []
    assert api.run_job(make_small_job())["attempts"] == 1


@pytest.mark.parametrize("cluster", ["postgres"], indirect=True)
def test_paused_database_fails_probes_and_requests_until_it_resumes(cluster, postgres):
    api = cluster.api
    with postgres.pause():
        assert api.get("/readyz").status == 503
        assert "goldless_database_up 0.0" in api.get("/metrics").text
        assert [api.get("/v1/jobs").status, api.get("/healthz").status] == [503, 200]
    wait_until(lambda: api.get("/readyz").status == 200)
    assert api.run_job(make_small_job())["attempts"] == 1


@pytest.mark.parametrize("cluster", ["redis"], indirect=True)
def test_jobs_accepted_during_redis_outage_run_afterwards(cluster):
    cluster.redis.crash()
    job_id = cluster.api.submit_job(make_small_job())
    cluster.redis.start()
    assert cluster.api.get_job(job_id, wait=TIMEOUT_SECONDS)["status"] == "succeeded"
