"""The section on using the tests: disease probabilities, likelihood ratios, differences and decision rules."""

from collections.abc import Iterator

from goldless.formatting import format_p_value
from goldless.results.estimates import Difference, RuleEstimates
from goldless.web.report.blocks import Block, Cell, Paragraph, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import make_percentage_cell, make_quantity_cell
from goldless.web.report.descriptions import describe_rule
from goldless.web.report.findings import replace_api_names
from goldless.web.report.fit_context import FitContext
from goldless.web.report.patterns import build_disease_probability_plots
from goldless.web.report.reference_bias import build_composite_bias_plots

_COLLAPSE_ABOVE = 12


def build_decisions_section(context: FitContext) -> Section:
    blocks: list[Block] = [
        *build_disease_probability_plots(context),
        *_build_tables(context),
        *_describe_omitted_rules(context),
        *build_composite_bias_plots(context),
    ]
    description = "Likelihood ratios, decision rules and the probability of disease"
    return Section("practice", "Using the tests", mark_unreliable(blocks, description, unless=context.is_usable))


def _describe_omitted_rules(context: FitContext) -> Iterator[Paragraph]:
    if reason := (context.estimates.omitted or {}).get("rules"):
        yield Paragraph(f"Decision rules are omitted. {replace_api_names(reason)}")


def _build_tables(context: FitContext) -> Iterator[Table]:
    estimates, note, labels = context.estimates, context.estimate_note, context.test_labels
    rows: list[Row] = [
        [
            labels[name],
            *map(make_quantity_cell, (test.lr_positive, test.lr_negative, test.youden), (1, 3, 2), strict=True),
        ]
        for name, test in estimates.tests.items()
    ]
    is_finite = all(test.lr_positive and test.lr_negative for test in estimates.tests.values())
    columns = ("Test", "Positive result (LR+)", "Negative result (LR\N{MINUS SIGN})", "Youden index")
    yield Table("Likelihood ratios", columns, rows, note if is_finite else f"{note} A dash means no finite value.")
    if estimates.differences:
        yield Table(
            "Differences between tests, percentage points",
            ("First", "Second", *("Difference", "P(first higher)") * 2),
            [
                [
                    *(labels[test] for test in pair.tests),
                    *_make_difference_cells(pair.sensitivity),
                    *_make_difference_cells(pair.specificity),
                ]
                for pair in estimates.differences
            ],
            f"The first test minus the second. {note}",
            2,
            (("", 2), ("Sensitivity", 2), ("Specificity", 2)),
            _COLLAPSE_ABOVE,
        )
    if estimates.rules:
        yield Table(
            "Decision rules, %",
            ("Positive if", "Sensitivity", "Specificity", "False positive", "False negative"),
            [_make_rule_row(rule, len(estimates.tests)) for rule in estimates.rules],
            f"{note} The last two columns are percentages of all subjects.",
            collapse_above=_COLLAPSE_ABOVE,
        )


def _make_difference_cells(difference: Difference) -> tuple[Cell, str]:
    return make_quantity_cell(difference, 1, scale=100), format_p_value(difference.probability_first_better)


def _make_rule_row(rule: RuleEstimates, test_count: int) -> Row:
    members = "" if len(rule.tests) == test_count else f": {', '.join(rule.tests)}"
    summaries = rule.sensitivity, rule.specificity, rule.overdiagnosed, rule.underdiagnosed
    return [describe_rule(rule.k, len(rule.tests)) + members, *map(make_percentage_cell, summaries)]
