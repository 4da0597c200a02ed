"""The checks on a posterior that is averaged over dependence structures, whose dependence rows are nuisance labels."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import check_design
from goldless.checks.posterior.runner import check_posterior
from goldless.models.parameters import ParameterBlock
from goldless.models.priors import DEFAULT_PRIOR
from goldless.study import SamplerSettings
from tests.support.fitting import THREE_TESTS, make_study

SETTINGS = SamplerSettings(seed=1, backend="numpy", target_ess=1000)


@dataclass(frozen=True)
class LabelledStructure:
    """Independence, plus two rows of labels that have no valid density."""

    type = "auto"
    terms = ()

    def make_blocks(self, tests, family):
        return (ParameterBlock.from_priors("group", "term", "ab", [DEFAULT_PRIOR] * 2),)

    def make_factors(self, class_name, patterns, degenerate):
        return ()

    def select_comparable_draws(self, dependence):
        return (dependence == 0).all(axis=0)


@pytest.fixture(scope="module")
def study():
    return replace(make_study(THREE_TESTS), structure=LabelledStructure(), is_default_model=True)


def test_identifiability_is_that_of_independence(study):
    assert check_design(study).identifiability == check_design(study.independent).identifiability


@pytest.mark.parametrize(
    ("mechanisms", "is_advised"), [({}, True), ({"A": "x"}, True), (dict(zip("ABC", "xyz", strict=True)), False)]
)
def test_untestable_dependence_is_said_to_be_in_the_intervals(study, mechanisms, is_advised):
    [finding] = check_design(replace(study, mechanisms=mechanisms)).findings
    assert "the intervals include the prior uncertainty about dependence" in finding.message
    assert ("giving each test's `mechanism` narrows them" in finding.message) is is_advised


def test_the_dependence_rows_are_ignored(study):
    sample = sample_posterior(study.independent, SETTINGS)
    labels = np.random.default_rng(1).integers(0, 4, (2, *sample.values.shape[1:]))
    report = check_posterior(study, replace(sample, values=np.concatenate([sample.values, labels])), SETTINGS)
    expected = check_posterior(study.independent, sample, SETTINGS).prior_influence
    assert [finding.code for finding in report.findings] == ["dependence_untestable"]
    assert {name: each.shift for name, each in report.prior_influence.items()} == {
        name: each.shift for name, each in expected.items()
    }
