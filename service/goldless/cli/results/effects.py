"""The tables of a fit's effects, freedom from disease, and cut-offs."""

from collections.abc import Iterator

from goldless.cli.results.tables import Renderables, build_table, format_proportion_cell, join_parts
from goldless.formatting import format_draw_fraction
from goldless.presentation.estimates import (
    count_ratio_decimals,
    format_effect_contrast,
    format_effect_target,
    format_quantity_parts,
    label_tests,
)
from goldless.results.estimates import Estimates, Summary, TestEstimates


def render_additions(estimates: Estimates) -> Renderables:
    tables = (
        (("Effect on", "Covariate", "Odds ratio"), _list_odds_ratios(estimates), 2),
        (("Test", "Population", "Sensitivity", "Specificity"), _list_population_accuracies(estimates), 2),
        (("Test", "Between populations (logit scale)", "Estimate"), _list_heterogeneity(estimates), 2),
        (("Population", "Probability of freedom from disease"), _list_freedom(estimates), 1),
        (("Covariate", "Level", "Subjects", "Probability of disease"), _list_covariate_levels(estimates), 2),
    )
    for headings, row_iterator, label_count in tables:
        if rows := list(row_iterator):
            yield build_table(headings, rows, label_count)
    if estimates.herd_prevalence:
        yield f"Share of populations that are infected: {format_proportion_cell(estimates.herd_prevalence)}"
    for name, test in estimates.tests.items():
        if test.cutoffs:
            criterion = test.best_cutoff.criterion if test.best_cutoff else "requirement"
            yield build_table(
                (f"Cut-off of {name}", "Sensitivity", "Specificity", "LR+", "LR-", f"P(best by\n{criterion})"),
                _list_cutoffs(test),
            )
    if estimates.omitted:
        yield "\n".join(f"Omitted, {key}: {reason}" for key, reason in estimates.omitted.items())


def _format_quantity(summary: Summary | None, decimals: int = 2) -> str:
    return join_parts(*format_quantity_parts(summary, decimals))


def _list_odds_ratios(estimates: Estimates) -> Iterator[tuple[str, ...]]:
    for effect in estimates.effects or ():
        ratio = _format_quantity(effect.odds_ratio, count_ratio_decimals(effect.odds_ratio))
        yield format_effect_target(effect), format_effect_contrast(effect), ratio


def _list_population_accuracies(estimates: Estimates) -> Iterator[tuple[str, ...]]:
    for label, test in zip(label_tests(estimates).values(), estimates.tests.values(), strict=True):
        entries = (("(a new population)", test.predicted), *(test.by_population or {}).items())
        for population, entry in entries:
            if entry:
                yield label, population, *map(format_proportion_cell, (entry.sensitivity, entry.specificity))


def _list_heterogeneity(estimates: Estimates) -> Iterator[tuple[str, ...]]:
    for name, test in estimates.tests.items():
        if spread := test.heterogeneity:
            quantities = {
                "SD of sensitivity": spread.sensitivity_sd,
                "SD of specificity": spread.specificity_sd,
                "Correlation": spread.correlation,
            }
            yield from ((name, label, _format_quantity(summary)) for label, summary in quantities.items() if summary)


def _list_freedom(estimates: Estimates) -> Iterator[tuple[str, ...]]:
    for population, probability in (estimates.freedom or {}).items():
        yield population, format_draw_fraction(probability, 3)


def _list_covariate_levels(estimates: Estimates) -> Iterator[tuple[str, ...]]:
    for covariate, levels in (estimates.by_covariate or {}).items():
        for level, entry in levels.items():
            yield covariate, level, f"{entry.subjects:,}", format_proportion_cell(entry.disease_probability)


def _list_cutoffs(test: TestEstimates) -> Iterator[tuple[str, ...]]:
    best = test.best_cutoff
    for entry in test.cutoffs or ():
        marks = ["requested"] * entry.requested
        if best and best.cutoff == entry.cutoff:
            marks.append("best")
        yield (
            f"{entry.label} ({', '.join(marks)})" if marks else entry.label,
            *map(format_proportion_cell, (entry.sensitivity, entry.specificity)),
            # The likelihood ratios' intervals would make the table wider than a terminal.
            format_quantity_parts(entry.lr_positive, 1)[0],
            format_quantity_parts(entry.lr_negative)[0],
            format_draw_fraction(entry.probability_best, 2),
        )
