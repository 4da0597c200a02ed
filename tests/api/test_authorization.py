import subprocess

import pytest

from harness.jobs import make_small_job
from harness.server import GOLDLESS, TIMEOUT_SECONDS, Client, Server


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
    ids=str,
)
def test_cross_origin_request_gets_403(server, headers):
    assert server.get("/v1/jobs", headers=headers).status == 403
    assert server.post("/v1/jobs", make_small_job(), headers=headers).status == 403


def test_same_origin_request_and_navigation_are_allowed(server):
    for headers in (
        {"Origin": server.url},
        {"Host": f"localhost:{server.port}", "Origin": f"http://localhost:{server.port}"},
        {"Host": f"[::1]:{server.port}"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        response = server.get("/v1/jobs", headers=headers)
        assert response.status == 200
        assert "Access-Control-Allow-Origin" not in response.headers


def test_non_loopback_host_without_keys_fails_at_startup(tmp_path):
    command = [GOLDLESS, "serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", tmp_path]
    completed = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert completed.returncode == 1
    assert "goldless keys create" in completed.stderr


def test_behind_gateway_needs_no_key_but_rejects_other_origins(tmp_path):
    with Server(tmp_path, behind_gateway="true", workers=0, allowed_hosts="Public.example, b.example") as server:
        assert server.get("/v1/jobs", headers={"Host": "inner.example"}).status == 200
        assert server.get("/v1/jobs", headers={"Origin": "https://public.example"}).status == 200
        assert server.get("/v1/jobs", headers={"Origin": "https://other.example"}).status == 403


def test_api_key_lifecycle(tmp_path):
    with Server(tmp_path, log_level="debug") as server:
        anonymous_job_id = server.submit_job(make_small_job())
        alice, bob = (Client(server.port, server.run_cli("keys", "create", name).stdout.strip()) for name in ("a", "b"))
        for unauthorized in (server, Client(server.port, alice.key + "x")):
            rejected = unauthorized.get("/v1/jobs")
            assert (rejected.status, rejected.headers["WWW-Authenticate"].split()[0]) == (401, "Bearer")
        assert server.get(f"/v1/jobs/{alice.key}?key={alice.key}", headers={"X-Request-ID": alice.key}).status == 401
        assert [server.get(path).status for path in ("/healthz", "/readyz", "/metrics", "/docs")] == [200] * 4

        idempotency_header = {"Idempotency-Key": "shared"}
        alice_job_id = alice.submit_job(
            make_small_job(1, client_reference="r"), headers=idempotency_header, wait=TIMEOUT_SECONDS
        )
        bob_job_id = bob.submit_job(
            make_small_job(2, client_reference="r"), headers=idempotency_header, wait=TIMEOUT_SECONDS
        )
        assert [job["id"] for job in bob.get("/v1/jobs?client_reference=r").json["jobs"]] == [bob_job_id]
        for method, suffix in (("GET", ""), ("POST", "/cancel"), ("POST", "/predictions"), ("DELETE", "")):
            assert bob.request(method, f"/v1/jobs/{alice_job_id}{suffix}").status == 404
        for suffix in ("request", "estimates", "draws", "report", "plots/accuracy.svg"):
            assert bob.get(f"/v1/jobs/{alice_job_id}/{suffix}").status == 404

        anonymous_replacement = Client(
            server.port, server.run_cli("keys", "create", "c", "--replaces", "no-key").stdout.strip()
        )
        assert [job["id"] for job in anonymous_replacement.get("/v1/jobs").json["jobs"]] == [anonymous_job_id]
        assert bob.get(f"/v1/jobs/{anonymous_job_id}").status == 404

        alice_replacement = Client(
            server.port, server.run_cli("keys", "create", "a2", "--replaces", "a").stdout.strip()
        )
        assert server.run_cli("keys", "revoke", "a").returncode == 0
        assert alice.get(f"/v1/jobs/{alice_job_id}").status == 401
        assert alice_replacement.get_job(alice_job_id)["status"] == "succeeded"

        listing = server.run_cli("keys", "list").stdout
        assert [line.split()[-2:] for line in listing.splitlines()[1:]] == [
            ["revoked", "a"],
            ["active", "b"],
            ["active", "c"],
            ["active", "a2"],
        ]
        stored_bytes = listing.encode() + b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
        assert not any(client.key.encode() in stored_bytes for client in (alice, bob, alice_replacement))

        for name in ("a2", "b", "c"):
            server.run_cli("keys", "revoke", name)
        assert server.get("/v1/jobs").status == 401
