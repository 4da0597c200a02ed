"""Schemathesis generates valid and invalid requests from the OpenAPI document that the service publishes."""

import subprocess
import sys
from pathlib import Path

from harness.jobs import make_small_job, make_unusable_job
from harness.server import TIMEOUT_SECONDS, Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# The coverage phase enumerates every boundary of a schema, which for a job is tens of thousands of requests.
CONFIG = """
[[operations]]
include-path = ["/v1/jobs", "/v1/checks"]
phases.coverage.enabled = false
"""


def test_generated_requests_cause_no_500_and_responses_match_openapi(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with Server(tmp_path, workers=1, time_limit=1, drain_seconds=0) as server:
        for document in (make_small_job(), make_unusable_job()):
            server.submit_job(document, wait=TIMEOUT_SECONDS)
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        options = f"--seed 1 --generation-database none --max-examples 20 --checks {CHECKS}"
        completed = subprocess.run(
            [*command, *options.split(), "--suppress-health-check", "all", "--request-timeout", str(TIMEOUT_SECONDS)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=10 * TIMEOUT_SECONDS,
        )
        assert completed.returncode == 0, completed.stdout + completed.stderr
        assert server.get_metric("goldless_http_requests_total", route="/v1/jobs", method="POST") >= 20
    assert server.find_log_entries(level="error") == []
