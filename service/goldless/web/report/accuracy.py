"""Tables and plots that compare the estimates of several models or methods."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from goldless.data.dataset import Dataset
from goldless.models.model import ACCURACIES
from goldless.presentation.estimates import format_proportion_parts, get_aucs
from goldless.results.classical import Method
from goldless.results.estimates import Estimates, IndependenceEstimates
from goldless.web.plots.canvas import SeriesStyle
from goldless.web.plots.intervals import plot_intervals, plot_ranked_intervals
from goldless.web.report.blocks import Cell, Plot, Row, Table
from goldless.web.report.cells import make_percentage_cell, stack_intervals

MAX_LABELLED_POPULATIONS = 30

type _CellsByRow = Mapping[tuple[str, ...], list[list[Cell]]]
"""Each row's labels, and its cells for each series."""


@dataclass(frozen=True)
class Series:
    """The estimates of one model or method."""

    name: str
    estimates: Estimates | IndependenceEstimates | Method
    style: SeriesStyle


def build_accuracy_table(
    test_labels: Mapping[str, str], series: Sequence[Series], note: str, title: str = "Sensitivity and specificity, %"
) -> Table:
    cells: _CellsByRow = {
        (label,): [
            [make_percentage_cell(getattr(each.estimates.tests[test], key)) for key in ACCURACIES] for each in series
        ]
        for test, label in test_labels.items()
    }
    names = [each.name for each in series]
    return _build_table(title, ("Test",), ("Sensitivity", "Specificity"), names, cells, note, 200)


def build_auc_tables(series: Sequence[Series], note: str, title: str = "Area under the ROC curve") -> Iterator[Table]:
    """Yield a table of the `series` that have AUCs, if any does."""
    if aucs := {each.name: by_test for each in series if (by_test := get_aucs(each.estimates))}:
        cells: _CellsByRow = {
            (test,): [[Cell(*format_proportion_parts(by_test[test]))] for by_test in aucs.values()]
            for test in next(iter(aucs.values()))
        }
        yield _build_table(title, ("Test",), ("AUC",), list(aucs), cells, note, 200)


def label_binary_tests(dataset: Dataset) -> dict[str, str]:
    """Return the labels of the tests that models can be compared on: each may choose its own cut-off for the others."""
    return {
        name: name for name, level_count in zip(dataset.tests, dataset.level_counts, strict=True) if level_count == 2
    }


def build_predictive_tables(
    dataset: Dataset, test_labels: Mapping[str, str], estimates: Mapping[str, Estimates | Method], note: str
) -> Iterator[Table]:
    """Yield a table of the named `estimates` that have predictive values, if any does."""
    tests = {name: each.tests for name, each in estimates.items() if each.tests[dataset.tests[0]].ppv}
    if not tests:
        return
    label_count = 2 if len(dataset.populations) > 1 else 1
    cells: _CellsByRow = {
        (label, population)[:label_count]: [
            [make_percentage_cell(each[test].ppv[population]), make_percentage_cell(each[test].npv[population])]
            for each in tests.values()
        ]
        for test, label in test_labels.items()
        for population in dataset.populations
    }
    labels, columns = ("Test", "Population")[:label_count], ("Positive (PPV)", "Negative (NPV)")
    yield _build_table("Predictive values, %", labels, columns, list(tests), cells, note, 24)


def build_prevalence_table(
    dataset: Dataset, series: Sequence[Series], note: str, title: str = "Prevalence, %"
) -> Table:
    cells: _CellsByRow = {
        (population, f"{size:,}"): [[make_percentage_cell(each.estimates.prevalence[population])] for each in series]
        for population, size in zip(dataset.populations, dataset.population_sizes.tolist(), strict=True)
    }
    labels, names = ("Population", "Subjects"), [each.name for each in series]
    return _build_table(title, labels, ("Prevalence",), names, cells, note, MAX_LABELLED_POPULATIONS)


def _build_table(
    title: str,
    labels: Sequence[str],
    columns: Sequence[str],
    series_names: Sequence[str],
    cells: _CellsByRow,
    note: str,
    collapse_above: int,
) -> Table:
    """Put up to two series in adjacent columns, and more in consecutive rows."""
    make_table = partial(Table, title, note=note, collapse_above=collapse_above)
    rows: list[Row]
    if len(series_names) > 2:
        rows = [
            [*(label if index == 0 else "" for label in row_labels), name, *series_cells]
            for row_labels, row_cells in cells.items()
            for index, (name, series_cells) in enumerate(zip(series_names, row_cells, strict=True))
        ]
        return make_table((*labels, "By", *columns), rows, label_count=len(labels) + 1)
    rows = [[*row_labels, *(cell for each in row_cells for cell in each)] for row_labels, row_cells in cells.items()]
    if len(columns) == 1:
        return make_table((*labels, *series_names), rows, label_count=len(labels))
    groups = [("", len(labels)), *((name, len(columns)) for name in series_names)]
    return make_table((*labels, *[*columns] * len(series_names)), rows, label_count=len(labels), column_groups=groups)


def build_accuracy_plot(
    test_labels: Mapping[str, str],
    series: Sequence[Series],
    caption: str,
    name: str = "accuracy",
    title: str = "Sensitivity and specificity",
) -> Plot:
    panels = {
        key.capitalize(): [
            stack_intervals(getattr(each.estimates.tests[test], key) for test in test_labels) for each in series
        ]
        for key in ACCURACIES
    }
    legend = [(each.name, each.style) for each in series]
    return Plot(name, title, caption, partial(plot_intervals, list(test_labels.values()), panels, legend))


def build_prevalence_plot(dataset: Dataset, series: Sequence[Series], caption: str, name: str = "prevalence") -> Plot:
    """Above MAX_LABELLED_POPULATIONS, only the first series is drawn."""
    populations = dataset.populations
    panel = [stack_intervals(each.estimates.prevalence[population] for population in populations) for each in series]
    if len(populations) > MAX_LABELLED_POPULATIONS:
        return Plot(name, "Prevalence", caption, partial(plot_ranked_intervals, panel[0], series[0].name))
    legend = [(each.name, each.style) for each in series]
    return Plot(name, "Prevalence", caption, partial(plot_intervals, populations, {"Prevalence": panel}, legend))
