import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from goldless.logs import JsonFormatter
from harness.jobs import make_long_job, make_small_job, make_unusable_job
from harness.server import TIMEOUT_SECONDS, Server, wait_until


def test_metrics_are_aggregated_over_processes_and_survive_restarts(tmp_path):
    with Server(tmp_path, api_processes=3, quick_seconds=TIMEOUT_SECONDS) as server:
        documents = [make_small_job(seed, client_reference="private text") for seed in range(11)]
        documents.append(make_unusable_job())
        with ThreadPoolExecutor(6) as pool:
            results = [job["result"] for job in pool.map(server.run_job, documents)]
        server.post(f"/v1/jobs/{server.submit_job(make_long_job())}/cancel")
        server.get("/private%20text")
        wait_until(lambda: server.get_metric("goldless_jobs_total") == 13)
        wait_until(lambda: len(server.find_log_entries(message="job succeeded")) == 12)
        for process in (server.get_process("worker"), *server.get_process("api").children()):
            process.kill()

        labels = {"model": "independence", "backend": "numpy"}
        diagnostics = [result["diagnostics"] for result in results]
        assert server.get_metric("goldless_jobs_total", analysis="fit", status="succeeded", **labels) == 12
        assert server.get_metric("goldless_jobs_total", status="cancelled") == 1
        assert server.get_metric("goldless_draws_total", **labels) == sum(
            run["chains"] * run["draws"] for run in diagnostics
        )
        assert server.get_metric("goldless_effective_draws_total", **labels) == pytest.approx(
            sum(min(run["min_ess_bulk"], run["min_ess_tail"]) for run in diagnostics), rel=1e-3
        )
        assert server.get_metric("goldless_sampling_seconds_total") == pytest.approx(
            sum(result["timings"]["sampling_seconds"] for result in results), abs=0.02
        )
        assert server.get_metric("goldless_findings_total", code="not_converged", severity="error") == 1
        assert server.get_metric("goldless_verdicts_total", usable="false") == 1
        assert server.get_metric("goldless_queue_wait_seconds_count", lane="quick") == 12
        assert server.get_metric("goldless_job_seconds_count") >= 12
        assert server.get_metric("goldless_http_requests_total", method="POST", route="/v1/jobs", status="202") == 13
        assert server.get_metric("goldless_http_requests_total", route="/v1/jobs/{id}") == 12
        assert "private" not in server.get("/metrics").text


def test_log_links_request_id_to_job_id(server):
    response = server.post(
        "/v1/jobs", make_small_job(client_reference="private text"), headers={"X-Request-ID": "trace-1"}
    )
    job_id = response.json["id"]
    assert response.headers["X-Request-ID"] == "trace-1"

    def get_entries_by_message():
        return {entry["message"]: entry for entry in server.find_log_entries(job_id=job_id)}

    wait_until(lambda: "job succeeded" in get_entries_by_message())
    assert get_entries_by_message().keys() == {"job accepted", "request", "job running", "job succeeded"}
    assert (
        get_entries_by_message()["job accepted"]["request_id"]
        == get_entries_by_message()["request"]["request_id"]
        == "trace-1"
    )
    assert "private text" not in server.log_path.read_text()


def test_invalid_request_id_is_replaced(server):
    assert re.fullmatch(
        "[0-9a-f]{32}", server.get("/healthz", headers={"X-Request-ID": '"<a>'}).headers["X-Request-ID"]
    )


def test_docs_page_uses_only_local_assets(server):
    assets = re.findall(r'(?:src|href)="([^"]+)"', server.get("/docs").text)
    assert assets
    assert {server.get(f"/{asset}").status for asset in assets} == {200}


def test_webhook_secret_is_redacted_from_log():
    record = logging.makeLogRecord({"msg": "request", "cause": f"sent whsec_{'Ab+/' * 10}AAA= by mistake"})
    assert json.loads(JsonFormatter().format(record))["cause"] == "sent whsec_... by mistake"
