"""The report of the bias of a reference standard, under accuracies that the user assumes."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from goldless.analyses.provenance import get_package_versions
from goldless.formatting import format_count, format_number, format_percent, isolate_direction
from goldless.results.reference_bias import AssumedDependenceTerm, AssumedTest, Bias, ReferenceBiasAnswer
from goldless.web.plots.curves import plot_reference_bias
from goldless.web.report.blocks import Block, DefinitionList, Paragraph, Plot, Report, Row, Section, Table
from goldless.web.report.cells import format_percentage, format_points
from goldless.web.report.descriptions import capitalize_first, format_full_list, format_given_percent
from goldless.web.report.reference_bias import BIAS_PLOT_NAME, BIAS_PLOT_TITLE

_QUANTITIES = ("sensitivity", "specificity", "prevalence")


def build_assumed_bias_plot(answer: ReferenceBiasAnswer) -> Plot:
    steps = answer.by_components
    apparent = np.array([[getattr(step.apparent, name) for step in steps] for name in _QUANTITIES])
    draw = partial(plot_reference_bias, [step.components for step in steps], apparent, _get_true_values(answer))
    caption = (
        "The tests are added to the reference in the order listed. The distance from the dashed line is a bias that a "
        "larger sample would not reduce."
    )
    return Plot(BIAS_PLOT_NAME, BIAS_PLOT_TITLE, caption, draw)


def build_assumed_bias_report(answer: ReferenceBiasAnswer) -> Report:
    sections = [
        Section("estimates", "Apparent values", list(_build_result_blocks(answer))),
        Section("model", "Assumptions", list(_build_assumption_blocks(answer))),
        Section("methods", "Methods, ready to paste", [Paragraph(" ".join(_describe_methods(answer)), copyable=True)]),
    ]
    subtitle = (
        f"{isolate_direction(answer.test.name)} against {_describe_reference(answer)}. The values are expectations "
        "under the assumptions below: no data were analysed."
    )
    return Report("The bias of a reference standard", subtitle, None, sections)


def _get_true_values(answer: ReferenceBiasAnswer) -> tuple[float, float, float]:
    return answer.test.sensitivity, answer.test.specificity, answer.prevalence


def _describe_reference(answer: ReferenceBiasAnswer) -> str:
    names = format_full_list([component.name for component in answer.components])
    if (count := len(answer.components)) == 1:
        return f"{names} alone"
    needed = answer.positives_needed
    tie_note = f", so a tie counts as {answer.tie}" if answer.tie and count % 2 == 0 else ""
    return (
        f"a composite of {names} (positive if at least {needed} of {count} {'is' if needed == 1 else 'are'}{tie_note})"
    )


def _describe_term(term: AssumedDependenceTerm) -> str:
    values = f"covariance {term.covariance}"
    if term.loadings:
        values = f"random effect with loadings {format_full_list([f'{each:g}' for each in term.loadings.values()])}"
    return f"{format_full_list(term.tests)} in the {term.class_name} ({values})"


def _build_series_table(title: str, heading: str, labels: Sequence[str], series: Sequence[Bias], note: str) -> Table:
    rows: list[Row] = [
        [
            label,
            *(format_percentage(getattr(each.apparent, name)) for name in _QUANTITIES),
            *map(format_percentage, (each.reference.sensitivity, each.reference.specificity)),
            *map(format_number, (each.misclassified.false_negatives, each.misclassified.false_positives)),
        ]
        for label, each in zip(labels, series, strict=True)
    ]
    columns = (heading, *map(str.capitalize, (*_QUANTITIES, *_QUANTITIES[:2])), "False negatives", "False positives")
    groups = ("", 1), ("Apparent, %", 3), ("The reference itself, %", 2), ("Misclassified", 2)
    return Table(title, columns, rows, note, column_groups=groups)


def _build_result_blocks(answer: ReferenceBiasAnswer) -> Iterator[Block]:
    rows: list[Row] = [
        [
            name.capitalize(),
            f"{100 * true_value:g}",
            format_percentage(getattr(answer.apparent, name)),
            format_points(getattr(answer.bias, name)),
        ]
        for name, true_value in zip(_QUANTITIES, _get_true_values(answer), strict=True)
    ]
    note = "A dash means that the reference never gives the result that the value is conditional on."
    has_undefined = np.isnan([getattr(answer.apparent, name) for name in _QUANTITIES]).any()
    columns = ("Quantity", "True, %", "Apparent, %", "Bias, points")
    yield Table("True and apparent values", columns, rows, note if has_undefined else "")
    if len(answer.by_components) > 1:
        yield build_assumed_bias_plot(answer)
    note = f"The last two columns are the reference's expected errors among {format_count(answer.subjects, 'subject')}."
    labels = [str(step.components) for step in answer.by_components]
    yield _build_series_table("By the number of tests in the reference", "Tests", labels, answer.by_components, note)
    if labels := [format_given_percent(step.prevalence) for step in answer.by_prevalence]:
        yield _build_series_table("By the true prevalence", "True prevalence", labels, answer.by_prevalence, note)


def _build_assumption_blocks(answer: ReferenceBiasAnswer) -> Iterator[Block]:
    dependence = [f"{_describe_term(term)}." for term in answer.dependence]
    yield DefinitionList(
        [
            ("True prevalence", f"{format_given_percent(answer.prevalence)}."),
            ("Reference", f"{capitalize_first(_describe_reference(answer))}."),
            *(("Dependence", text) for text in dependence or ["The tests are independent given the true status."]),
        ]
    )
    rows: list[Row] = [
        [test.name, role, f"{100 * test.sensitivity:g}", f"{100 * test.specificity:g}"]
        for role, tests in (("evaluated", [answer.test]), ("reference", answer.components))
        for test in tests
    ]
    yield Table("Assumed accuracies, %", ("Test", "Role", "Sensitivity", "Specificity"), rows, label_count=2)


def _describe_accuracy(test: AssumedTest) -> str:
    accuracies = " and ".join(map(format_given_percent, (test.sensitivity, test.specificity)))
    return f"{accuracies} for {isolate_direction(test.name)}"


def _describe_methods(answer: ReferenceBiasAnswer) -> Iterator[str]:
    yield (
        f"The expected apparent accuracy of {isolate_direction(answer.test.name)} against "
        f"{_describe_reference(answer)} was calculated as in Dendukuri et al. (2018), at a true prevalence of "
        f"{format_given_percent(answer.prevalence)}."
    )
    accuracies = "; ".join(map(_describe_accuracy, (answer.test, *answer.components)))
    yield f"The assumed sensitivity and specificity were {accuracies}."
    if answer.dependence:
        yield f"Conditional dependence was assumed between {'; '.join(map(_describe_term, answer.dependence))}."
    else:
        yield "The tests were assumed to be independent given the true status."
    sensitivity, specificity = (
        "undefined" if np.isnan(value) else format_percent(value)
        for value in (answer.apparent.sensitivity, answer.apparent.specificity)
    )
    yield f"The apparent sensitivity was {sensitivity}, and the apparent specificity {specificity}."
    yield f"The calculation used goldless {get_package_versions()['goldless']}."
