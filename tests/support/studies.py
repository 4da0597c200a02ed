"""Seeded studies that together cover every kind of prior and term."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from hypothesis import settings, strategies

from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import ContinuousScale, OrdinalScale
from goldless.examples import load_example
from goldless.models.dependence import Covariance, RandomEffect, Structure
from goldless.models.priors import POOLED_PRIOR, BetaPrior, FixedPrior
from goldless.schemas.job import load_job
from goldless.study import CovariateEffect, PopulationEffect, Priors, Study

MODELS = ("independence", "fixed_effect", "random_effect")
seeds = strategies.integers(0, 2**32 - 1)


def limit_examples(example_count):
    return settings(max_examples=example_count, derandomize=True, deadline=None, database=None)


def load_example_study(name, **changes):
    return load_job(load_example(name) | changes).request.study


def _draw_prior(rng, is_certain):
    a, b = rng.choice([0.3, 0.5, 1, 2.5, 8]), rng.choice([0.3, 0.5, 1, 2.5])
    options = [
        BetaPrior(a, b),
        BetaPrior(),
        BetaPrior(a, b, 0.55, 1),
        BetaPrior(a, b, 0, 0.97),
        BetaPrior(a, b, 0.6, 0.9),
        FixedPrior(0.85),
    ]
    return FixedPrior(1) if is_certain else options[rng.integers(len(options))]


def _draw_terms(rng, model, tests):
    for name in ("diseased", "healthy"):
        if model == "fixed_effect":
            pairs = rng.permutation(list(combinations(range(tests), 2)))[: rng.integers(name == "diseased", 4)]
            for pair in pairs:
                beta = (1.0, 1.0) if rng.random() < 0.5 else (2.0, 0.7)
                yield Covariance(tuple(rng.permutation(pair).tolist()), name, bool(rng.random() < 0.3), beta)
        elif model == "random_effect":
            order = rng.permutation(tests).tolist()
            cut = rng.integers(2, tests + 1)
            for group in (order[:cut], order[cut:]):
                if len(group) > 1:
                    yield RandomEffect(
                        tuple(group),
                        name,
                        str(rng.choice(["shared", "per_test", "signed"])),
                        float(rng.choice([0.5, 1])),
                    )


def make_random_study(seed, model, subjects=60):
    """Up to 5 tests and 4 populations, with missing results; a third have a test whose specificity is fixed at 1."""
    rng = np.random.default_rng(seed)
    tests, populations = rng.integers(2, 6), rng.integers(1, 5)
    results = rng.random((subjects, tests)) < np.where(rng.random((subjects, 1)) < 0.4, 0.8, 0.15)
    results = np.where(rng.random(results.shape) < 0.15, -1, results)
    names = [f"T{j}" for j in range(tests)], [f"P{k}" for k in range(populations)]
    dataset = Dataset.from_rows(*names, np.arange(subjects) % populations, results)
    pooled = rng.random() < 0.4
    priors = Priors(
        tuple(
            POOLED_PRIOR if pooled and (k or rng.random() < 0.5) else _draw_prior(rng, False)
            for k in range(populations)
        ),
        (BetaPrior(3, 1), *(_draw_prior(rng, False) for _ in range(tests - 1))),
        tuple(_draw_prior(rng, j == 0 and rng.random() < 0.33) for j in range(tests)),
    )
    return Study(dataset, priors, Structure(model, tuple(_draw_terms(rng, model, tests))))


def _draw_effects(rng, dataset, priors):
    for covariate in ("age", "site"):
        if rng.random() < 0.4:
            yield CovariateEffect("prevalence", covariate)
    for j, test in enumerate(dataset.tests):
        for accuracy in ("sensitivity", "specificity"):
            if rng.random() < 0.25:
                yield CovariateEffect(accuracy, "age", test, *[(), (30.0, (0.01, 0.03))][rng.integers(2)])
            if rng.random() < 0.2:
                yield CovariateEffect(accuracy, "site", test)
            if rng.random() < 0.3:
                is_fixed = getattr(priors, accuracy)[j].fixed is not None
                yield PopulationEffect(accuracy, test, hierarchical=not is_fixed and bool(rng.random() < 0.5))


def make_extended_study(seed, model, subjects=60, *, has_effects=True, has_graded_tests=True):
    """A random study with covariates, effects of every kind, and graded tests with censored results."""
    study, rng = make_random_study(seed, model, subjects), np.random.default_rng([seed, 1])
    dataset = study.dataset
    population, results = (
        np.repeat(x, dataset.counts, axis=0) for x in (dataset.cell_population, dataset.cell_results)
    )
    paired = {j for term in study.structure.terms if isinstance(term, Covariance) for j in term.tests}
    scales = {}
    for j, test in enumerate(dataset.tests):
        if has_graded_tests and j not in paired and rng.random() < 0.6:
            scale = scales[test] = [
                OrdinalScale(("negative", "weak", "strong")),
                ContinuousScale((0.1, 0.2, 0.5, 2.0)),
                ContinuousScale((38.0, 33.0, 31.0, 22.0), "lower", "normal"),
                ContinuousScale((-5.0, 100.0, 400.0), "higher", "normal"),
            ][rng.integers(4)]
            count = scale.level_count
            codes = rng.binomial(count - 1, np.where(results[:, j] == 1, 0.8, 0.2))
            if scale.type == "continuous":
                unions = np.r_[count : 2 * count - 2, 2 * count : 3 * count - 2]
                codes = np.where(rng.random(subjects) < 0.2, rng.choice(unions, subjects), codes)
            results[:, j] = np.where(results[:, j] == MISSING, MISSING, codes)
    covariates = {
        "age": rng.uniform(5, 80, subjects).round(-rng.integers(2)),
        "site": rng.choice(list("abc"), subjects),
    }
    columns = dataset.tests, dataset.populations, population, results
    dataset = Dataset.from_rows(*columns, scales=scales, covariates=covariates if has_effects else None)
    return replace(
        study, dataset=dataset, effects=tuple(_draw_effects(rng, dataset, study.priors)) if has_effects else ()
    )
