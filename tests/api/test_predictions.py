"""POST /v1/jobs/{id}/predictions."""

import pytest
from pytest import approx

from goldless import limits
from goldless.examples import load_example
from tests.jobs.test_formats import FITS
from tests.jobs.test_formats import stored as stored

SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 500}
ROW = {"population": "school", "results": {"Mantoux": 1}}


@pytest.fixture(scope="module")
def path(server):
    return f"/v1/jobs/{server.run_job(load_example('hui-walter') | {'sampler': SAMPLER})['id']}/predictions"


def test_each_row_gets_a_probability_up_to_the_limit(server, path):
    response = server.post(path, {"data": [ROW, ROW | {"population": "sanatorium"}] * (limits.MAX_PREDICTED_ROWS // 2)})
    assert response.status == 200, response.text
    medians = [each["disease_probability"]["median"] for each in response.json["predictions"]]
    assert len(medians) == limits.MAX_PREDICTED_ROWS and medians[-2:] == approx([0.79, 0.997], abs=0.03)
    assert server.post(path, {"data": [ROW] * (limits.MAX_PREDICTED_ROWS + 1)}).status == 422


def test_an_invalid_row_is_located(server, path):
    response = server.post(path, {"data": [ROW, {"population": "school", "results": {"Mantou": 1}}]})
    assert (response.status, response.json["errors"][0]["pointer"]) == (422, "/data/1/results/Mantou")


@pytest.mark.parametrize("name", [*FITS, "compare", "unusable", "classical", "plan"])
def test_a_job_of_every_stored_format_predicts_if_it_is_a_usable_fit(stored, name):
    result = stored.read_json("results", name)
    fit = result["models"][result["best"]] if name == "compare" else result
    patterns = fit["fit"]["patterns"] if fit.get("estimates") else []
    rows = [{"population": each["population"], "results": each["results"]} for each in patterns]
    response = stored.client.post(f"/v1/jobs/{stored.get_job_id(name)}/predictions", {"data": rows or [ROW]})
    assert response.status == (200 if patterns else 409), response.text
    actual = [each["disease_probability"]["mean"] for each in response.json.get("predictions", [])]
    assert actual == approx([each["disease_probability"]["mean"] for each in patterns], abs=0.01)
