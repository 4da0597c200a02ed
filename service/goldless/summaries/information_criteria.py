"""DIC (Spiegelhalter et al. 2002), AIC (Akaike 1974), WAIC (Watanabe 2010) and PSIS-LOO (Vehtari et al. 2017).

WAIC and PSIS-LOO leave out one subject, so each cell is weighted by its count.
"""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Bools, Floats, Ints
from goldless.draws.quantiles import thin_draws
from goldless.models.likelihood import compute_row_probabilities
from goldless.results.fit import InformationCriteria
from goldless.study import Study
from goldless.summaries.psis import compute_loo, get_pareto_k_threshold

_MAX_DRAWS = 2000
_MIN_DRAWS = 100
# Limits on cells times draws.
_TARGET_ELEMENTS = 3_000_000
# Covariates and graded tests give a cell few subjects, each of little influence, and no probability is shared.
_TARGET_ELEMENTS_BY_SUBJECT = 800_000
_REFINEMENT_ELEMENTS = 12_000_000
_CHUNK_ELEMENTS = 200_000
# The limit on parameters times draws in the posterior means.
_MAX_COPIED_VALUES = 10_000_000
# The posterior means of overlapping covariances can give an observed pattern probability 0, where DIC is undefined.
_MIN_PROBABILITY = 1e-250


@dataclass(frozen=True, eq=False)
class PredictiveScores:
    """Each array has one entry for each cell, and refers to one subject in that cell."""

    elpd: Floats
    """The leave-one-out log predictive density."""
    pareto_k: Floats
    pareto_k_threshold: Floats
    """For the number of draws that the cell was evaluated with."""
    log_predictive_density: Floats
    log_likelihood_mean: Floats
    log_likelihood_variance: Floats
    log_likelihood_min: Floats

    @property
    def is_unreliable(self) -> Bools:
        return np.asarray(self.pareto_k > self.pareto_k_threshold)

    @property
    def elpd_bounds(self) -> tuple[Floats, Floats]:
        """A pessimistic and an optimistic value for each unreliable `elpd`, and the estimate itself elsewhere.

        Leaving a subject out cannot raise its predictive density, which gives the upper value. The lower value is that
        of the draw that fits the subject worst, and is the limit of any weighting of these draws.
        """
        return (
            np.where(self.is_unreliable, self.log_likelihood_min, self.elpd),
            np.where(self.is_unreliable, self.log_predictive_density, self.elpd),
        )


def select_likelihood_draws(study: Study, theta: Floats) -> Floats:
    """Thin the draws to a number at which evaluating the likelihood of every cell is affordable."""
    target = _TARGET_ELEMENTS if study.model.is_plain else _TARGET_ELEMENTS_BY_SUBJECT
    return thin_draws(theta, np.clip(target / len(study.dataset.counts), _MIN_DRAWS, _MAX_DRAWS))


def compute_predictive_scores(study: Study, theta: Floats) -> PredictiveScores:
    """Score every cell. Cells whose Pareto k is too high are scored again with more of the draws."""
    thinned = select_likelihood_draws(study, theta)
    scores = _score_cells(study, thinned, np.arange(len(study.dataset.counts)))
    cells = np.flatnonzero(PredictiveScores(*scores).is_unreliable)
    if len(cells) and (draw_count := min(_REFINEMENT_ELEMENTS // len(cells), theta.shape[1])) > thinned.shape[1]:
        scores[:, cells] = _score_cells(study, thin_draws(theta, draw_count), cells)
    return PredictiveScores(*scores)


def _score_cells(study: Study, theta: Floats, cells: Ints) -> Floats:
    """Return (fields of `PredictiveScores`, cells)."""
    dataset, draw_count = study.dataset, theta.shape[1]
    # Cells with the same pattern are adjacent, so that a chunk computes the pattern's probability once.
    order = np.argsort(dataset.cell_pattern[cells], kind="stable")
    chunk_size = max(_CHUNK_ELEMENTS // max(draw_count, _MIN_DRAWS), 1)
    chunks = []
    for start in range(0, len(order), chunk_size):
        chunk = cells[order[start : start + chunk_size]]
        patterns = dataset.patterns[dataset.cell_pattern[chunk]]
        probability = np.sort(compute_row_probabilities(study.model, study.subjects.take(chunk), patterns, theta))
        log_likelihood = np.log(probability)
        chunks.append(
            [
                *compute_loo(probability),
                np.full(len(chunk), get_pareto_k_threshold(draw_count)),
                np.log(probability.mean(axis=1)),
                log_likelihood.mean(axis=1),
                log_likelihood.var(axis=1, ddof=1),
                log_likelihood[:, 0],
            ]
        )
    return np.concatenate(chunks, axis=1)[:, np.argsort(order)]


def compute_information_criteria(
    study: Study, theta: Floats, scores: PredictiveScores, max_log_likelihood: float, parameter_count: int
) -> InformationCriteria:
    """The deviance, DIC and AIC include the multinomial constant. WAIC and LOO are sums over subjects, and do not."""
    dataset = study.dataset
    # The constant ignores covariates, so that models with different effects have the same one.
    counts, constant = dataset.counts, dataset.design.log_constant
    centre = study.model.compute_centre(thin_draws(theta, _MAX_COPIED_VALUES / len(theta)))
    at_centre = study.likelihood.compute_cell_probabilities(centre)[:, 0]
    deviance = -2 * (constant + float(counts @ scores.log_likelihood_mean))
    is_possible = at_centre.min() > _MIN_PROBABILITY
    deviance_at_centre = -2 * (constant + float(counts @ np.log(at_centre))) if is_possible else np.nan
    log_predictive_density = float(counts @ scores.log_predictive_density)
    p_waic, elpd = float(counts @ scores.log_likelihood_variance), float(counts @ scores.elpd)
    return InformationCriteria(
        deviance=deviance,
        dic=2 * deviance - deviance_at_centre,
        p_dic=deviance - deviance_at_centre,
        aic=2 * (parameter_count - constant - max_log_likelihood),
        max_log_likelihood=constant + max_log_likelihood,
        waic=-2 * (log_predictive_density - p_waic),
        p_waic=p_waic,
        elpd_loo=elpd,
        elpd_loo_se=float(np.sqrt(counts @ (scores.elpd - elpd / dataset.subject_count) ** 2)),
        p_loo=log_predictive_density - elpd,
        max_pareto_k=float(np.fmax.reduce(scores.pareto_k)),
    )
