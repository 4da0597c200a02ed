"""Assembling a fit's result from a sample."""

from dataclasses import dataclass, replace
from math import isnan

import numpy as np
import pytest

from goldless.analyses.fit.assembly import assemble_fit, fit_study
from goldless.analyses.fit.sampling import sample_and_check
from goldless.backends.routing import choose_backend
from goldless.checks.findings import make_finding
from goldless.models.dependence import Covariance, Structure
from goldless.models.parameters import ParameterBlock
from goldless.models.priors import NormalPrior
from goldless.results.fit import FitResult
from goldless.results.selection import Selection, TermProbability, TriedStructure
from goldless.results.serialization import dump_result
from goldless.schemas.job import load_job
from goldless.schemas.responses import make_response_schema
from goldless.study import SamplerSettings
from goldless.study.requests import Reporting
from goldless.summaries.estimates import summarize_estimands
from goldless.summaries.resolved import resolve_model
from tests.support.fitting import THREE_TESTS, make_job, make_study

SAMPLER = SamplerSettings(seed=1, backend="numpy", target_ess=500)
PAIR = Structure("fixed_effect", (Covariance((0, 1), "diseased"),))


@dataclass(frozen=True)
class NuisanceStructure(Structure):
    """An averaged structure at its simplest: no certain terms, and one parameter that is not diagnosed."""

    def make_blocks(self, tests, family):
        return (ParameterBlock.from_scalar("nuisance", NormalPrior(1.0)),)


@pytest.fixture(scope="module")
def assemble_averaged():
    study = make_study(THREE_TESTS)
    sample, report = sample_and_check(study, SAMPLER)
    nuisance = np.random.default_rng(1).standard_normal((1, *sample.values.shape[1:]))
    candidate = TriedStructure("A with B", resolve_model(PAIR, study.dataset.tests), chosen=True, probability=0.6)
    selection = Selection("averaged", 2, (candidate,), 0.1, terms=(TermProbability(("A", "B"), "diseased", 0.6),))
    return lambda *findings: (
        assemble_fit(
            replace(study, structure=NuisanceStructure("auto")),
            replace(sample, values=np.concatenate([sample.values, nuisance])),
            report,
            SAMPLER,
            Reporting(),
            extra_findings=findings,
            selection=selection,
            structure=PAIR,
            under_independence=summarize_estimands(study, sample, 0.95),
        ).result
    )


def test_an_averaged_result_has_no_aic_and_no_nuisance_parameters(assemble_averaged):
    result = assemble_averaged()
    assert isnan(result.fit.aic) and isnan(result.fit.max_log_likelihood)
    assert result.fit.elpd_loo < 0
    assert result.model.type == "fixed_effect"
    assert result.estimates.dependence == ()
    assert result.under_independence.tests["A"].sensitivity == result.estimates.tests["A"].sensitivity
    document = dump_result(result)
    assert make_response_schema(FitResult)().validate(document) == {}
    assert "nuisance" not in str(document)
    assert document["selection"]["terms"] == [{"tests": ["A", "B"], "class": "diseased", "probability": 0.6}]
    assert document["selection"]["excluded_probability"] is None
    assert document["selection"]["candidates"][0].keys() == {"name", "model", "chosen", "probability"}


def test_an_extra_error_withholds_every_estimate(assemble_averaged):
    result = assemble_averaged(make_finding("model_sensitive", "The structures disagree.", case="averaged"))
    assert not result.verdict.usable
    assert (result.estimates, result.under_independence) == (None, None)
    assert {pattern.disease_probability for pattern in result.fit.patterns} == {None}


def test_the_default_backend_is_auto_and_the_result_names_the_one_that_ran():
    request = load_job(make_job(THREE_TESTS) | {"sampler": {"seed": 1, "target_ess": 400}}).request
    assert request.sampler.backend == "auto"
    outcome = fit_study(request.study, request.sampler, request.reporting).outcome
    expected = choose_backend(request.study, request.sampler)
    assert outcome.result.provenance.backend == outcome.usage[0].backend == expected != "auto"
    assert expected in outcome.result.provenance.versions
