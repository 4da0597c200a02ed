import csv
import json

import pytest

from goldless.examples import load_example

SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 500}


def read_csv(server, job, path):
    response = server.get(f"/v1/jobs/{job['id']}/{path}")
    assert response.status == 200, response.text
    return list(csv.DictReader(response.text.splitlines()))


def iterate_medians(node):
    if isinstance(node, dict) and "median" in node:
        yield node["median"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from iterate_medians(child)


@pytest.fixture(scope="module")
def job(server):
    text = json.dumps(load_example("hui-walter") | {"sampler": SAMPLER, "reporting": {"at_prevalence": [0.01, 0.1]}})
    return server.run_job(json.loads(text.replace("Tine", "=1+1").replace("school", 'a;=2,\\"b\\"')))


def test_estimates_have_one_uniquely_named_row_for_each_summary(server, job):
    rows = read_csv(server, job, "estimates")
    assert sorted(float(row["median"]) for row in rows) == sorted(iterate_medians(job["result"]["estimates"]))
    assert len({row["parameter"] for row in rows}) == len(rows)
    [row] = (row for row in rows if row["parameter"] == "at_prevalence.ppv[Mantoux,0.1]")
    expected = job["result"]["estimates"]["tests"]["Mantoux"]["at_prevalence"][1]["ppv"]["lower"]
    assert (row["test"], row["prevalence"], float(row["lower"])) == ("Mantoux", "0.1", expected)


def test_names_stay_text_in_spreadsheet(server, job):
    rows = read_csv(server, job, "estimates")
    assert [row["test"] for row in rows if row["quantity"] == "sensitivity"] == ["Mantoux", "'=1+1"]
    assert rows[0]["population"] == 'a;=2,"b"'


def test_posterior_format_has_same_draws_as_plain_format(server, job):
    plain, posterior = read_csv(server, job, "draws"), read_csv(server, job, "draws?format=posterior")
    assert [int(row.pop(".draw")) for row in posterior] == list(range(1, len(plain) + 1))
    assert (list(plain[0])[:2], list(posterior[0])[:2]) == (["chain", "draw"], [".chain", ".iteration"])
    assert [list(row.values()) for row in posterior] == [list(row.values()) for row in plain]
    assert server.get(f"/v1/jobs/{job['id']}/draws?format=R").status == 422


def test_unusable_estimates_are_withheld_by_default(server):
    job = server.run_job(load_example("hui-walter") | {"sampler": SAMPLER | {"draws": 10}})
    assert server.get(f"/v1/jobs/{job['id']}/estimates").status == 409
    assert {row["usable"] for row in read_csv(server, job, "estimates?unreliable=true")} == {"False"}
