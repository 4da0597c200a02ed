import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from marshmallow import ValidationError

from goldless.examples import list_examples, load_example
from goldless.intake.ledger import COLUMN_REASONS
from goldless.models.dependence import Covariance, RandomEffect
from goldless.models.priors import BetaPrior, FixedPrior
from goldless.schemas.errors import flatten_errors
from goldless.schemas.job import load_job
from goldless.study.describe import describe_priors, describe_structure
from goldless.study.requests import Reporting
from goldless.study.rules import Rule
from tests.support.validation import get_validation_errors

PERFECT = {"fixed": 1}


def make_job(**keys):
    example = load_example("walter-irwig")
    return {"tests": example["tests"], "data": example["data"], **keys}


def make_herd_job(count, **priors):
    rows = [{"population": f"h{k}", "results": {"A": 1}} for k in range(count)]
    return {"tests": ["A"], "data": rows, "priors": priors}


def make_model(model_type, *entries):
    return {"model": {"type": model_type, "dependence": list(entries)}}


def make_term(tests, class_name="diseased", **options):
    return {"tests": list(tests), "class": class_name, **options}


def make_sensitivity_prior(**prior):
    return {"priors": {"sensitivity": {"A": prior}}}


def load_study(document):
    return load_job(document).request.study


JOB_WITH_ALL_OPTIONS = make_job(
    analysis="fit",
    **make_model("fixed_effect", make_term("BA", "both", positive=True, beta=[1, 3]), make_term("BC", "healthy")),
    priors={
        "default": {"beta": [1, 2]},
        "prevalence": {"all": {"mode": 0.1, "below": 0.3, "confidence": 0.9}},
        "sensitivity": {"A": {"beta": [8, 2], "range": [0.4, 1]}, "B": {"interval": [0.5, 0.9], "confidence": 0.9}},
        "specificity": {"C": PERFECT, "B": {"range": [0.4, 1]}},
        "pooling": False,
    },
    sampler={
        **{"backend": "numpy", "seed": 7, "chains": 2, "warmup": 50, "draws": 100, "thin": 2, "time_limit": 30},
        "inits": {"default": 0.8, "prevalence": {"all": 0.1}},
    },
    level=0.9,
    reporting={"at_prevalence": [0.01], "rules": [{"rule": "at_least_k", "k": 2, "tests": ["C", "A"]}]},
    client_reference="order 12",
    webhook="https://lis.example.org/done",
)


def test_a_minimal_job_defaults_to_auto():
    loaded = load_job(make_job())
    assert loaded.request.study.is_default_model
    assert (loaded.analysis, loaded.model, loaded.backend, loaded.time_limit) == ("fit", "auto", "auto", None)
    assert set(loaded.request.study.priors.sensitivity) == {BetaPrior(0.5, 0.5)}


def test_every_option_reaches_the_request():
    loaded = load_job(JOB_WITH_ALL_OPTIONS)
    request, sampler = loaded.request, loaded.request.sampler
    assert request.study.structure.terms == (
        Covariance((1, 0), "diseased", True, (1, 3)),
        Covariance((1, 0), "healthy", True, (1, 3)),
        Covariance((1, 2), "healthy"),
    )
    assert request.study.priors.specificity == (BetaPrior(1, 2), BetaPrior(1, 2, 0.4, 1), FixedPrior(1))
    assert (sampler.seed, sampler.chains, sampler.warmup, sampler.draws, sampler.thin) == (7, 2, 50, 100, 2)
    assert (sampler.inits["prevalence[all]"], sampler.inits["sensitivity[C]"]) == (0.1, 0.8)
    assert "specificity[C]" not in sampler.inits
    assert request.reporting == Reporting(0.9, (0.01,), (Rule("at_least_k", (2, 0), 2),))
    assert (loaded.reference, loaded.webhook, loaded.time_limit) == ("order 12", "https://lis.example.org/done", 30)
    assert not request.study.is_default_model


def test_a_random_effect_takes_its_options():
    entry = make_term("ABC", "healthy", loadings="per_test", loading_sd=2)
    assert load_study(make_job(**make_model("random_effect", entry))).structure.terms == (
        RandomEffect((0, 1, 2), "healthy", "per_test", 2),
    )


@pytest.mark.parametrize("name", list_examples())
def test_the_stored_document_has_a_seed_and_loads_as_itself(name):
    given_document = load_example(name)
    document = load_job(given_document).document
    assert "seed" in document.get("sampler", document.get("bootstrap"))
    assert load_job(json.loads(json.dumps(document))).document == document
    assert given_document == load_example(name)


def test_the_stored_ledger_quotes_nothing_from_the_file():
    column = {"position": 1, "use": "left", "reason": next(iter(COLUMN_REASONS))}
    counts = {"read": 3, "used": 3, "left_out": {}}
    ledger = {**counts, "sheets": ["ward 9"], "columns": [{**column, "heading": "PATIENT-0001"}]}
    assert load_job(make_job(ledger=ledger)).document["ledger"] == {**counts, "columns": [column]}


def test_jobs_without_a_seed_get_different_ones():
    assert len({load_job(make_job()).request.sampler.seed for _ in range(3)}) > 1


@pytest.mark.parametrize(
    "document",
    [
        JOB_WITH_ALL_OPTIONS,
        load_example("melioidosis"),
        make_herd_job(12, prevalence={"h3": {"fixed": 0}}),
        make_herd_job(12, pooling=False),
    ],
)
def test_the_resolved_model_and_priors_are_a_job_for_the_same_study(document):
    first = load_study(document)
    model = describe_structure(first.structure, first.dataset.tests)
    second = load_study({**document, "model": model, "priors": describe_priors(first)})
    assert (second.priors, second.structure) == (first.priors, first.structure)


@pytest.mark.parametrize(
    ("document", "pooled"),
    [
        (make_herd_job(9), 0),
        (make_herd_job(10), 10),
        (make_herd_job(10, default={"beta": [1, 1]}), 10),
        (make_herd_job(10, prevalence={"h0": {"beta": [1, 1]}}), 0),
        (make_herd_job(11, prevalence={"h0": {"beta": [1, 1]}}), 10),
        (make_herd_job(3, pooling=True, prevalence={"h0": {"fixed": 0}}), 2),
        (make_herd_job(50, pooling=False), 0),
    ],
)
def test_ten_populations_with_no_prior_of_their_own_are_pooled(document, pooled):
    assert load_study(document).priors.pooled.sum() == pooled


@pytest.mark.parametrize(
    ("keys", "field", "expected_text"),
    [
        ({"prior": {}}, "prior", 'Did you mean "priors"?'),
        ({"bad\ud800\n": 1}, "bad\\ud800\\u000a", "Unknown key"),
        ({"analysis": "fitt"}, "analysis", 'Did you mean "fit"?'),
        ({"analysis": ["fit", "plan"]}, "analysis", "not a list"),
        ({"level": 95}, "level", "write 95% as 0.95"),
        ({"level": float("nan")}, "level", "not NaN"),
        ({"level": 1}, "level", "below 1"),
        ({"model": "independence"}, "model", "object"),
        ({"model": None}, "model", "omit the key"),
        ({"webhook": "ftp://lis.example.org"}, "webhook", "http"),
        ({"webhook": "http://[bad"}, "webhook", "http"),
        ({"priors": {"prevalence": {"All": PERFECT}}}, "priors/prevalence/All", 'Did you mean "all"?'),
        ({"priors": {"sensitivity": {"Z9": PERFECT}}}, "priors/sensitivity/Z9", "Unknown test"),
        ({"priors": {"pooling": "yes"}}, "priors/pooling", "true or false"),
        ({"priors": {"pooling": True, "prevalence": {"all": {"fixed": 0.1}}}}, "priors/pooling", "none is left"),
        ({"priors": {"default": {"range": [0, 0.5]}}}, "priors", "no better than chance"),
        ({"priors": {"default": {"fixed": 0.5}}}, "priors", "no better than chance"),
        (make_sensitivity_prior(), "priors/sensitivity/A", "Give `beta`"),
        (make_sensitivity_prior(fixed=True), "priors/sensitivity/A/fixed", "not true"),
        (make_sensitivity_prior(fixed=1, range=[0, 1]), "priors/sensitivity/A/range", "keep one"),
        (make_sensitivity_prior(beta=[0, 1]), "priors/sensitivity/A/beta/0", "from 0.01"),
        (make_sensitivity_prior(beta=[1]), "priors/sensitivity/A/beta", "at least 2"),
        (make_sensitivity_prior(beta=[1, 1], mode=0.5), "priors/sensitivity/A/mode", "not both"),
        (make_sensitivity_prior(range=[0.9, 0.4]), "priors/sensitivity/A/range", "lower end first"),
        (
            make_sensitivity_prior(beta=[900, 10], range=[0, 0.5]),
            "priors/sensitivity/A/range",
            "almost no probability",
        ),
        (
            make_sensitivity_prior(mode=0.9, above=0.95, confidence=0.95),
            "priors/sensitivity/A/above",
            "Did you mean below it?",
        ),
        ({"model": {"dependence": [make_term("AB")]}}, "model/dependence", "set `type`"),
        (make_model("independence", make_term("AB")), "model/dependence", "set `type`"),
        (make_model("fixed_effect"), "model/dependence", "needs the tests"),
        (make_model("fixed_effect", {"tests": ["A", "B"]}), "model/dependence/0/class", '"healthy" or "both"'),
        (make_model("fixed_effect", make_term("AZ")), "model/dependence/0/tests/1", "Unknown test"),
        (make_model("fixed_effect", make_term("AA")), "model/dependence/0/tests", "more than once"),
        (make_model("fixed_effect", make_term("ABC")), "model/dependence/0/tests", "each pair"),
        (
            make_model("fixed_effect", make_term("AB", "both"), make_term("BA")),
            "model/dependence/1/tests",
            "already listed",
        ),
        (
            make_model("fixed_effect", make_term("AB", loadings="shared")),
            "model/dependence/0/loadings",
            "random_effect",
        ),
        (make_model("random_effect", make_term("AB", positive=True)), "model/dependence/0/positive", "fixed_effect"),
        (
            make_model("random_effect", make_term("AB"), make_term("BC", "both")),
            "model/dependence/1/tests",
            "cannot overlap",
        ),
        ({"sampler": {"backend": "nunpy"}}, "sampler/backend", 'Did you mean "numpy"?'),
        ({"sampler": {"seed": 2**32}}, "sampler/seed", "4,294,967,295"),
        ({"sampler": {"chains": True}}, "sampler/chains", "whole number"),
        ({"sampler": {"time_limit": 0}}, "sampler/time_limit", "above 0"),
        ({"sampler": {"chains": 64, "draws": 10**6}}, "sampler/draws", "at most 82,236"),
        (
            {"model": {"type": "independence"}, "sampler": {"chains": 64, "draws": 10**6}},
            "sampler/draws",
            "at most 223,214",
        ),
        ({"sampler": {"inits": {"sensitivity": {"Z": 0.5}}}}, "sampler/inits/sensitivity/Z", "Unknown test"),
        ({"sampler": {"inits": {"default": 1}}}, "sampler/inits/default", "below 1"),
        (
            {**make_sensitivity_prior(range=[0.8, 1]), "sampler": {"inits": {"sensitivity": {"A": 0.7}}}},
            "sampler/inits/sensitivity/A",
            "above 0.8",
        ),
        (
            {**make_sensitivity_prior(fixed=0.9), "sampler": {"inits": {"sensitivity": {"A": 0.7}}}},
            "sampler/inits/sensitivity/A",
            "fixed at 0.9",
        ),
        ({"reporting": {"rules": [{"rule": "at_least_k", "k": 4}]}}, "reporting/rules/0/k", "from 1 to 3"),
        ({"reporting": {"rules": [{"rule": "majority", "k": 2}]}}, "reporting/rules/0/k", "at_least_k"),
    ],
)
def test_a_validation_error_has_the_field_and_a_hint(keys, field, expected_text):
    errors = get_validation_errors(make_job(**keys))
    assert list(errors) == [field]
    assert expected_text in errors[field]


def test_errors_in_separate_fields_are_reported_together():
    errors = get_validation_errors(make_job(level=2, sampler={"chians": 2}, data=[{"results": {"A": 3}}]))
    assert set(errors) == {"level", "sampler/chians", "data/0/results/A"}


def test_a_block_may_link_twelve_tests_and_no_more():
    tests = "ABCDEFGHIJKLM"
    chain = [make_term(tests[j : j + 2]) for j in range(12)]
    base = {"tests": list(tests), "data": [{"results": dict.fromkeys(tests, 1)}]}
    assert len(load_study({**base, **make_model("fixed_effect", *chain[:11])}).structure.terms) == 11
    assert (
        "13 tests are linked"
        in get_validation_errors({**base, **make_model("fixed_effect", *chain)})["model/dependence/11/tests"]
    )


@pytest.mark.parametrize(
    "structure", [{}, make_model("fixed_effect", make_term("AB", "both")), make_model("random_effect", make_term("AB"))]
)
@pytest.mark.parametrize(
    ("priors", "field"),
    [
        ({"sensitivity": {"A": PERFECT}, "specificity": {"B": PERFECT}}, "priors/sensitivity/A"),
        ({"sensitivity": {"A": {"fixed": 0}}, "specificity": {"A": PERFECT}}, "priors/sensitivity/A"),
        ({"prevalence": {"all": {"fixed": 0}}, "specificity": {"B": PERFECT}}, "priors/prevalence/all"),
        ({"prevalence": {"all": PERFECT}, "sensitivity": {"C": PERFECT}}, "priors/sensitivity/C"),
    ],
)
def test_data_that_the_fixed_values_rule_out_is_rejected(priors, field, structure):
    assert "impossible" in get_validation_errors(make_job(priors=priors, **structure))[field]


def test_perfect_tests_are_compatible_with_missing_results():
    rows = [{"results": {"A": 1}}, {"results": {"B": 0}}, {"results": {}}]
    priors = {"default": PERFECT, "prevalence": {"all": {"beta": [1, 1]}}}
    assert load_study({"tests": ["A", "B"], "data": rows, "priors": priors}).dataset.subject_count == 3


def iterate_locations(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from iterate_locations(child)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 1) | st.text(max_size=3)
anything = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=2), scalars, max_size=2)


@pytest.mark.parametrize("document", [JOB_WITH_ALL_OPTIONS, *map(load_example, ["classical", "compare", "plan"])])
@settings(derandomize=True, max_examples=150, deadline=None)
@given(data=st.data())
def test_any_value_at_any_path_is_accepted_or_rejected_and_never_crashes(document, data):
    changed = json.loads(json.dumps(document))
    changed.get("data", [])[:] = changed.get("data", [])[:2]
    container, key = data.draw(st.sampled_from(list(iterate_locations(changed))))
    container[key] = data.draw(anything)
    try:
        answer = load_job(changed).document
    except ValidationError as error:
        answer = list(flatten_errors(error.messages))
    assert answer
    json.dumps(answer, allow_nan=False, ensure_ascii=False).encode()


def test_commas_in_names_never_give_two_parameters_one_name():
    pairs = [["a,b", "c"], ["a", "b,c"]]
    tests = [name for pair in pairs for name in pair]
    model = {"type": "fixed_effect", "dependence": [{"tests": pair, "class": "healthy"} for pair in pairs]}
    study = load_job({"tests": tests, "data": [{"results": dict.fromkeys(tests, 1)}], "model": model}).request.study
    assert study.layout.names[-2:] == ('covariance["a,b",c,healthy]', 'covariance[a,"b,c",healthy]')
