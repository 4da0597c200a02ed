"""The section with a fit's main estimates, beside those against a reference test."""

from collections.abc import Iterator

from goldless.formatting import format_interval_name, format_list
from goldless.presentation.estimates import format_proportion_parts, format_quantity_parts, iterate_term_parameters
from goldless.results.classical import Method
from goldless.results.estimates import Estimates
from goldless.web.plots.canvas import PRIMARY, SECONDARY
from goldless.web.plots.labels import typeset_minus
from goldless.web.report.accuracy import (
    Series,
    build_accuracy_plot,
    build_accuracy_table,
    build_auc_tables,
    build_predictive_tables,
    build_prevalence_plot,
    build_prevalence_table,
)
from goldless.web.report.blocks import Block, Paragraph, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import make_percentage_cell, make_quantity_cell
from goldless.web.report.effect_descriptions import describe_reported_accuracies, describe_reported_prevalences
from goldless.web.report.findings import format_finding_clause
from goldless.web.report.fit_context import FitContext
from goldless.web.report.scale_descriptions import describe_reported_cutoffs, list_graded_tests

_MODEL_NAME = "Latent class model"


def build_estimates_section(context: FitContext) -> Section:
    blocks = [*_build_main_blocks(context), *_build_at_prevalence_tables(context), *_build_dependence_tables(context)]
    return Section("estimates", "Estimates", mark_unreliable(blocks, "The estimates", unless=context.is_usable))


def _build_main_blocks(context: FitContext) -> Iterator[Block]:
    dataset, note = context.dataset, context.estimate_note
    estimates: dict[str, Estimates | Method] = {_MODEL_NAME: context.estimates}
    caption = f"Each marker is an estimate and each line its {100 * context.result.level:g}% interval."
    reference_caption = ""
    if len(dataset.tests) > 1:
        reference, classical = context.test_labels[dataset.tests[context.reference_index]], context.reference_result
        if method := classical.methods["reference"]:
            estimates[f"If {reference} were perfect"] = method
            note += _describe_reference_estimates(context, method)
            reference_caption = " A gap between a test's two markers is what trusting the reference would change."
        else:
            codes = dict.fromkeys(finding.code for finding in classical.verdict.findings if finding.severity == "error")
            reasons = format_list([format_finding_clause(code) for code in codes])
            yield Paragraph(f"No estimates are given against {reference} as a reference, because {reasons}.")
    series = [Series(*entry, style) for entry, style in zip(estimates.items(), (PRIMARY, SECONDARY), strict=False)]
    labels, effects = context.test_labels, context.result.effects
    accuracy_note = _join_sentences(
        *describe_reported_accuracies(effects), *describe_reported_cutoffs(context.job, context.estimates)
    )
    yield build_accuracy_table(labels, series, note + accuracy_note)
    yield build_accuracy_plot(labels, series, caption + reference_caption + accuracy_note)
    yield from build_auc_tables(series, context.estimate_note + _describe_auc_scope(context))
    overall = _join_sentences(*describe_reported_prevalences(effects)) + _describe_overall_prevalence(context.estimates)
    if not context.has_reference_prevalences:
        series, note = series[:1], context.estimate_note
    yield build_prevalence_table(dataset, series, note + overall)
    yield build_prevalence_plot(dataset, series, caption + overall)
    yield from build_predictive_tables(
        dataset, labels, estimates, f"They hold only at these subjects' prevalence. {note}"
    )


def _join_sentences(*sentences: str) -> str:
    return "".join(f" {sentence}" for sentence in sentences)


def _describe_auc_scope(context: FitContext) -> str:
    graded_tests = list_graded_tests(context.dataset)
    effects = [effect for effect in context.result.effects or () if effect.test in graded_tests]
    return " Under an effect, the AUC is that of the ROC curve of the reported accuracies." if effects else ""


def _describe_reference_estimates(context: FitContext, method: Method) -> str:
    interval_name = format_interval_name(context.result.level, "confidence")
    text = f" For comparison only: counts against {method.reference}, with exact {interval_name}s."
    if undecided_count := sum(counts.undecided for counts in (method.classified or {}).values()):
        text += f" Those leave out the {undecided_count:,} without a result for {method.reference}."
    if any(finding.code == "selective_testing" for finding in context.reference_result.verdict.findings):
        text += " They describe only the subjects who were selected for each test."
    return text


def _describe_overall_prevalence(estimates: Estimates) -> str:
    text = ""
    if len(estimates.prevalence) > 1:
        text += " Over all subjects: {}% {}.".format(*format_proportion_parts(estimates.overall_prevalence, scale=100))
    if pooling := estimates.pooling:
        mean, sd = (typeset_minus(" ".join(format_quantity_parts(each))) for each in (pooling.mean, pooling.sd))
        scope = " at baseline" * any(effect.on == "prevalence" for effect in estimates.effects or ())
        scope += " of the infected populations" * bool(estimates.freedom)
        text += f" Pooled logit prevalences{scope}: mean {mean}, SD {sd}."
    return text


def _build_at_prevalence_tables(context: FitContext) -> Iterator[Table]:
    rows: list[Row] = [
        [
            context.test_labels[name],
            f"{100 * values.prevalence:g}%",
            make_percentage_cell(values.ppv),
            make_percentage_cell(values.npv),
        ]
        for name, test in context.estimates.tests.items()
        for values in test.at_prevalence
    ]
    if rows:
        columns = ("Test", "Prevalence", "Positive (PPV)", "Negative (NPV)")
        yield Table("Predictive values at other prevalences, %", columns, rows, context.estimate_note, 2)


def _build_dependence_tables(context: FitContext) -> Iterator[Table]:
    rows: list[Row] = [
        [
            *((", ".join(term.tests), term.class_name) if index == 0 else ("", "")),
            label,
            make_quantity_cell(summary, 3 if summary is term.covariance else 2),
        ]
        for term in context.estimates.dependence
        for index, (label, summary) in enumerate(iterate_term_parameters(term))
    ]
    note = context.estimate_note
    if any(term.loadings == "signed" for term in context.result.model.dependence):
        note += (
            " Loadings are signed: tests whose loadings have the same sign tend to be positive together, and a test "
            "with the opposite sign tends to be negative when they are positive."
        )
    if rows:
        yield Table("Dependence between tests", ("Tests", "In the", "Parameter", "Estimate"), rows, note, 3)
