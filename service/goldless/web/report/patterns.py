"""A fit's plots by response pattern."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.draws.quantiles import compute_quantiles, get_interval_levels, thin_draws
from goldless.formatting import format_count, format_interval_name, format_p_clause
from goldless.models.likelihood import PatternModel
from goldless.results.fit import ModelFit, PatternCheck
from goldless.summaries.statistics import summarize
from goldless.web.plots.canvas import Canvas
from goldless.web.plots.patterns import (
    PatternLabels,
    plot_disease_probabilities,
    plot_observed_predicted,
    plot_predictive_histogram,
)
from goldless.web.report.blocks import Paragraph, Plot
from goldless.web.report.cells import stack_intervals
from goldless.web.report.choices import RESULT_CODES, ChoiceError, find_choice_index
from goldless.web.report.descriptions import describe_pattern, format_pattern
from goldless.web.report.fit_context import FitContext
from goldless.web.report.replicates import count_observed, find_replication_obstacle, find_strata, replicate_counts

_MAX_ROWS = 32
_MAX_DRAWS = 2000
# The number of binomial draws for one row of a plot, and for the histogram.
_ROW_BUDGET, _HISTOGRAM_BUDGET = 4000, 400_000


def encode_pattern(check: PatternCheck) -> Patterns:
    return np.array([MISSING if result is None else result for result in check.results.values()], dtype=np.int8)


def list_pattern_checks(fit: ModelFit) -> list[PatternCheck]:
    """Return the result's patterns, except incomplete ones that were not observed; none if its list is truncated."""
    checks = () if fit.patterns_omitted else fit.patterns
    return [check for check in checks if check.observed or None not in check.results.values()]


@dataclass(frozen=True, eq=False)
class _PlotRows:
    patterns: Patterns
    populations: list[int | None]
    """None where the populations are combined."""
    observed: Ints
    checks: list[PatternCheck]
    """The same rows in the result; empty if it does not have them."""
    scope_note: str

    def make_labels(self, dataset: Dataset, order: Ints | None = None) -> PatternLabels:
        rows = np.arange(len(self.patterns)) if order is None else order
        names = [dataset.populations[k] for row in rows if (k := self.populations[row]) is not None]
        return PatternLabels(dataset.tests, self.patterns[rows], names if len(dataset.populations) > 1 else ())


def _interleave_by_positive_count(patterns: Patterns, counts: Ints) -> Ints:
    """Return an order that starts with the most frequent pattern for each number of positives, then the second."""
    positive_counts = (patterns == 1).sum(axis=1)
    grouped = np.lexsort([-counts, positive_counts])
    rank = np.arange(len(grouped)) - np.searchsorted(positive_counts[grouped], positive_counts[grouped])
    return np.asarray(grouped[np.lexsort([-counts[grouped], rank])])


def _select_rows(context: FitContext, *, stratified: bool) -> _PlotRows:
    """Select each population's patterns or, above _MAX_ROWS, a subset of those of the combined populations."""
    dataset, checks = context.dataset, list_pattern_checks(context.result.fit)
    if 0 < len(checks) <= _MAX_ROWS:
        populations = [
            None if each.population is None else dataset.populations.index(each.population) for each in checks
        ]
        observed = np.array([check.observed for check in checks])
        return _PlotRows(np.array([encode_pattern(check) for check in checks]), populations, observed, checks, "")
    counts, note = dataset.pattern_counts, " The populations are combined." if len(dataset.populations) > 1 else ""
    rows = np.arange(len(counts))[::-1]
    if len(rows) > _MAX_ROWS and stratified:
        rows = _interleave_by_positive_count(dataset.patterns, counts)[:_MAX_ROWS]
        note += f" Shown are {_MAX_ROWS} of {len(counts):,} patterns: the most frequent with each number of positives."
    elif len(rows) > _MAX_ROWS:
        rows = np.argsort(-counts, kind="stable")[:_MAX_ROWS]
        note += (
            f" Shown are the {_MAX_ROWS} most frequent of {len(counts):,} patterns. Because of this selection, small "
            "counts tend to exceed their predictions even if the model fits."
        )
    return _PlotRows(dataset.patterns[rows], [None] * len(rows), counts[rows], [], note)


def build_pattern_check_blocks(context: FitContext) -> Iterator[Plot | Paragraph]:
    if obstacle := find_replication_obstacle(context.study):
        for choice in ("pattern", "population"):
            if getattr(context.choices, choice) is not None:
                raise ChoiceError(
                    choice, f"This report has no predictive histogram, because {obstacle}: omit `{choice}`."
                )
        yield Paragraph(f"The plots of predicted counts by pattern are omitted, because {obstacle}.")
    else:
        yield from _build_observed_predicted_plots(context)
        yield from _build_histogram_plots(context)


def _build_observed_predicted_plots(context: FitContext) -> Iterator[Plot]:
    if (theta := context.theta) is None:
        return
    name, rows, level = "observed-predicted", _select_rows(context, stratified=False), context.result.level

    def draw() -> Canvas:
        rng, predicted = context.make_rng(name), np.full((len(rows.patterns), 3), np.nan)
        for interval, pattern, population in zip(predicted, rows.patterns, rows.populations, strict=True):
            if len(strata := find_strata(context.study, pattern, population)):
                counts = replicate_counts(context.study, theta, pattern, strata, rng, _ROW_BUDGET)
                lower, _, upper = compute_quantiles(counts.astype(np.float64), get_interval_levels(level)).round()
                interval[:] = counts.mean(), lower, upper
        interval_name = format_interval_name(level, "predictive")
        return plot_observed_predicted(rows.make_labels(context.dataset), rows.observed, predicted, interval_name)

    caption = (
        "If the model fits, nearly every observed count lies within its bar. An excess of subjects on whom all tests "
        f"agree suggests dependence between tests.{rows.scope_note}"
    )
    yield Plot(name, "Observed against predicted counts", caption, draw)


def _resolve_pattern(context: FitContext, population: int | None) -> Patterns:
    """Default to all positive, which is most sensitive to dependence, or else to the most frequent pattern."""
    dataset, text = context.dataset, context.choices.pattern
    if text is None:
        if count_observed(dataset, all_positive := np.ones(len(dataset.tests), dtype=np.int8), population):
            return all_positive
        counts = dataset.counts * (True if population is None else dataset.cell_population == population)
        return np.asarray(dataset.patterns[np.bincount(dataset.cell_pattern, counts).argmax()])
    if len(text) != len(dataset.tests) or not set(text) <= RESULT_CODES.keys():
        length = format_count(len(dataset.tests), "character")
        raise ChoiceError("pattern", f"Give {length}, one for each test in order: 1, 0, or . for missing.")
    return np.array([RESULT_CODES[character] for character in text], dtype=np.int8)


def _build_histogram_plots(context: FitContext) -> Iterator[Plot]:
    name, dataset, population_name = "predictive-histogram", context.dataset, context.choices.population
    population, scope = None, " in the combined populations" if len(dataset.populations) > 1 else ""
    if population_name is not None:
        population = find_choice_index("population", population_name, dataset.populations)
        scope = f" in {population_name}"
    pattern = _resolve_pattern(context, population)
    strata = find_strata(context.study, pattern, population)
    if not len(strata) and context.choices.pattern is not None:
        message = f"The study's design cannot produce {context.choices.pattern}. Choose a pattern in the data."
        raise ChoiceError("pattern", message)
    if (theta := context.theta) is None or not len(strata):
        return
    observed = count_observed(dataset, pattern, population)
    counts = replicate_counts(context.study, theta, pattern, strata, context.make_rng(name), _HISTOGRAM_BUDGET)
    p_value = _get_p_value(context, pattern, strata, counts >= observed)
    caption = (
        f"The study was simulated {len(counts):,} times from the fitted model. The dark bars are the simulations with "
        f"at least the {observed:,} observed: {format_p_clause(p_value)}. "
        "A value near 0 or 1 means that the model predicts this pattern poorly."
    )
    draw = partial(plot_predictive_histogram, counts, observed, describe_pattern(dataset.tests, pattern) + scope)
    yield Plot(name, f"Predicted count of the pattern {format_pattern(pattern)}", caption, draw)


def _get_p_value(context: FitContext, pattern: Patterns, strata: Ints, exceedances: Bools) -> float:
    """Prefer the result's own p-value, which has less Monte Carlo error than the replicates."""
    dataset = context.dataset
    if len(strata) == 1:
        population = dataset.populations[context.study.design.strata.population[strata.item()]]
        for check in context.result.fit.patterns:
            if check.population == population and (encode_pattern(check) == pattern).all():
                return check.p_value
    return float(exceedances.mean())


def _compute_overall_disease_probabilities(context: FitContext, theta: Floats, patterns: Patterns) -> Floats:
    dataset, model, theta = context.dataset, context.study.model, thin_draws(theta, _MAX_DRAWS)
    prevalence = dataset.population_sizes / dataset.subject_count @ model.get_prevalence(theta)
    diseased, healthy = PatternModel(model, patterns).compute_class_probabilities(theta)
    with np.errstate(invalid="ignore"):
        probabilities = prevalence * diseased / (prevalence * diseased + (1 - prevalence) * healthy)
    return stack_intervals(summarize(probabilities, context.result.level))


def build_disease_probability_plots(context: FitContext) -> Iterator[Plot | Paragraph]:
    rows, theta = _select_rows(context, stratified=True), context.theta
    if not (rows.checks or context.study.model.is_plain):
        yield Paragraph(
            "The probability of disease by pattern is omitted, because this model distinguishes too many combinations "
            "of results, population and covariates. Request predictions for given subjects instead."
        )
        return
    # An unusable result has no disease probabilities.
    if rows.checks and context.is_usable:
        probabilities, scope = stack_intervals(each.disease_probability for each in rows.checks), "that population's"
    elif theta is not None and not rows.checks:
        probabilities, scope = _compute_overall_disease_probabilities(context, theta, rows.patterns), "the overall"
    else:
        return
    if len(context.dataset.populations) == 1:
        scope = "the estimated"
    order = np.lexsort([-probabilities[:, 0], np.array([k or 0 for k in rows.populations])])
    caption = (
        f"The probability that a subject with these results has the condition, at {scope} prevalence: median and "
        f"{context.interval_name}.{rows.scope_note}"
    )
    if context.study.subjects.covariates:
        caption += " It is averaged over the covariates of this study's subjects, so an individual's may differ."
    labels = rows.make_labels(context.dataset, order)
    draw = partial(plot_disease_probabilities, labels, probabilities[order], "Probability of disease")
    yield Plot("disease-probability", "Probability of disease by pattern of results", caption, draw)
