import pytest

from goldless.examples import load_example
from goldless.jobs.queue_routing import select_queue
from goldless.schemas.job import load_job
from harness.jobs import make_small_job
from tests.support.formats import build_independent_study


@pytest.mark.parametrize(
    ("document", "expected_queue"),
    [
        (load_example("hui-walter"), "quick"),
        (load_example("pregnancy"), "quick"),
        (load_example("classical"), "quick"),
        (build_independent_study(4, {"a": 0.1, "b": 0.3, "c": 0.5, "d": 0.7}, 1000), "quick"),
        (build_independent_study(8, {"a": 0.1, "b": 0.3, "c": 0.5, "d": 0.7}, 1000), "long"),
        (load_example("plan"), "long"),
        (make_small_job(sampler={"draws": 100_000}), "long"),
        (make_small_job(sampler={"warmup": 100_000}), "long"),
        (make_small_job(sampler={"thin": 100}), "long"),
        (make_small_job(sampler={"target_ess": 200_000}), "long"),
    ],
)
def test_job_is_routed_by_estimated_cost(document, expected_queue):
    assert select_queue(load_job(document).request) == expected_queue
