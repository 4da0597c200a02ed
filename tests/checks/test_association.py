from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration.values import Scenario
from benchmarks.simulation import make_sparse_missingness
from goldless.checks.design.association import Association
from goldless.checks.design.runner import check_design

SPARSE_DESIGNS = [(10, 3, 100), (30, 3, 500), (30, 5, 150), (64, 3, 400), (64, 4, 1000)]


def make_sparse_scenario(rater_count, rating_count, subject_count):
    return Scenario(rater_count, subject_count, missingness=make_sparse_missingness(rating_count))


@pytest.mark.parametrize("design", SPARSE_DESIGNS, ids=str)
def test_sound_sparse_raters_have_no_error(design):
    study = make_sparse_scenario(*design).simulate(np.random.default_rng(1))
    assert [finding.code for finding in check_design(study).findings if finding.severity == "error"] == []


@pytest.mark.parametrize("prevalence", [0.0, 1.0])
@pytest.mark.parametrize("scenario", [Scenario(3, 300), Scenario(8, 100), make_sparse_scenario(12, 3, 300)])
def test_unrelated_tests_are_refused(scenario, prevalence):
    rng = np.random.default_rng(2)
    datasets = [replace(scenario, prevalence=prevalence).simulate(rng).dataset for _ in range(100)]
    assert sum(not Association.from_dataset(dataset).is_absent for dataset in datasets) <= 4


def test_unrelated_sparse_raters_have_no_latent_classes():
    study = replace(make_sparse_scenario(30, 3, 500), prevalence=0.0).simulate(np.random.default_rng(3))
    assert "no_latent_classes" in {finding.code for finding in check_design(study).findings}


def test_two_ratings_for_each_subject_do_not_identify_the_prevalence():
    study = make_sparse_scenario(10, 2, 600).simulate(np.random.default_rng(4))
    assert [finding.code for finding in check_design(study).findings if finding.severity == "error"] == [
        "not_identified"
    ]
