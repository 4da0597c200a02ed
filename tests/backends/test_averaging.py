"""The reversible-jump sampler, against importance sampling from a prior that is written out here."""

from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given

from benchmarks.simulation import simulate_study
from goldless.backends.numpy.averaging import density
from goldless.backends.numpy.averaging.initialization import draw_initial_states
from goldless.backends.numpy.averaging.posterior import make_posterior, make_state, make_workspace, view_state
from goldless.backends.routing import is_basic
from goldless.backends.sampling import sample_posterior
from goldless.models.classes import CLASSES
from goldless.models.dependence import AveragedDependence, averaged
from goldless.study import SamplerSettings
from goldless.study.averages import compute_mean_prevalence
from tests.support.studies import limit_examples, make_extended_study, make_random_study, seeds

SETTINGS = SamplerSettings(1, target_ess=3000)


def make_averaged_study(seed, subjects, make_study=make_random_study):
    study = make_study(seed, "independence", subjects)
    labels = [[], ["a", None, "a"], ["a", "b", "c", "b"]][seed % 3]
    mechanisms = {test: label for test, label in zip(study.dataset.tests, labels, strict=False) if label}
    structure = AveragedDependence(0.2 * (seed % 2), is_testable=seed % 4 > 0)
    return replace(study, structure=structure, mechanisms=mechanisms)


def enumerate_partitions(study, class_name):
    """Yield the groups of each partition that the mechanisms and fixed values allow, and its prior odds."""
    tests, degenerate = study.dataset.tests, study.model.family.find_degenerate_tests(class_name)
    unit_of = [study.mechanisms.get(test, j) for j, test in enumerate(tests)]
    active = [j for j in range(len(tests)) if j not in degenerate]
    unit_count = len({unit_of[j] for j in active})
    for group in map(np.array, product(range(len(tests)), repeat=len(tests))):
        is_canonical = (group == (group[:, None] == group).argmax(axis=1)).all()
        splits_unit = any(unit_of[j] == unit_of[k] and group[j] != group[k] for j in active for k in active)
        if not is_canonical or splits_unit or any((group == group[j]).sum() > 1 for j in degenerate):
            continue
        odds = 1.0
        for leader in set(group):
            units = {unit_of[j] for j in np.flatnonzero(group == leader)}
            odds *= averaged.DISTINCT_MECHANISM_FACTOR ** max(sum(isinstance(unit, str) for unit in units) - 1, 0)
            if len(units) == 2:
                odds *= averaged.PAIR_ODDS[class_name] / max(unit_count - 1, 2) ** 2
            elif len(units) == unit_count > 2:
                is_testable = study.structure.is_testable
                odds *= averaged.FULL_GROUP_ODDS[class_name] if is_testable else averaged.UNTESTABLE_FULL_GROUP_ODDS
            elif len(units) > 2:
                odds *= averaged.GROUP_ODDS / (len(units) - 2) / comb(unit_count + 1, len(units))
        yield group, odds


def draw_prior(study, rng, count):
    layout, base = study.layout, study.independent
    theta = np.empty((len(layout), count))
    theta[[layout.names.index(name) for name in base.layout.names]] = base.model.prior.draw(rng, count)
    groups, strengths = [], []
    for name in CLASSES:
        partitions, odds = map(np.array, zip(*enumerate_partitions(study, name), strict=True))
        group = partitions[rng.choice(len(odds), count, p=odds / odds.sum())]
        size = (group[:, :, None] == group[:, None]).sum(axis=2)
        sign = np.where(rng.random(group.shape) < averaged.NEGATIVE_PROBABILITY, -1, 1)
        in_pair = np.take_along_axis(sign * rng.uniform(*averaged.PAIR_STRENGTH_RANGE, group.shape), group, axis=1)
        in_group = sign * rng.uniform(*averaged.GROUP_STRENGTH_RANGE, group.shape)
        groups.append(group.T)
        strengths.append(np.select([size == 2, size > 2], [in_pair, in_group]).T)
    theta[layout["group"]], theta[layout["strength"]] = np.vstack(groups), np.vstack(strengths)
    prevalence = np.average(compute_mean_prevalence(study, theta), axis=0, weights=study.dataset.population_sizes)
    separation = np.sqrt(prevalence * (1 - prevalence)) * study.model.compute_orientation(theta)
    return theta[:, (separation >= study.structure.min_separation) | ~theta[layout["strength"]].any(axis=0)]


@pytest.mark.parametrize("seed", range(12))
def test_posterior_equals_the_prior_reweighted_by_the_likelihood(seed):
    assert_reweighted_prior(make_averaged_study(seed, subjects=10), SETTINGS, seed)


@pytest.mark.parametrize("seed", range(3))
def test_posterior_with_effects_and_graded_tests_equals_the_reweighted_prior(seed):
    study = make_averaged_study(seed, subjects=6, make_study=make_extended_study)
    assert not is_basic(study)
    assert_reweighted_prior(study, replace(SETTINGS, draws=800), seed)


def assert_reweighted_prior(study, settings, seed):
    prior = draw_prior(study, np.random.default_rng(seed), 150_000)
    log_weights = study.likelihood.compute_log_likelihood(prior)
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    sample = sample_posterior(study, settings)
    assert sample.backend == "numpy"
    for draws, reference in zip(sample.theta[study.layout.free], prior[study.layout.free], strict=True):
        for threshold in np.quantile(draws, [0.05, 0.5, 0.95]):
            level = np.clip(np.mean(draws <= threshold), 0.01, 0.99)
            error = np.sqrt(level * (1 - level) * (1 / sample.diagnostics.min_ess + weights @ weights))
            assert weights[reference <= threshold].sum() == pytest.approx(np.mean(draws <= threshold), abs=4.5 * error)


@limit_examples(25)
@given(seed=seeds)
def test_the_gradient_is_that_of_the_density(seed):
    study, rng = make_averaged_study(seed - seed % 2, subjects=30), np.random.default_rng(seed)
    posterior, work = make_posterior(study), make_workspace(study.dataset)
    state = view_state(posterior, draw_initial_states(study, posterior, SETTINGS, rng).buffer[0])
    point = draw_prior(study, rng, 1)[:, 0]
    state.group.flat, state.strength.flat = point[study.layout["group"]], point[study.layout["strength"]]
    state.coordinates[:] = state.coordinates.clip(0.05, 0.95)
    gradient = make_state(posterior)
    density.update_derived_values(posterior, work, state)
    density.fill_gradient(posterior, work, state, gradient)
    skipped = {state.group.size + 1, *([] if posterior.is_pooled else [state.group.size])}
    for index in set(range(len(state.continuous))) - skipped:
        values, origin = [], state.continuous[index]
        for step in (1e-6, -1e-6, 0):
            state.continuous[index] = origin + step
            values.append(density.evaluate(posterior, work, state))
        assert gradient.continuous[index] == pytest.approx((values[0] - values[1]) / 2e-6, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("population_count", [1, 12])
@pytest.mark.parametrize("warmup", [0, 3, 37])
def test_a_stated_length_is_kept_and_the_seed_decides_the_draws(population_count, warmup):
    study, _ = simulate_study([0.3] * population_count, [0.8] * 3, [0.9] * 3, 100, np.random.default_rng(1))
    study, settings = study.with_default_dependence(), replace(SETTINGS, chains=3, draws=41, thin=2, warmup=warmup)
    first, again, other = (sample_posterior(study, replace(settings, seed=seed)).values for seed in (5, 5, 6))
    assert first.shape == (len(study.layout), 3, 41)
    assert np.array_equal(first, again)
    assert not np.isin(first[0], other[0]).any()
