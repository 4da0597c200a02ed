"""The section on how the estimates depend on the assumptions: averaged dependence, and two-test violations."""

from collections.abc import Iterator, Sequence

from goldless.formatting import format_percent
from goldless.presentation.dependence import tabulate_term_probabilities
from goldless.presentation.estimates import format_shifts, is_averaged
from goldless.results.selection import Selection
from goldless.web.plots.canvas import FLAGGED, PRIMARY
from goldless.web.report.accuracy import (
    Series,
    build_accuracy_plot,
    build_accuracy_table,
    build_auc_tables,
    build_prevalence_table,
    label_binary_tests,
)
from goldless.web.report.blocks import Block, Paragraph, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import format_percentage
from goldless.web.report.descriptions import capitalize_first
from goldless.web.report.fit_context import FitContext


def build_assumptions_section(context: FitContext) -> Section:
    selection = context.result.selection
    if selection and is_averaged(context.result):
        # The probabilities stay visible in an unusable result, because they show which tests cause the problem.
        blocks = [*_build_probability_blocks(context, selection), *_build_independence_blocks(context)]
        return Section("assumptions", "Dependence between tests", blocks)
    blocks = mark_unreliable(_build_shift_blocks(context), "The effects of the assumptions", unless=context.is_usable)
    return Section("assumptions", "If the assumptions fail", blocks)


def _build_probability_blocks(context: FitContext, selection: Selection) -> Iterator[Block]:
    yield Paragraph(
        "Tests are dependent if they tend to err on the same subjects. The estimates are averaged over the possible "
        "dependence structures, each weighted by its posterior probability, so the intervals include that uncertainty."
    )
    rows: Sequence[Row] = tabulate_term_probabilities(selection, context.job.mechanisms, decimals=0, scale=100)
    note = "The posterior probability that the two tests are dependent in each class."
    if context.job.mechanisms:
        note += " Tests with the same mechanism are dependent by assumption."
    if len(selection.terms or ()) < (test_count := len(context.dataset.tests)) * (test_count - 1):
        note += " Improbable terms are omitted or shown as a dash."
    if rows:
        columns = ("Tests", "In the diseased", "In the healthy")
        yield Table("Probability of each dependence term, %", columns, rows, note, collapse_above=21)
    else:
        yield Paragraph("No pair of tests has an appreciable posterior probability of dependence.")
    note = "The estimates are not those of any one of these structures."
    if (selection.excluded_probability or 0) > 0:
        note += (
            " The prior excludes solutions in which dependence takes over the role of the two classes; they would "
            f"have had about {format_percent(selection.excluded_probability, 0)} of the posterior probability."
        )
    if rows := [[capitalize_first(each.name), format_percentage(each.probability)] for each in selection.candidates]:
        yield Table("Most probable structures", ("Dependence", "Probability,\N{NO-BREAK SPACE}%"), rows, note)


def _build_independence_blocks(context: FitContext) -> Iterator[Block]:
    if not context.is_usable or (independent := context.result.under_independence) is None:
        return
    dataset = context.dataset
    series = [
        Series("Averaged over dependence", context.estimates, PRIMARY),
        Series("If the tests were independent", independent, FLAGGED),
    ]
    note = (
        f"{context.estimate_note} The estimates under independence are for comparison only: if the tests are "
        "dependent, they are biased and their intervals are too narrow."
    )
    caption = "A gap between a test's two markers is what assuming independence would change."
    title = "Sensitivity and specificity, averaged and under independence"
    if test_labels := label_binary_tests(dataset):
        yield build_accuracy_table(test_labels, series, note, f"{title}, %")
        yield build_accuracy_plot(test_labels, series, caption, "accuracy-under-independence", title)
    yield from build_auc_tables(series, note, "AUC, averaged and under independence")
    yield build_prevalence_table(dataset, series, note, "Prevalence, averaged and under independence, %")


def _build_shift_blocks(context: FitContext) -> Iterator[Block]:
    if not (violations := context.estimates.assumption_shifts):
        if len(context.dataset.tests) == 2 and not (context.study.model.is_plain or context.result.model.dependence):
            yield Paragraph(
                "This model assumes that the two tests are independent given the true status, and the intervals do not "
                "allow for a violation. Its effect is not computed for a model with effects or graded tests."
            )
        return
    tests = context.dataset.tests
    constancy = ", and that their accuracy is the same in every population" if context.dataset.populations[1:] else ""
    yield Paragraph(
        f"This model assumes that the two tests are independent given the true status{constancy}. The intervals do not "
        "allow for violations. The table shows how far each estimate would move if a violation were present and the "
        "model allowed for it."
    )
    rows: list[Row] = [
        [capitalize_first(each.violation), *format_shifts(each, tests, decimals=1, scale=100)] for each in violations
    ]
    note = (
        "First-order approximations. For prevalence, the largest shift in any population. A dash means fixed or pooled."
    )
    groups = ("", 1), ("Sensitivity", 2), ("Specificity", 2), ("", 1)
    columns = ("Violation", *tests, *tests, "Prevalence")
    yield Table("Shift in the estimates, percentage points", columns, rows, note, column_groups=groups)
