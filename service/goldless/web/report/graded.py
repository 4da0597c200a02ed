"""The section on ordinal and continuous tests: ROC curves, histograms, cut-offs and differences in AUC."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from goldless.formatting import format_draw_fraction, format_p_value
from goldless.presentation.estimates import format_proportion_parts, format_quantity_parts
from goldless.results.estimates import TestEstimates
from goldless.results.roc import CutoffEstimates
from goldless.web.plots.canvas import SERIES_STYLES
from goldless.web.plots.roc import RocSeries, plot_class_histogram, plot_roc_curves
from goldless.web.report.blocks import Block, Cell, DefinitionList, Plot, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import make_percentage_cell, make_quantity_cell, make_ratio_cell, stack_band
from goldless.web.report.fit_context import FitContext
from goldless.web.report.scale_descriptions import describe_criterion, get_criterion


def build_graded_section(context: FitContext) -> Section:
    blocks = mark_unreliable(_build_blocks(context), "The ROC curves and cut-offs", unless=context.is_usable)
    return Section("cutoffs", "ROC curves and cut-offs", blocks)


def _build_blocks(context: FitContext) -> Iterator[Block]:
    tests = context.estimates.tests
    curves = {name: series for name, test in tests.items() if (series := _make_roc_series(name, test))}
    if not curves:
        return
    if len(curves) > 1:
        caption = "Each test's median curve. The markers are its cut-offs."
        if len(curves) > len(SERIES_STYLES):
            caption += f" Shown are the first {len(SERIES_STYLES)} of {len(curves)} tests."
        draw = partial(plot_roc_curves, list(curves.values())[: len(SERIES_STYLES)])
        yield Plot("roc", "ROC curves", caption, draw, is_narrow=True)
        yield _build_auc_difference_table(context)
    for number, (name, test) in enumerate(tests.items(), 1):
        if name not in curves or not (test.cutoffs and test.histogram):
            continue
        caption = f"The median curve, with its pointwise {context.interval_name}. The markers are the cut-offs."
        plot_name = f"roc-{number}" if len(curves) > 1 else "roc"
        yield Plot(plot_name, f"ROC curve of {name}", caption, partial(plot_roc_curves, [curves[name]]), is_narrow=True)
        caption = "The expected numbers of subjects, given all their results. The dashed line is the reported cut-off."
        if context.dataset.scales[name].type == "continuous":
            caption += " The bins differ in width, so the bars do not show a density."
        counts = np.array([(each.healthy, each.diseased) for each in test.histogram])
        labels = [each.label for each in test.histogram]
        draw = partial(plot_class_histogram, labels, counts, curves[name].reported_index)
        yield Plot(f"histogram-{number}", f"Results of {name} by class", caption, draw, is_narrow=True)
        yield _build_cutoff_table(context, name, test.cutoffs)
        yield DefinitionList(list(_describe_best_cutoff(context, name)))


def _make_roc_series(name: str, test: TestEstimates) -> RocSeries | None:
    if not (test.roc and test.cutoffs):
        return None
    index = next(index for index, entry in enumerate(test.cutoffs) if entry.cutoff == test.cutoff)
    return RocSeries(
        name,
        np.array(test.roc.false_positive_rate),
        stack_band(test.roc.sensitivity),
        np.array([(1 - entry.specificity.median, entry.sensitivity.median) for entry in test.cutoffs]),
        index,
        test.cutoffs[index].label,
    )


def _build_auc_difference_table(context: FitContext) -> Table:
    rows: list[Row] = [
        [*pair.tests, make_quantity_cell(pair.auc, 3), format_p_value(pair.auc.probability_first_better)]
        for pair in context.estimates.differences
        if pair.auc
    ]
    note = f"The first test minus the second. {context.estimate_note}"
    return Table("Differences in AUC", ("First", "Second", "Difference", "P(first higher)"), rows, note, 2, (), 12)


def _build_cutoff_table(context: FitContext, name: str, cutoffs: Sequence[CutoffEstimates]) -> Table:
    best = context.estimates.tests[name].best_cutoff
    rows: list[Row] = []
    for entry in cutoffs:
        marks = ["best"] * bool(best and entry.cutoff == best.cutoff) + ["requested"] * entry.requested
        rows.append(
            [
                Cell(entry.label, f"({', '.join(marks)})" if marks else ""),
                *map(make_percentage_cell, (entry.sensitivity, entry.specificity)),
                make_ratio_cell(entry.lr_positive, 1),
                make_ratio_cell(entry.lr_negative, 3),
                make_quantity_cell(entry.youden),
                format_draw_fraction(entry.probability_best, 0, scale=100),
            ]
        )
    columns = ("Positive if", "Sensitivity, %", "Specificity, %", "LR+", "LR\N{MINUS SIGN}", "Youden", "P(best), %")
    note = f"{context.estimate_note} P(best) is the probability that the cut-off is the best of those listed."
    return Table(f"Cut-offs of {name}", columns, rows, note, collapse_above=20)


def _describe_best_cutoff(context: FitContext, name: str) -> Iterator[tuple[str, str]]:
    test, heading = context.estimates.tests[name], f"Best cut-off of {name}"
    criterion = describe_criterion(get_criterion(context.job, name))
    if (best := test.best_cutoff) is None:
        yield heading, f"No cut-off is likely to reach the required accuracy. The criterion was {criterion}."
        return
    sensitivity, specificity = (
        "{}% {}".format(*format_proportion_parts(each, scale=100)).strip()
        for each in (best.sensitivity, best.specificity)
    )
    yield heading, f"{best.label}, which has {criterion}. Sensitivity {sensitivity}, specificity {specificity}."
    labels = [entry.label for entry in test.cutoffs or () if entry.cutoff in best.plausible]
    extent = f"runs from {labels[0]} to {labels[-1]}" if len(labels) > 1 else "holds no other"
    text = (
        f"It is the best of the listed cut-offs with a probability of "
        f"{format_draw_fraction(best.probability_best, 0, scale=100)}%, and the {context.interval_name} of the best "
        f"one {extent}."
    )
    if best.probability_met is not None:
        probability = format_draw_fraction(best.probability_met, 0, scale=100)
        text += f" It reaches the required {best.criterion} with a probability of {probability}%."
    yield "Uncertainty", f"{text} Its accuracy is slightly optimistic, because it was chosen from the same data."
    if best.expected_cost:
        yield "Expected cost", "{} {} per subject.".format(*format_quantity_parts(best.expected_cost, 3))
