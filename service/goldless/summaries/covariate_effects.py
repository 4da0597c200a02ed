"""The coefficients of covariates, and the curves that they imply."""

from collections.abc import Iterator, Sequence

import numpy as np

from goldless.arrays import Floats, iterate_chunks
from goldless.data.subjects import Subjects
from goldless.draws.quantiles import thin_draws
from goldless.draws.sample import Sample
from goldless.results.effects import EffectCurve, EffectEstimates
from goldless.study import CovariateEffect, Study
from goldless.summaries.reported import count_tested, find_population_effect
from goldless.summaries.statistics import summarize_band, summarize_defined, summarize_parameters

_GRID_SIZE = 25
_CURVE_DRAW_LIMITS = (400, 2000)
_TARGET_ELEMENTS = 1_000_000


def summarize_coefficients(study: Study, sample: Sample, level: float) -> tuple[EffectEstimates, ...]:
    rows = study.layout.get_rows("coefficient")
    draws = sample.theta[rows]
    with np.errstate(over="ignore"):
        odds_ratios = summarize_defined(np.exp(draws), level)
    return tuple(
        EffectEstimates(
            on=coefficient.on,
            test=coefficient.test,
            covariate=coefficient.covariate,
            level=coefficient.level,
            reference=coefficient.reference,
            coefficient=summary,
            odds_ratio=odds_ratio,
            probability_positive=float((values > 0).mean()),
        )
        for coefficient, summary, odds_ratio, values in zip(
            study.model.coefficients, summarize_parameters(study, sample, rows, level), odds_ratios, draws, strict=True
        )
    )


def summarize_curves(study: Study, theta: Floats, thresholds: Sequence[int], level: float) -> Iterator[EffectCurve]:
    """`thresholds` holds the threshold at which each test is reported."""
    dataset = study.dataset
    for effect in study.effects:
        if isinstance(effect, CovariateEffect):
            observed = dataset.covariates[effect.covariate]
            grid = np.unique(observed)
            if effect.covariate not in dataset.covariate_levels:
                grid = np.linspace(grid[0], grid[-1], _GRID_SIZE)
            yield EffectCurve(
                on=effect.on,
                test=effect.test,
                covariate=effect.covariate,
                values=tuple(grid.tolist()),
                probability=summarize_band(_compute_curve(study, theta, effect, grid, thresholds), level),
            )


def _compute_curve(
    study: Study, theta: Floats, effect: CovariateEffect, grid: np.ndarray, thresholds: Sequence[int]
) -> Floats:
    """Return (grid, draws), with the other covariates at their references, and averaged over the populations."""
    model, dataset = study.model, study.dataset
    test = 0 if effect.test is None else dataset.tests.index(effect.test)
    if effect.on == "prevalence":
        weights = dataset.population_sizes
    else:
        weights = count_tested(study, test) if find_population_effect(study, effect.on, test) else np.ones(1, np.int64)
    theta = thin_draws(theta, np.clip(_TARGET_ELEMENTS / (len(grid) * len(weights)), *_CURVE_DRAW_LIMITS))
    # A covariate can have another reference in each effect, and only those of this quantity matter.
    coefficients = sorted(model.coefficients, key=lambda each: (each.on, each.test) == (effect.on, effect.test))
    references = {coefficient.covariate: coefficient.reference for coefficient in coefficients}
    curve = np.zeros((len(grid), theta.shape[1]))
    for chunk in iterate_chunks(len(weights), len(grid) * theta.shape[1]):
        populations = np.arange(len(weights))[chunk]
        row_count = len(populations) * len(grid)
        covariates = {name: np.full(row_count, reference) for name, reference in references.items()}
        subjects = Subjects(
            np.repeat(populations, len(grid)), covariates | {effect.covariate: np.tile(grid, len(populations))}
        )
        if effect.on == "prevalence":
            values = model.compute_prevalence(theta, subjects)
        elif effect.on == "sensitivity":
            values = model.compute_exceedances(theta, "diseased", subjects, test)[thresholds[test]]
        else:
            values = 1 - model.compute_exceedances(theta, "healthy", subjects, test)[thresholds[test]]
        curve += np.tensordot(weights[chunk] / weights.sum(), values.reshape(len(populations), len(grid), -1), 1)
    return curve
