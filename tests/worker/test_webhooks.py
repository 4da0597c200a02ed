import base64
import threading
from contextlib import suppress

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from goldless.jobs.engine import Engine
from goldless.jobs.webhooks import DeliveryResult, get_url_error
from goldless.settings import Settings, SetupError
from goldless.worker.webhook_request import post_webhook
from goldless.worker.webhooks import WebhookDispatcher
from harness.jobs import make_long_job, make_small_job
from harness.server import TIMEOUT_SECONDS, Server, reserve_port, wait_until
from harness.webhooks import run_receiver
from tests.support.job_table import insert_job

SECRET = "whsec_" + base64.b64encode(b"only ever used in this test file").decode()


@pytest.fixture(scope="module")
def receiver():
    with run_receiver() as listener:
        yield listener


@pytest.fixture(scope="module")
def server(receiver, tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("webhooks"),
        webhook_hosts=f"127.0.0.1:{receiver.server_port},*",
        webhook_secret=SECRET,
        environment={"http_proxy": f"http://127.0.0.1:{reserve_port()}", "no_proxy": "", "NO_PROXY": ""},
    ) as server:
        yield server


def get_verified_events(receiver, path):
    """Return the webhook id and event of each request to `path`, after verifying its signature."""
    requests = [(headers, body) for request_path, headers, body in receiver.requests if request_path == path]
    return [(headers["webhook-id"], Webhook(SECRET).verify(body, headers)) for headers, body in requests]


@pytest.mark.parametrize("status", ["succeeded", "failed", "cancelled"])
def test_finished_job_sends_signed_webhook(server, receiver, status):
    documents = {"succeeded": make_small_job(), "failed": make_long_job(time_limit=0.1), "cancelled": make_long_job()}
    document = documents[status]
    job_id = server.submit_job({**document, "webhook": f"{receiver.url}/{status}", "client_reference": "ordre é"})
    if status == "cancelled":
        server.post(f"/v1/jobs/{job_id}/cancel")
    wait_until(lambda: server.get_job(job_id)["webhook"] == {"status": "delivered", "attempts": 1})

    ((_, event),) = get_verified_events(receiver, f"/{status}")
    assert event["type"] == f"job.{status}"
    assert [event["data"][key] for key in ("id", "status", "client_reference")] == [job_id, status, "ordre é"]


def test_delivery_is_retried_after_crash_and_follows_no_redirect(server, receiver):
    receiver.statuses["/flaky?token=private"] = 307
    job_id = server.submit_job(make_small_job(webhook=f"{receiver.url}/flaky?token=private"))
    wait_until(lambda: server.get_metric("goldless_webhooks_total", outcome="retried") >= 2)
    server.kill()
    receiver.statuses.clear()
    server.start()

    wait_until(lambda: server.get_job(job_id)["webhook"]["status"] == "delivered")
    requests = get_verified_events(receiver, "/flaky?token=private")
    assert len(requests) >= 3
    assert len({message_id for message_id, _ in requests}) == 1
    assert not get_verified_events(receiver, "/redirected")
    assert "private" not in server.log_path.read_text()


def test_410_abandons_webhook_at_once(server, receiver):
    receiver.statuses["/gone"] = 410
    job_id = server.submit_job(make_small_job(webhook=f"{receiver.url}/gone"))
    wait_until(lambda: server.get_job(job_id)["webhook"] == {"status": "abandoned", "attempts": 1})


@pytest.mark.parametrize("path", ["/trickle", "/hang"])
def test_deadline_ends_request_to_slow_receiver(receiver, path):
    result = post_webhook(receiver.url + path, b"{}", {}, timeout=0.5, allow_private_address=True)
    assert result == DeliveryResult(error="Timeout")


@pytest.mark.parametrize("status", [200, 302])
def test_response_body_is_not_read(receiver, status):
    receiver.statuses["/incomplete-body"] = status
    url = f"{receiver.url}/incomplete-body"
    assert post_webhook(url, b"{}", {}, timeout=TIMEOUT_SECONDS, allow_private_address=True) == DeliveryResult(status)


@pytest.mark.parametrize(
    ("header", "expected_seconds"),
    [("120", 120), ("9" * 20, 28_800), ("Fri, 01 Jan 2100 00:00:00 GMT", 28_800), ("soon", None), ("-1", None)],
)
def test_retry_after_is_parsed_and_capped(receiver, header, expected_seconds):
    receiver.statuses["/busy"], receiver.retry_after = 503, header
    result = post_webhook(f"{receiver.url}/busy", b"{}", {}, timeout=TIMEOUT_SECONDS, allow_private_address=True)
    receiver.retry_after = None
    assert result == DeliveryResult(503, expected_seconds)


def test_slow_receivers_do_not_delay_another(tmp_path, monkeypatch):
    # The slow deliveries outlast the test, so the last one arrives only if it is sent beside them.
    monkeypatch.setattr("goldless.worker.webhooks.DELIVERY_TIMEOUT_SECONDS", 2 * TIMEOUT_SECONDS)
    engine, stopping = (
        Engine(Settings(data_dir=tmp_path, webhook_hosts=("127.0.0.1",), webhook_secret=SECRET)),
        threading.Event(),
    )
    engine.initialize()
    with run_receiver() as slow_receiver:
        paths = [f"/{kind}/{index}" for kind in ("hang", "trickle") for index in range(10)]
        for path in [*paths, *["/hang/0"] * 50, "/prompt"]:
            engine.store.cancel_job(insert_job(engine.database, webhook_url=slow_receiver.url + path).id)
        (dispatcher := WebhookDispatcher(engine, SECRET, stopping)).start()
        try:
            wait_until(lambda: get_verified_events(slow_receiver, "/prompt"))
        finally:
            stopping.set()
    dispatcher.join()


def test_each_key_has_own_secret_which_rotates(tmp_path, receiver):
    server = Server(tmp_path, workers=1, webhook_hosts="127.0.0.1", webhook_secret=SECRET)
    client, _ = server.create_client("a"), server.create_client("b")

    def get_secret(*arguments):
        return server.run_cli("keys", "webhook-secret", *arguments).stdout.strip()

    def list_valid_secrets(*candidates):
        job_id = client.submit_job(make_small_job(webhook=f"{receiver.url}/keys"))
        wait_until(lambda: client.get_job(job_id)["webhook"]["status"] == "delivered")
        _, headers, body = next(request for request in receiver.requests if job_id in request[1].get("webhook-id", ""))
        valid_secrets = []
        for secret in candidates:
            with suppress(WebhookVerificationError):
                Webhook(secret).verify(body, headers)
                valid_secrets.append(secret)
        return valid_secrets

    with server:
        first = get_secret("a")
        assert list_valid_secrets(first, get_secret("b"), SECRET) == [first]
        second = get_secret("a", "--rotate")
        assert list_valid_secrets(first, second, SECRET) == [first, second]
        third = get_secret("a", "--rotate", "--overlap-hours", "0")
        assert list_valid_secrets(first, second, third) == [third]


def test_wildcard_host_excludes_loopback(server, receiver):
    job_id = server.submit_job(make_small_job(webhook=f"http://localhost:{receiver.server_port}/unlisted"))
    failure = wait_until(lambda: server.find_log_entries(job_id=job_id, message="webhook retried"))[0]
    assert failure["cause"] == "InvalidIPAddress"
    assert not get_verified_events(receiver, "/unlisted")
    server.request("DELETE", f"/v1/jobs/{job_id}")


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://LIS.example/hook", True),
        ("http://lis.example:81/hook", True),
        ("https://port.example/", True),
        ("http://port.example/", False),
        ("https://lis.example.other.example/", False),
        ("https://lis.example@other.example/", False),
        ("https://other.example\\@lis.example/", False),
        ("https://user:word@lis.example/", False),
        ("ftp://lis.example/", False),
        ("http://[", False),
    ],
)
def test_url_is_checked_against_host_list(url, allowed):
    assert (get_url_error(url, ["lis.example", "port.example:443"]) is None) is allowed


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "not base64 at all, though it is long enough"])
def test_webhook_hosts_require_valid_secret(secret):
    with pytest.raises(SetupError, match="GOLDLESS_WEBHOOK_SECRET"):
        Settings(webhook_hosts=("lis.example",), webhook_secret=secret)
