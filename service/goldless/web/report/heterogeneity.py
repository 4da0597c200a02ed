"""The section on accuracy by population: forest plots, heterogeneity, predictions and summary ROC plots."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from goldless.models.model import ACCURACIES
from goldless.results.effects import PopulationAccuracy
from goldless.results.estimates import AccuracyEstimates, TestEstimates
from goldless.web.plots.canvas import FLAGGED, PRIMARY, SECONDARY
from goldless.web.plots.intervals import plot_intervals, plot_ranked_intervals
from goldless.web.plots.roc import plot_summary_roc
from goldless.web.report.blocks import MAX_PLOT_ROWS, Block, Plot, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import make_percentage_cell, make_quantity_cell, stack_intervals
from goldless.web.report.effect_descriptions import describe_reported_accuracies
from goldless.web.report.fit_context import FitContext

_PREDICTED_LABEL = "New population"
_OVERALL_LABEL = "Overall"

type _Accuracies = PopulationAccuracy | AccuracyEstimates | TestEstimates


def build_heterogeneity_section(context: FitContext) -> Section:
    blocks: list[Block] = []
    for number, (name, test) in enumerate(context.estimates.tests.items(), 1):
        if test.by_population:
            blocks += _build_test_blocks(context, number, name, test.by_population)
    blocks += _build_heterogeneity_tables(context)
    blocks = mark_unreliable(blocks, "The accuracies by population", unless=context.is_usable)
    return Section("populations", "Accuracy by population", blocks)


def _build_test_blocks(
    context: FitContext, number: int, name: str, by_population: Mapping[str, PopulationAccuracy]
) -> Iterator[Block]:
    test, label = context.estimates.tests[name], context.test_labels[name]
    effects = [effect for effect in context.result.effects or () if effect.test == name]
    summaries: dict[str, _Accuracies] = {_OVERALL_LABEL: test}
    notes = [context.estimate_note, *describe_reported_accuracies(effects)]
    if test.predicted:
        summaries[_PREDICTED_LABEL] = test.predicted
        notes.append("The prediction for a new population includes the variation between populations.")
    varying = [key for key in ACCURACIES if any(effect.by and effect.on == key for effect in effects)]
    notes += [f"The model has no effect of population on the {key}." for key in ACCURACIES if key not in varying]
    note = " ".join(notes)

    entries: list[tuple[str, str, _Accuracies]] = [(key, "", each) for key, each in summaries.items()]
    entries += [(key, f"{each.subjects:,}", each) for key, each in by_population.items()]
    rows: list[Row] = [
        [key, subjects, make_percentage_cell(each.sensitivity), make_percentage_cell(each.specificity)]
        for key, subjects, each in entries
    ]
    yield Table(f"{label} by population, %", ("Population", "Tested", "Sensitivity", "Specificity"), rows, note)

    intervals = {
        key: stack_intervals(getattr(each, key) for each in (*by_population.values(), *summaries.values()))
        for key in ACCURACIES
    }
    population_count = len(by_population)
    if population_count <= MAX_PLOT_ROWS:
        legend = [("Each population", PRIMARY), *zip(summaries, (FLAGGED, SECONDARY), strict=False)]
        row_series = np.maximum(np.arange(len(entries)) - population_count + 1, 0)[:, None]
        panels = {
            key.capitalize(): [np.where(row_series == index, values, np.nan) for index in range(len(legend))]
            for key, values in intervals.items()
        }
        draw = partial(plot_intervals, [*by_population, *summaries], panels, legend, share_rows=False)
        yield Plot(f"forest-{number}", f"Forest plot of {label}", note, draw)
    else:
        for key in varying:
            draw = partial(plot_ranked_intervals, intervals[key][:population_count], label, key.capitalize())
            yield Plot(f"ranked-{key}-{number}", f"{key.capitalize()} of {label}", context.estimate_note, draw)
    if test.summary_roc:
        percent = f"{100 * context.result.level:g}%"
        caption = (
            f"The shaded region holds the central values with a probability of {percent}, and the dashed one those of "
            "a new population. The curve is the regression of logit sensitivity on logit specificity. Each "
            "population's marker is the model's estimate, which is shrunk towards the centre."
        )
        points = np.array([intervals[key][: population_count + 1, 0] for key in ACCURACIES])
        draw = partial(plot_summary_roc, test.summary_roc, points[:, :-1], points[:, -1])
        yield Plot(f"summary-roc-{number}", f"Summary ROC plot of {label}", caption, draw, is_narrow=True)


def _build_heterogeneity_tables(context: FitContext) -> Iterator[Table]:
    rows: list[Row] = [
        [name, *map(make_quantity_cell, (each.sensitivity_sd, each.specificity_sd, each.correlation))]
        for name, test in context.estimates.tests.items()
        if (each := test.heterogeneity)
    ]
    note = f"On the logit scale, where an SD of 0 means no variation between populations. {context.estimate_note}"
    if rows:
        yield Table("Heterogeneity", ("Test", "SD of sensitivity", "SD of specificity", "Correlation"), rows, note)
