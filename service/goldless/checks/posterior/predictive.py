"""Posterior predictive checks (Gelman, Meng and Stern 1996), with replicates that follow the study's design."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from goldless.arrays import Floats, Ints
from goldless.checks.counts import sum_by_group
from goldless.checks.parameter_roles import find_free_likelihood_rows
from goldless.checks.posterior.centre import compute_centre
from goldless.checks.posterior.imputation import impute_censored_results
from goldless.checks.posterior.pairs import PairTerms, check_pairs, compute_absorbed_variance
from goldless.checks.posterior.table_pooling import TablePooling
from goldless.data.design import Design, Outcomes
from goldless.data.subjects import Subjects
from goldless.draws.quantiles import thin_draws
from goldless.models.likelihood import RowModel, compute_row_probabilities
from goldless.models.simulate import simulate_results
from goldless.results.fit import PairCheck
from goldless.study import Study

SIGNIFICANCE_LEVEL = 0.05

_MAX_REPLICATES = 1500
_MIN_REPLICATES = 30
_MAX_ELEMENTS = 200_000
_CHUNK_ELEMENTS = 1_000_000
_MAX_ABSORPTION_DRAWS = 500
# With fewer replicates the p-value comes from their mean and variance. There are then enough cells for G² to be normal.
_MIN_EMPIRICAL_REPLICATES = 200
_MAX_SIMULATED_SUBJECTS = 10_000
# Tables that differ only in the order of their cells must tie despite rounding.
_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class PredictiveCheck:
    p_value: float
    """The probability of a G² at least as large as the one observed."""
    g_squared_excess: float
    """The observed G² minus the mean G² of the replicates."""
    pairs: tuple[PairCheck, ...]
    subject_count: int
    """The number of subjects checked: a random sample if they are many and the outcomes cannot be enumerated."""

    @property
    def failed_pairs(self) -> list[PairCheck]:
        """In ascending order of p-value."""
        return sorted((pair for pair in self.pairs if pair.fails), key=lambda pair: pair.p_value)

    @property
    def fails(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL or bool(self.failed_pairs)


def run_predictive_check(study: Study, theta: Floats, rng: np.random.Generator) -> PredictiveCheck:
    centre = compute_centre(study, theta)
    dataset, design = impute_censored_results(study.model, study.dataset, centre, rng), study.design
    stages, covariates = design.stages, tuple(study.subjects.covariates)
    if dataset is not study.dataset:
        design = Design.from_stages(dataset, stages, covariates)
    if design.possible is None and dataset.subject_count > _MAX_SIMULATED_SUBJECTS:
        dataset = dataset.with_counts(rng.binomial(dataset.counts, _MAX_SIMULATED_SUBJECTS / dataset.subject_count))
        design = Design.from_stages(dataset, stages, covariates)
    replicator = _Replicator(
        study, design, dataset.subjects.take(design.strata.cell), TablePooling.from_design(dataset, design), centre, rng
    )
    if design.possible is None:
        differences, pairs = replicator.simulate(thin_draws(theta, _MIN_REPLICATES))
    else:
        draw_count = np.clip(_MAX_ELEMENTS / len(design.possible.counts), _MIN_REPLICATES, _MAX_REPLICATES)
        differences, pairs = replicator.enumerate(design.possible, thin_draws(theta, draw_count))
    p_value = _compute_p_value(differences, len(differences) < min(_MIN_EMPIRICAL_REPLICATES, theta.shape[1]))
    return PredictiveCheck(p_value, -float(differences.mean()), pairs, dataset.subject_count)


@dataclass(frozen=True, eq=False)
class _Replicator:
    """Each method returns every replicate's G² minus the observed one, and the pair checks."""

    study: Study
    design: Design
    subjects: Subjects
    """Those of the design's strata."""
    pooling: TablePooling | None
    centre: Floats
    rng: np.random.Generator

    def _compute_probabilities(self, outcomes: Outcomes, theta: Floats) -> Floats:
        return compute_row_probabilities(
            self.study.model, self.subjects.take(outcomes.stratum), outcomes.patterns, theta
        )

    def _make_pair_terms(self, outcomes: Outcomes) -> PairTerms:
        return PairTerms(self.study, self.centre, self.subjects, self.design.strata, outcomes)

    def enumerate(self, outcomes: Outcomes, theta: Floats) -> tuple[Floats, tuple[PairCheck, ...]]:
        """Draw multinomials over all `outcomes`."""
        draw_count, terms = theta.shape[1], self._make_pair_terms(outcomes)
        rows = RowModel(self.study.model, self.subjects.take(outcomes.stratum), outcomes.patterns)
        pools = self.pooling.find_pools(outcomes) if self.pooling else None
        is_absorbed = _has_residual_degrees_of_freedom(self.study)
        differences, statistics, mean_expected = [], [], np.zeros(len(outcomes.counts))
        for draws in np.array_split(theta, -(-draw_count * len(outcomes.counts) // _CHUNK_ELEMENTS), axis=1):
            expected, replicated = self._draw_multinomials(outcomes, rows.compute_probabilities(draws))
            mean_expected += expected.sum(axis=1) / draw_count
            if is_absorbed:
                statistics.append(terms.compute_statistics(thin_draws(expected, _MAX_ABSORPTION_DRAWS)))
            tables = [replicated, outcomes.counts[:, None].astype(np.float64), expected]
            if pools is not None:
                tables = [sum_by_group(pools, table, int(pools.max()) + 1) for table in tables]
            log_expected = np.log(tables[2])
            differences.append(
                _compute_g_squared(tables[0], log_expected) - _compute_g_squared(tables[1], log_expected)
            )

        observed = terms.compute_sums(outcomes.counts)
        # The data count as one replicate, so that no observed outcome is treated as impossible.
        average = (terms.compute_sums(mean_expected) + observed / draw_count) / (1 + 1 / draw_count)
        absorbed = compute_absorbed_variance(np.concatenate(statistics, axis=1)) if is_absorbed else 0.0
        return np.concatenate(differences), check_pairs(
            self.study, self.centre, observed, average, absorbed, draw_count
        )

    def _draw_multinomials(self, outcomes: Outcomes, probability: Floats) -> tuple[Floats, Floats]:
        """Return the expected and the replicated counts, (outcomes, draws). Overwrites `probability`."""
        sizes, draw_count = self.design.strata.size, probability.shape[1]
        replicated = np.empty(probability.shape)
        outcome_counts = np.bincount(outcomes.stratum)
        for outcome_count in np.unique(outcome_counts):
            rows = outcome_counts[outcomes.stratum] == outcome_count
            conditional = probability[rows].reshape(-1, outcome_count, draw_count)
            conditional /= conditional.sum(axis=1, keepdims=True)
            counts = self.rng.multinomial(sizes[outcome_counts == outcome_count, None], conditional.swapaxes(1, 2))
            probability[rows] = conditional.reshape(-1, draw_count)
            replicated[rows] = counts.swapaxes(1, 2).reshape(-1, draw_count)
        return probability * sizes[outcomes.stratum, None], replicated

    def simulate(self, theta: Floats) -> tuple[Floats, tuple[PairCheck, ...]]:
        """Take one draw at a time, and generate only the outcomes that occur."""
        model, strata, data = self.study.model, self.design.strata, self.design.observed
        log_scale = np.log(strata.size[:, None] / compute_row_probabilities(model, self.subjects, strata.given, theta))

        def compute_discrepancy(outcomes: Outcomes, draws: slice) -> Floats:
            log_probability = np.log(self._compute_probabilities(outcomes, theta[:, draws]))
            return _compute_g_squared(outcomes.counts[:, None], log_probability + log_scale[outcomes.stratum, draws])

        replicates = [
            Outcomes(*simulate_results(model, point, self.subjects, strata.given, strata.run, strata.size, self.rng))
            for point in theta.T
        ]
        if (differences := self._compare_pooled_tables(replicates)) is None:
            differences = np.concatenate(
                [compute_discrepancy(each, slice(draw, draw + 1)) for draw, each in enumerate(replicates)]
            )
            differences -= compute_discrepancy(data, slice(None))
        total = observed = self._make_pair_terms(data).compute_sums(data.counts)
        for replicate in replicates:
            total += self._make_pair_terms(replicate).compute_sums(replicate.counts)
        return differences, check_pairs(
            self.study, self.centre, observed, total / (len(replicates) + 1), 0.0, len(replicates)
        )

    def _compare_pooled_tables(self, replicates: list[Outcomes]) -> Floats | None:
        """Take each table's G² against the mean of them all. Return None if pooling leaves the tables sparse."""
        if not self.pooling:
            return None
        parts = [self.design.observed, *replicates]
        outcomes = Outcomes(
            *map(np.concatenate, zip(*((each.stratum, each.patterns, each.counts) for each in parts), strict=True))
        )
        pools = self.pooling.find_pools(outcomes)
        if pools.max() > self.pooling.dataset.subject_count:
            return None
        tables = np.zeros((pools.max() + 1, len(parts)))
        np.add.at(
            tables, (pools, np.repeat(np.arange(len(parts)), [len(each.counts) for each in parts])), outcomes.counts
        )
        statistics = _compute_g_squared(tables, np.log(tables.mean(axis=1, keepdims=True)))
        return np.asarray(statistics[1:] - statistics[0])


def _has_residual_degrees_of_freedom(study: Study) -> bool:
    """Without any, the residuals show only the influence of the priors, and their variance is not corrected."""
    parameter_count = find_free_likelihood_rows(study.independent if study.is_averaged else study).sum()
    return bool(len(study.dataset.tests) > 2 and study.design.count_degrees_of_freedom(study.dataset) > parameter_count)


def _compute_g_squared(counts: Floats | Ints, log_expected: Floats) -> Floats:
    return np.asarray(2 * (counts * (np.log(np.maximum(counts, 1)) - log_expected)).sum(axis=0))


def _compute_p_value(differences: Floats, use_t_distribution: bool) -> float:
    """`differences` holds each replicate's G² minus the observed one."""
    count = len(differences)
    if use_t_distribution and differences.std() > 0:
        return float(stdtr(count - 1, differences.mean() / (differences.std(ddof=1) * np.sqrt(1 + 1 / count))))
    return float(np.mean(differences > -_TIE_TOLERANCE))
