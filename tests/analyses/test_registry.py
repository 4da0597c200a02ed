"""What holds for every registered analysis."""

import json
import subprocess
import sys
from itertools import product

import pytest

from goldless.analyses.registry import ANALYSES, find_analysis
from goldless.examples import list_examples, load_example
from goldless.results.serialization import dump_result, load_result
from goldless.schemas.files.upload import attach_file
from goldless.schemas.job import load_job
from tests.support.analyses import compute_expected_counts, get_severities, make_data, run_job

SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 500}
INDEPENDENCE = {"type": "independence"}
DATA_JOBS = {
    "fit": {"analysis": "fit", "model": INDEPENDENCE, "sampler": SAMPLER},
    "classical": {"analysis": "classical", "bootstrap": {"resamples": 20, "seed": 1}},
    "compare": {"analysis": "compare", "models": {"independence": INDEPENDENCE}, "sampler": SAMPLER},
}
COUNTS = compute_expected_counts(0.3, [0.9, 0.8, 0.7], [0.95, 0.9, 0.98], 600)


def test_every_analysis_has_an_example_that_dispatches_to_it():
    jobs = [load_job(load_example(name)) for name in list_examples()]
    assert {job.analysis for job in jobs} == ANALYSES.keys()
    assert all(find_analysis(job.request).name == job.analysis for job in jobs)


def test_the_api_imports_no_runner_or_sampler():
    code = """
import sys
from goldless.analyses.registry import ANALYSES
from goldless.api.app import build_openapi_document
from goldless.examples import load_example
from goldless.jobs.queue_routing import select_queue
from goldless.schemas.job import load_job
build_openapi_document()
request = load_job(load_example("melioidosis")).request
select_queue(request), ANALYSES["fit"].precheck(request)
print(*sys.modules)
"""
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "goldless.analyses.plan.spec" in modules
    assert not modules & {
        "cmdstanpy",
        "goldless.backends.sampling",
        "goldless.samplers.hmc",
        "goldless.analyses.fit.run",
    }


@pytest.mark.parametrize(("analysis", "is_acknowledged"), list(product(DATA_JOBS, [False, True])))
def test_a_copied_test_is_an_error_unless_acknowledged(analysis, is_acknowledged):
    data = make_data("ABCD", all={pattern + pattern[0]: count for pattern, count in COUNTS.items()})
    document = {**DATA_JOBS[analysis], **data, "acknowledge": ["identical_tests"] * is_acknowledged}
    expected = "warning" if is_acknowledged else "error"
    checks = dump_result(ANALYSES[analysis].precheck(load_job(document).request))
    for result in run_job(document), checks:
        assert get_severities(result)["identical_tests"] == expected
        assert is_acknowledged or not result["verdict"]["usable"]


@pytest.mark.parametrize("analysis", DATA_JOBS)
def test_the_result_states_how_a_file_was_read_without_quoting_it(analysis):
    patterns = [pattern for pattern, count in COUNTS.items() for _ in range(count)]
    rows = [
        f"secret{index}," + ",".join("pos" if sign == "+" else "neg" for sign in pattern)
        for index, pattern in enumerate(patterns)
    ]
    content = "\n".join(["specimen,A,B,C", *rows, rows[0]]).encode()
    document = attach_file(DATA_JOBS[analysis], content, None)
    result = run_job(document)
    ledger = result["ledger"]
    assert (ledger["read"], ledger["used"], sum(ledger["left_out"].values())) == (len(rows) + 1, len(rows), 1)
    assert ledger["summary"] == document["ledger"]["summary"] != []
    assert "secret" not in json.dumps(result)
    assert dump_result(load_result(ANALYSES[analysis].result_type, result)) == result
    assert "ledger" not in run_job({**DATA_JOBS[analysis], **make_data("ABC", all=COUNTS)})
