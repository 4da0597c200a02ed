"""Simulation-based calibration (Talts et al. 2018): a truth drawn from the prior ranks uniformly among the draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binom

from benchmarks.calibration.parts import PARTS, is_well_binned, make_priors
from benchmarks.simulation import make_blank_study, make_short_settings
from goldless.arrays import Bools, Floats, Ints
from goldless.backends.sampling import sample_posterior
from goldless.draws.quantiles import compute_quantiles, get_interval_levels, thin_draws
from goldless.models.dependence import Covariance, RandomEffect, Structure
from goldless.models.freedom import IndicatorPrior
from goldless.models.priors import POOLED_PRIOR
from goldless.randomness import make_rng
from goldless.study import Study

RANKED_DRAWS = 99
BAND_LEVEL = 0.99
_BAND_SIMULATIONS = 4000


_PAIRS = Covariance((0, 1), "diseased"), Covariance((1, 2), "diseased"), Covariance((0, 1), "healthy", positive=True)
MODELS: dict[str, tuple[Study, int]] = {
    "independence": (make_blank_study(3, 2, priors=make_priors(3, 2)), 150),
    "fixed effect": (make_blank_study(4, 2, Structure("fixed_effect", _PAIRS), make_priors(4, 2)), 150),
    "random effect": (
        make_blank_study(4, 2, Structure("random_effect", (RandomEffect((0, 1, 2), "diseased"),)), make_priors(4, 2)),
        150,
    ),
}
"""Each model's study, and the subjects in each of its populations."""
SLOW_MODELS: dict[str, tuple[Study, int]] = {
    "independence, default priors": (make_blank_study(4, 2), 100),
    "independence, pooled": (
        make_blank_study(3, 12, priors=replace(make_priors(3, 12), prevalence=(POOLED_PRIOR,) * 12)),
        25,
    ),
}
"""Many truths from these priors have uninformative tests or a prevalence near 0, and are slow to sample."""


@dataclass(frozen=True, eq=False)
class TruthRanks:
    ranks: Ints
    covered: Bools


def rank_truth(model: str, backend: str, rng: np.random.Generator) -> TruthRanks:
    study, size = (MODELS | SLOW_MODELS | PARTS)[model]
    while not is_well_binned(dataset := study.simulate(truth := draw_truths(study, rng, 1), size, rng)):
        pass
    sample = sample_posterior(replace(study, dataset=dataset), make_short_settings(rng, backend))
    values = np.hstack([truth, sample.theta])[study.layout.free]
    if (is_zero := values == 0).any():  # Ties are broken at random.
        # A child generator, so that later datasets do not depend on the sampler's rounding, which differs between CPUs.
        values[is_zero] = -rng.spawn(1)[0].random(is_zero.sum())
    return compute_ranks(values[:, 1:], values[:, 0])


def draw_truths(study: Study, rng: np.random.Generator, count: int) -> Floats:
    """Draw from the prior, with a prevalence of 0 in each free population."""
    truth = study.model.prior.draw(rng, count)
    if study.priors.may_be_free.any():
        log_infected, _ = IndicatorPrior.from_model(study.model).compute_log_probabilities(truth)
        truth[study.layout["prevalence"]] *= rng.random((len(log_infected), count)) < np.exp(log_infected)
    return truth


def compute_ranks(theta: Floats, truth: Floats) -> TruthRanks:
    lower, _, upper = compute_quantiles(theta, get_interval_levels(0.95)).T
    return TruthRanks(
        (thin_draws(theta, RANKED_DRAWS) < truth[:, None]).sum(axis=1), (lower <= truth) & (truth <= upper)
    )


def find_outside_bands(results: Sequence[TruthRanks]) -> Bools:
    """Return the mask of parameters whose ranks are outside the simultaneous confidence bands.

    The bands are on the empirical distribution function, and found by simulation (Säilynoja et al. 2022).
    """
    ranks = np.array([result.ranks for result in results])
    dataset_count, parameter_count = ranks.shape
    levels = np.arange(1, RANKED_DRAWS + 1) / (RANKED_DRAWS + 1)
    counts = np.arange(dataset_count + 1)[:, None]
    tails = np.minimum(binom.cdf(counts, dataset_count, levels), binom.sf(counts - 1, dataset_count, levels))

    def compute_min_tail(histograms: Ints) -> Floats:
        return np.asarray(tails[histograms.cumsum(axis=1)[:, :-1], np.arange(RANKED_DRAWS)].min(axis=1))

    equal = np.full(RANKED_DRAWS + 1, 1 / (RANKED_DRAWS + 1))
    uniform = compute_min_tail(
        make_rng(0, "rank bands").multinomial(dataset_count, equal, _BAND_SIMULATIONS * parameter_count)
    )
    observed = compute_min_tail(np.array([np.bincount(row, minlength=RANKED_DRAWS + 1) for row in ranks.T]))
    return np.asarray(observed < compute_quantiles(uniform, (1 - BAND_LEVEL) / parameter_count))


def compute_coverage(results: Sequence[TruthRanks]) -> float:
    return float(np.mean([result.covered for result in results]))
