"""The section on covariates: odds ratios, fitted curves, baseline values and the probability of disease by level."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from goldless.formatting import format_p_value
from goldless.presentation.estimates import count_ratio_decimals, format_effect_contrast, format_effect_target
from goldless.results.effects import EffectCurve, EffectEstimates
from goldless.results.summary import Summary
from goldless.web.plots.canvas import PRIMARY
from goldless.web.plots.effects import plot_level_probabilities, plot_numeric_effect
from goldless.web.plots.intervals import plot_intervals, plot_odds_ratios
from goldless.web.report.blocks import MAX_PLOT_ROWS, Block, Plot, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import make_percentage_cell, make_quantity_cell, stack_band, stack_intervals
from goldless.web.report.descriptions import format_label
from goldless.web.report.fit_context import FitContext
from goldless.web.report.parameter_titles import format_parameter_name

_MAX_CURVE_PLOTS = 24
_TABULATED_GRID_POINTS = 5


def build_effects_section(context: FitContext) -> Section:
    blocks = [
        *_build_odds_ratio_blocks(context, context.estimates.effects or ()),
        *_build_curve_blocks(context, context.estimates.curves or ()),
        *_build_baseline_tables(context),
        *_build_level_blocks(context),
    ]
    return Section("effects", "Covariates", mark_unreliable(blocks, "The effects", unless=context.is_usable))


def _describe_truncation(row_count: int) -> str:
    return f" Shown are the first {MAX_PLOT_ROWS} of the table's {row_count:,} rows." * (row_count > MAX_PLOT_ROWS)


def _build_odds_ratio_blocks(context: FitContext, effects: Sequence[EffectEstimates]) -> Iterator[Block]:
    if not effects:
        return
    rows: list[Row] = [
        [
            format_effect_target(effect),
            format_effect_contrast(effect),
            make_quantity_cell(effect.odds_ratio, count_ratio_decimals(effect.odds_ratio)),
            format_p_value(effect.probability_positive),
        ]
        for effect in effects
    ]
    note = (
        f"{context.estimate_note} An odds ratio above 1 means a higher prevalence or accuracy. Each is adjusted for "
        "any other covariate of the same quantity."
    )
    yield Table("Odds ratios", ("Effect on", "Covariate", "Odds ratio", "P(above 1)"), rows, note, 2)
    shown = effects[:MAX_PLOT_ROWS]
    labels = [f"{format_effect_target(effect)}; {format_effect_contrast(effect)}" for effect in shown]
    caption = f"{context.estimate_note} The dashed line is no effect.{_describe_truncation(len(effects))}"
    draw = partial(plot_odds_ratios, labels, stack_intervals(effect.coefficient for effect in shown))
    yield Plot("odds-ratios", "Odds ratios", caption, draw)


def _format_curve_target(context: FitContext, curve: EffectCurve) -> str:
    return curve.on.capitalize() + (f" of {context.test_labels[curve.test]}" if curve.test else "")


def _build_curve_blocks(context: FitContext, curves: Sequence[EffectCurve]) -> Iterator[Block]:
    note = f"{context.estimate_note} Any other covariate is at its reference value."
    if len(context.dataset.populations) > 1:
        note += " The populations are averaged by size."
    rows: list[Row] = []
    for number, curve in enumerate(curves, 1):
        target, band = _format_curve_target(context, curve), stack_band(curve.probability)
        labels, indices = [format_label(value, 4) for value in curve.values], np.arange(len(curve.values))
        if curve.covariate in context.dataset.covariate_levels:
            draw = partial(plot_level_probabilities, labels, band, curve.on.capitalize())
        else:
            grid = np.array(curve.values, dtype=np.float64)
            draw = partial(plot_numeric_effect, grid, band, curve.covariate, curve.on.capitalize())
            indices = np.linspace(0, len(indices) - 1, _TABULATED_GRID_POINTS).astype(int)
        if number <= _MAX_CURVE_PLOTS:
            yield Plot(f"effect-{number}", f"{target} by {curve.covariate}", note, draw, is_narrow=True)
        for index in indices.tolist():
            median, lower, upper = band[index].tolist()
            cell = make_percentage_cell(Summary(median, lower, upper, np.nan, np.nan))
            rows.append([*((target, curve.covariate) if index == 0 else ("", "")), labels[index], cell])
    if len(curves) > _MAX_CURVE_PLOTS:
        note += f" Only the first {_MAX_CURVE_PLOTS} effects are plotted."
    if rows:
        yield Table(
            "Fitted values, %", ("Quantity", "Covariate", "Value", "Estimate"), rows, note, 3, collapse_above=20
        )


def _build_baseline_tables(context: FitContext) -> Iterator[Table]:
    if not (baseline := context.estimates.baseline) or not context.estimates.effects:
        return
    rows: list[Row] = [
        [format_parameter_name(name, is_baseline=True), make_percentage_cell(summary)]
        for name, summary in baseline.items()
    ]
    note = (
        f"{context.estimate_note} These hold where each covariate is at its reference value, and the priors apply to "
        "them. They are not the reported estimates, which are means over the subjects."
    )
    yield Table("Baseline values, %", ("Parameter", "Estimate"), rows, note, collapse_above=20)


def _build_level_blocks(context: FitContext) -> Iterator[Block]:
    levels = [
        (covariate, label, level)
        for covariate, by_label in (context.estimates.by_covariate or {}).items()
        for label, level in by_label.items()
    ]
    if not levels:
        return
    title = "Probability of disease by covariate"
    note = f"The mean of the subjects' probabilities of disease, given their results. {context.estimate_note}"
    rows: list[Row] = [
        [covariate, label, f"{level.subjects:,}", make_percentage_cell(level.disease_probability)]
        for covariate, label, level in levels
    ]
    yield Table(f"{title}, %", ("Covariate", "Level", "Subjects", "Probability of disease"), rows, note, 2)
    shown = levels[:MAX_PLOT_ROWS]
    panels = {"Probability of disease": [stack_intervals(level.disease_probability for _, _, level in shown)]}
    labels = [f"{covariate}: {label}" for covariate, label, _ in shown]
    draw = partial(plot_intervals, labels, panels, [("Mean over the subjects", PRIMARY)])
    yield Plot("by-covariate", title, note + _describe_truncation(len(levels)), draw)
