import io
import threading

import pytest
from flask import Flask

from goldless.api import body_budget
from goldless.api.body_budget import GRACE_SECONDS, UNBUDGETED_BYTES, BudgetedStream, ByteBudget, release_body_budget
from goldless.api.problems import Problem
from harness.server import TIMEOUT_SECONDS, wait_until

BODY_BYTES = 4 * UNBUDGETED_BYTES


@pytest.fixture
def budget(monkeypatch):
    monkeypatch.setattr(body_budget, "budget", ByteBudget(BODY_BYTES))
    monkeypatch.setattr(body_budget, "MAX_WAIT_SECONDS", 0)
    with Flask(__name__).app_context():
        yield body_budget.budget


def make_stream(byte_count=BODY_BYTES):
    return BudgetedStream(io.BytesIO(bytes(byte_count)), BODY_BYTES)


def test_exhausted_budget_blocks_only_large_bodies_until_released(budget):
    assert len(make_stream().read()) == BODY_BYTES
    assert make_stream(100).read() == bytes(100)
    with pytest.raises(Problem) as raised:
        (stream := make_stream()).read()
    assert (raised.value.status, stream.byte_count) == (503, UNBUDGETED_BYTES)
    release_body_budget()
    assert len(make_stream().read()) == BODY_BYTES


def test_slow_upload_is_rejected_only_while_another_waits(budget, monkeypatch):
    monkeypatch.setattr(body_budget, "GRACE_SECONDS", GRACE_SECONDS - 1000)  # As if 1000 seconds had passed.
    stream = make_stream()
    assert [len(stream.read(size)) for size in (UNBUDGETED_BYTES, 1, 1)] == [UNBUDGETED_BYTES, 1, 1]
    (waiter := threading.Thread(target=budget.acquire, args=(1, TIMEOUT_SECONDS))).start()
    wait_until(lambda: budget.waiter_count)
    with pytest.raises(Problem, match="kB/s"):
        stream.read(1)
    release_body_budget()
    waiter.join()
