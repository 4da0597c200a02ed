from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from goldless.data.dataset import Dataset
from goldless.study import CovariateEffect, PopulationEffect, Priors, Study
from goldless.study.averages import compute_mean_accuracy, compute_mean_prevalence
from goldless.study.effects import restore_effect
from goldless.study.initial_values import expand_estimates
from goldless.study.subsets import drop_population, drop_test
from tests.support.reference_likelihood import ReferenceModel
from tests.support.studies import limit_examples, make_extended_study, seeds


def make_small_study(*effects):
    covariates = {"age": [10.0, 20.0, 60.0], "site": ["north", "east", "west"]}
    dataset = Dataset.from_rows("AB", "xy", [0, 1, 1], [[0, 0], [1, 0], [1, 1]], [2, 1, 1], covariates=covariates)
    return Study(dataset, Priors.make_default(2, 2), effects=effects)


def test_default_references_and_priors_are_those_of_the_subjects():
    study = make_small_study(CovariateEffect("prevalence", "age"), CovariateEffect("specificity", "site", "B"))
    age, north, west = study.model.coefficients
    assert (age.reference, age.prior_sd) == pytest.approx((25, 1.5 / np.std([10, 10, 20, 60])))
    assert (north.reference, north.level, west.level, west.prior_sd) == ("east", "north", "west", 1.5)
    assert study.layout.names[-2:] == ("coefficient[specificity,B,site,north]", "coefficient[specificity,B,site,west]")


def test_a_reference_of_zero_is_not_the_default():
    [coefficient] = make_small_study(CovariateEffect("prevalence", "age", reference=0.0)).model.coefficients
    assert coefficient.reference == 0


@limit_examples(10)
@given(seed=seeds)
def test_described_effects_are_restored(seed):
    study = make_extended_study(seed, "independence")
    effects = [*study.effects, *(effect.resolve(study.dataset) for effect in study.effects)]
    assert [restore_effect(effect.describe()) for effect in effects] == effects


@limit_examples(6)
@given(seed=seeds)
def test_means_weight_each_subject_by_its_probability_of_the_class(seed):
    study = make_extended_study(seed, "independence", subjects=16)
    dataset, theta = study.dataset, study.model.prior.draw(np.random.default_rng(seed), 1)
    reference = ReferenceModel(study, theta[:, 0])
    subjects = [subject for _, *subject in reference.iterate_cells()]
    prevalence = np.array([reference.compute_prevalence(*subject) for subject in subjects])
    counts = dataset.counts * (dataset.cell_population == np.arange(len(dataset.populations))[:, None])
    np.testing.assert_allclose(compute_mean_prevalence(study, theta)[:, 0], counts @ prevalence / counts.sum(axis=1))
    for accuracy, weights in ("sensitivity", counts * prevalence), ("specificity", counts * (1 - prevalence)):
        for j in range(len(dataset.tests)):
            totals = weights @ [reference.compute_accuracies(accuracy, j, *subject) for subject in subjects]
            overall, by_population = (
                compute_mean_accuracy(study, theta, accuracy, j, by_population=flag)[..., 0] for flag in (False, True)
            )
            np.testing.assert_allclose(overall, totals.sum(axis=0) / weights.sum(), atol=1e-9)
            np.testing.assert_allclose(by_population, totals.T / weights.sum(axis=1), atol=1e-9)


def test_a_population_free_of_disease_has_prevalence_0_and_a_mean_sensitivity():
    study = make_small_study(CovariateEffect("prevalence", "age"), PopulationEffect("sensitivity", "A"))
    theta = study.model.prior.draw(np.random.default_rng(0), 3)
    theta[study.layout["prevalence"]] = 0
    assert not compute_mean_prevalence(study, theta).any()
    sensitivity = compute_mean_accuracy(study, theta, "sensitivity", 0, by_population=True)
    np.testing.assert_allclose(sensitivity[0], theta[study.layout["population_sensitivity"]])
    assert np.isfinite(study.likelihood.compute_gradient(theta)[1]).all()


@limit_examples(15)
@given(seed=seeds)
def test_initial_values_are_in_the_support(seed):
    study = make_extended_study(seed, "independence")
    simple = study.simplified.model
    assert simple.is_plain
    theta = expand_estimates(study, simple.prior.draw(np.random.default_rng(seed), 4)[simple.estimand_rows])
    lower, upper = study.layout.support
    assert ((lower <= theta) & (theta <= upper)).all()
    assert np.isfinite(study.likelihood.compute_log_likelihood(theta)).all()
    for family in study.model.graded.values():
        assert (np.diff(family.compute_thresholds(theta, study.layout), axis=0) > 0).all()


def test_subsets_keep_the_meaning_of_the_effects():
    age, site = CovariateEffect("sensitivity", "age", "A"), CovariateEffect("prevalence", "site")
    study = make_small_study(age, site, PopulationEffect("specificity", "B"))
    assert drop_test(study, 1).effects == (age, site)
    assert drop_test(study, 1).model.coefficients == study.model.coefficients
    assert drop_population(study, 0).effects[0] == age.resolve(study.dataset)
    without_reference = drop_population(replace(study, effects=(replace(site, reference="north"),)), 0)
    assert [(each.reference, each.level) for each in without_reference.model.coefficients] == [("east", "west")]


def test_a_separate_accuracy_is_averaged_only_where_the_test_was_run():
    dataset = Dataset.from_rows("AB", "xy", [0, 1], [[1, 1], [-1, 1]])
    study = Study(dataset, Priors.make_default(2, 2), effects=(PopulationEffect("sensitivity", "A"),))
    theta = study.model.prior.draw(np.random.default_rng(0), 3)
    expected = theta[study.layout.names.index("population_sensitivity[A,x]")]
    np.testing.assert_allclose(compute_mean_accuracy(study, theta, "sensitivity", 0)[0], expected)
