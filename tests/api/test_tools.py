import pytest

from goldless.examples import list_examples, load_example
from goldless.results.catalogue import Backends, Examples
from goldless.results.precheck import Checks, ElicitedPrior
from goldless.schemas.responses import make_response_schema
from harness.server import Server, install_backends

PLUGIN_SOURCE = """
from goldless.errors import AnalysisError

class Unlicensed:
    description = "Needs a licence."

    def versions(self):
        raise AnalysisError("No licence was found.")
"""


def validate_response(response, schema):
    assert response.status == 200, response.text
    assert schema().validate(response.json) == {}
    return response.json


def test_statement_is_converted_to_beta_prior(server):
    prior = validate_response(
        server.post("/v1/priors", {"mode": 0.99, "above": 0.98, "confidence": 0.95}),
        make_response_schema(ElicitedPrior),
    )
    assert prior["beta"] == pytest.approx([560.724, 6.654], abs=1e-3)
    assert prior["achieved"]["confidence"] == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("statement", "expected_text"),
    [({"mode": 0.9, "above": 0.95, "confidence": 0.95}, "No beta"), ({"mod": 0.9}, '"mode"'), (5, "object")],
)
def test_invalid_or_infeasible_statement_is_rejected(server, statement, expected_text):
    response = server.post("/v1/priors", statement)
    assert response.status == 422
    assert expected_text in response.json["detail"]


def test_checks_resolve_priors_and_check_design(server):
    job = load_example("pregnancy")
    checks = validate_response(server.post("/v1/checks", job), make_response_schema(Checks))
    assert checks["verdict"]["usable"]
    assert (checks["identifiability"]["parameters"], checks["identifiability"]["rank"]) == (5, 3)
    (statement,) = checks["statements"]
    assert statement["at"] == ["prevalence", "all"]
    assert statement["beta"] == checks["priors"]["prevalence"]["all"]["beta"]

    del job["priors"]
    findings = validate_response(server.post("/v1/checks", job), make_response_schema(Checks))["verdict"]["findings"]
    assert findings[0]["code"] == "not_identified"


def test_checks_cover_each_model_of_comparison(server):
    dependent = {"type": "fixed_effect", "dependence": [{"tests": ["Mantoux", "Tine"], "class": "both"}]}
    models = {"dependent": dependent, "plain": {"type": "independence"}}
    job = {**load_example("hui-walter"), "analysis": "compare", "models": models}
    del job["model"]
    checks = validate_response(server.post("/v1/checks", job), make_response_schema(Checks))
    usable = {name: entry["verdict"]["usable"] for name, entry in checks["models"].items()}
    assert usable == {"dependent": False, "plain": True}
    assert checks["model"]["type"] == "independence"


def test_checks_accept_file_upload(server):
    content = b"A,B,C,count\n1,1,1,30\n0,0,0,60\n1,0,0,5\n0,1,1,5\n"
    assert (
        validate_response(server.upload("/v1/checks", content, job={}), make_response_schema(Checks))[
            "identifiability"
        ]["rank"]
        == 7
    )


def test_checks_reject_invalid_job_and_plan(server):
    for job, pointer in ({**load_example("hui-walter"), "level": 95}, "/level"), (load_example("plan"), "/analysis"):
        response = server.post("/v1/checks", job)
        assert (response.status, response.json["errors"][0]["pointer"]) == (422, pointer)


def test_examples_are_listed_and_served(server):
    examples = validate_response(server.get("/v1/examples"), make_response_schema(Examples))["examples"]
    assert [example["name"] for example in examples] == list_examples()
    assert server.get("/v1/examples/melioidosis").json == load_example("melioidosis")
    missing = server.get("/v1/examples/hui")
    assert missing.status == 404
    assert '"hui-walter"' in missing.json["detail"]
    assert server.get("/v1/examples?page=2").status == 422


def test_unavailable_backend_does_not_hide_others(tmp_path):
    environment = install_backends(tmp_path, PLUGIN_SOURCE, broken="Undefined", unlicensed="Unlicensed")
    with Server(tmp_path, environment=environment, drain_seconds=1) as server:
        backends = {
            entry["name"]: entry
            for entry in validate_response(server.get("/v1/backends"), make_response_schema(Backends))["backends"]
        }
    assert [name for name in backends if backends[name]["available"]] == ["auto", "cmdstan", "numpy"]
    assert [name for name in backends if backends[name]["default"]] == ["auto"]
    assert backends["unlicensed"]["problem"] == "No licence was found."
    assert "could not be loaded" in backends["broken"]["problem"]
