"""Studies for simulation-based calibration of effects, freedom from disease, logit-normal priors and graded tests.

No prior may depend on the simulated data, so each covariate's reference and prior are given.
"""

from dataclasses import replace

import numpy as np

from benchmarks.simulation import make_blank_study
from goldless.data.dataset import Dataset
from goldless.data.scales import ContinuousScale, OrdinalScale, Scale
from goldless.models.priors import POOLED_PRIOR, BetaPrior, HerdPrior, LogitNormalPrior, ZeroInflatedPrior
from goldless.study import CovariateEffect, PopulationEffect, Priors, Study
from goldless.study.effects import Effect

_AUC_PRIOR = BetaPrior(12, 2)
_MAX_END_FRACTION = 0.1
_MAX_BIN_FRACTION = 0.25


def make_priors(test_count: int, population_count: int) -> Priors:
    """Return priors under which the tests are nearly always informative."""
    return Priors(
        (BetaPrior(2, 2),) * population_count, (BetaPrior(6, 2),) * test_count, (BetaPrior(9, 1),) * test_count
    )


def make_study(
    population_count: int, effects: tuple[Effect, ...] = (), scales: dict[str, Scale] | None = None, **priors: object
) -> Study:
    """Return three tests on placeholder subjects, whose covariates a simulation resamples."""
    study = make_blank_study(3, population_count, priors=replace(make_priors(3, population_count), **priors))
    dataset, population = study.dataset, np.repeat(np.arange(population_count), 12)
    covariates = {
        "age": np.tile(np.linspace(20, 75, 12), population_count),
        "site": np.tile(["east", "north", "west"], 4 * population_count),
    }
    used = {effect.covariate: covariates[effect.covariate] for effect in effects if isinstance(effect, CovariateEffect)}
    results = np.zeros((len(population), 3))
    dataset = Dataset.from_rows(dataset.tests, dataset.populations, population, results, scales=scales, covariates=used)
    return replace(study, dataset=dataset, effects=effects)


def vary_both_accuracies(*, hierarchical: bool) -> tuple[Effect, ...]:
    return PopulationEffect("sensitivity", "A", hierarchical), PopulationEffect("specificity", "A", hierarchical)


PARTS: dict[str, tuple[Study, int]] = {
    "covariates": (
        make_study(
            1,
            (
                CovariateEffect("prevalence", "age", reference=40.0, prior=(0.0, 0.04)),
                CovariateEffect("sensitivity", "site", "A", reference="east", prior=(0.0, 1.0)),
                CovariateEffect("specificity", "age", "B", reference=50.0, prior=(-0.01, 0.03)),
            ),
        ),
        300,
    ),
    "by population": (make_study(2, vary_both_accuracies(hierarchical=False)), 150),
    "hierarchical": (make_study(5, vary_both_accuracies(hierarchical=True)), 60),
    "zero probability": (
        make_study(2, prevalence=(ZeroInflatedPrior(BetaPrior(1, 9), 0.4), BetaPrior(4, 4))),
        100,
    ),
    "herd prevalence": (make_study(5, prevalence=(HerdPrior(BetaPrior(2, 4), BetaPrior(3, 2)),) * 5), 40),
    "herd prevalence, pooled": (make_study(12, prevalence=(HerdPrior(POOLED_PRIOR, BetaPrior(3, 2)),) * 12), 20),
    "logit-normal": (
        make_study(2, prevalence=(LogitNormalPrior(-0.5, 0.8),) * 2, sensitivity=(LogitNormalPrior(1.5, 1),) * 3),
        100,
    ),
    "binormal": (
        make_study(
            2,
            scales={"A": OrdinalScale((1, 2, 3, 4, 5)), "B": OrdinalScale((1, 2, 3))},
            auc={"A": _AUC_PRIOR, "B": _AUC_PRIOR},
        ),
        150,
    ),
    "normal": (
        make_study(
            1,
            scales={"A": ContinuousScale(tuple(np.linspace(40, 20, 30).tolist()), "lower", "normal")},
            auc={"A": _AUC_PRIOR},
        ),
        300,
    ),
}
"""Each part's study, and the subjects in each of its populations."""


def is_well_binned(dataset: Dataset) -> bool:
    """Whether the bins of any normal test resolve its results, as they do when a job's own results define them.

    Selecting datasets by their data alone leaves every posterior, and so the calibration, unchanged.
    """
    for test, scale in dataset.scales.items():
        if scale.distribution == "normal":
            levels = dataset.patterns[:, dataset.tests.index(test)]
            fractions = np.bincount(levels, dataset.pattern_counts, scale.level_count) / dataset.subject_count
            if fractions[[0, -1]].max() > _MAX_END_FRACTION or fractions.max() > _MAX_BIN_FRACTION:
                return False
    return True
