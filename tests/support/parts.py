"""Simulated studies with effects, freedom from disease and graded tests."""

from dataclasses import replace

import numpy as np

from benchmarks.calibration.parts import PARTS, is_well_binned, make_study, vary_both_accuracies
from goldless.data.scales import OrdinalScale
from goldless.models.priors import POOLED_PRIOR, BetaPrior, HerdPrior
from goldless.study import CovariateEffect, PopulationEffect

_STUDIES = {name: study for name, (study, _) in PARTS.items()} | {
    "one hierarchical": make_study(3, (PopulationEffect("specificity", "B", hierarchical=True),)),
    "many hierarchical": make_study(30, vary_both_accuracies(hierarchical=True)),
    "graded hierarchical": make_study(3, vary_both_accuracies(hierarchical=True), {"A": OrdinalScale((1, 2, 3, 4))}),
    "pooled herds with a covariate": make_study(
        4,
        (CovariateEffect("prevalence", "age", reference=40.0, prior=(0.0, 0.04)),),
        prevalence=(HerdPrior(POOLED_PRIOR, BetaPrior(3, 2)),) * 4,
    ),
}
STUDY_NAMES = tuple(_STUDIES)


def simulate_part(name, size, seed=1):
    """Return the study with `size` subjects in each population, and its truth, in which no population is free."""
    study, rng = _STUDIES[name], np.random.default_rng(seed)
    while True:
        truth = study.model.prior.draw(rng, 1)
        if is_well_binned(study.simulate(truth, 300, rng)):
            return replace(study, dataset=study.simulate(truth, size, rng)), truth
