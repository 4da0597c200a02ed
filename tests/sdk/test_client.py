"""The client against a real server, through a proxy that records requests and injects faults."""

import json
import pickle
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import goldless
from goldless.examples import load_example
from harness.server import reserve_port
from tests.support.frames import QUICK_FIT, TUBERCULIN_TESTS, load_count_frame, load_subject_frame

LONG_SAMPLER = {"backend": "numpy", "warmup": 1_000_000, "draws": 1_000_000, "thin": 100}


class ProxyHandler(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append({"time": time.monotonic(), "headers": self.headers, "body": body})
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, tuple):
            return self.respond(*fault, b"")
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        response = self.server.upstream.request(self.command, self.path, body=body or None, headers=headers)
        if fault == "interrupt":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        elif fault != "lose response":
            self.respond(response.status, {"Content-Type": response.headers["Content-Type"]}, response.body)
        return None

    def respond(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

    do_GET = do_POST = forward


@pytest.fixture(autouse=True)
def ignore_proxy_variables(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def proxy(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as instance:
        instance.upstream, instance.requests, instance.faults = server, [], []
        instance.url = f"http://127.0.0.1:{instance.server_port}"
        threading.Thread(target=instance.serve_forever, args=(0.01,), daemon=True).start()
        yield instance
        instance.shutdown()


def fit_example(runner, data=None, **options):
    data = load_count_frame() if data is None else data
    return runner.fit(data, TUBERCULIN_TESTS, population="site", **QUICK_FIT | options)


def list_jobs(server, reference):
    return server.get(f"/v1/jobs?client_reference={reference}").json["jobs"]


def test_client_gives_same_result_as_local_run(server):
    client = goldless.Client(server.url)
    remote, local = fit_example(client), fit_example(goldless)
    for result in remote, client.get_result(remote.job_id):
        pd.testing.assert_frame_equal(result.summary(derived=True), local.summary(derived=True), check_exact=True)
        pd.testing.assert_frame_equal(result.draws(), local.draws(), check_exact=True)
    assert (remote.findings, remote.job, remote.plot().svg) == (local.findings, local.job, local.plot().svg)


def test_synchronous_functions_give_same_result(server):
    client, test = goldless.Client(server.url), {"sensitivity": 0.9, "specificity": 0.98}
    request = {"prevalence": 0.1, "components": [{"sensitivity": 0.7, "specificity": 0.98}] * 3, "rule": "any_positive"}
    assert client.reference_bias(**request, test=test) == goldless.reference_bias(**request, test=test)
    # Dendukuri et al. 2018.
    assert client.reference_bias(**request, test=test).apparent.sensitivity == pytest.approx(0.59, abs=0.005)
    checks = client.check(load_subject_frame(), TUBERCULIN_TESTS)
    assert checks == goldless.check(load_subject_frame(), TUBERCULIN_TESTS)
    assert not checks.identifiability.identified


def test_invalid_job_raises_same_error(server):
    errors = []
    for runner in goldless.Client(server.url), goldless:
        with pytest.raises(goldless.InvalidJobError, match='Did you mean "level"') as raised:
            fit_example(runner, levl=0.9)
        errors.append(pickle.loads(pickle.dumps(raised.value)))
    assert errors[0].errors == errors[1].errors
    assert errors[0].status == 422 and "request_id" in errors[0].problem


@pytest.mark.parametrize("source", ["frame", "file"])
def test_unused_columns_and_ids_are_not_sent(proxy, tmp_path, source):
    frame = load_subject_frame()
    frame = frame.assign(id=[f"private{index}" for index in frame.index], private_note="private text")
    frame.to_csv(path := tmp_path / "private.csv", index=False)
    assert fit_example(goldless.Client(proxy.url), frame if source == "frame" else path).usable
    assert len(json.loads(proxy.requests[0]["body"])["data"]) == 8
    assert not any(b"private" in request["body"] for request in proxy.requests)


def test_retries_honour_retry_after_and_create_one_job(proxy, server):
    proxy.faults += [(429, {"Retry-After": "1"}), "lose response", None, (502, {})]
    assert fit_example(goldless.Client(proxy.url), client_reference="retried").usable
    assert proxy.requests[1]["time"] - proxy.requests[0]["time"] >= 1
    assert len(list_jobs(server, "retried")) == 1


@pytest.mark.parametrize("fault", [(503, {"Retry-After": "600"}), (401, {}), (301, {"Location": "/elsewhere"})])
def test_request_is_not_retried_in_vain(proxy, fault):
    proxy.faults.append(fault)
    with pytest.raises(goldless.ProblemError) as raised:
        fit_example(goldless.Client(proxy.url))
    assert (raised.value.status, len(proxy.requests)) == (fault[0], 1)


def test_unreachable_server_raises_connection_error():
    with pytest.raises(ConnectionError, match="did not respond"):
        fit_example(goldless.Client(f"http://127.0.0.1:{reserve_port()}"))


@pytest.mark.parametrize("faults", [["interrupt"], [None, "interrupt"]], ids=["submitting", "waiting"])
def test_ctrl_c_cancels_job(proxy, server, faults):
    proxy.faults += faults
    reference = f"interrupted-{len(faults)}"
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fit_example(goldless.Client(proxy.url), sampler=LONG_SAMPLER, client_reference=reference, progress=True)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert [job["status"] for job in list_jobs(server, reference)] == ["cancelled"]


def test_failed_job_raises_its_error(server):
    with pytest.raises(goldless.JobFailedError) as raised:
        goldless.Client(server.url).run(load_example("hui-walter") | {"sampler": LONG_SAMPLER | {"time_limit": 0.2}})
    assert raised.value.code == "time_limit"


def test_api_key_is_sent_and_is_not_pickled(proxy, server):
    client = goldless.Client(proxy.url, "secret-key\n")
    result = fit_example(client)
    pickled = pickle.dumps(result)
    assert {request["headers"]["Authorization"] for request in proxy.requests} == {"Bearer secret-key"}
    assert b"secret-key" not in pickled + repr(client).encode()
    server.request("DELETE", f"/v1/jobs/{result.job_id}")
    pd.testing.assert_frame_equal(pickle.loads(pickled).draws(), result.draws())
