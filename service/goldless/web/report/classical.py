"""The report of the classical methods. Each method is usable or withheld individually."""

from collections.abc import Iterator, Mapping
from itertools import cycle

from goldless.data.dataset import Dataset
from goldless.formatting import format_count, format_interval_name, format_number, format_p_clause
from goldless.presentation.estimates import has_intervals
from goldless.presentation.stored_job import StoredJob
from goldless.results.classical import ClassicalResult, CompositeRule, Method
from goldless.study.rules import Rule
from goldless.web.plots.canvas import SERIES_STYLES
from goldless.web.report.accuracy import (
    Series,
    build_accuracy_plot,
    build_accuracy_table,
    build_predictive_tables,
    build_prevalence_plot,
    build_prevalence_table,
    label_binary_tests,
)
from goldless.web.report.blocks import Block, DefinitionList, Paragraph, Report, Row, Section, Table, mark_unreliable
from goldless.web.report.data import build_data_section, count_incomplete_subjects
from goldless.web.report.descriptions import describe_design, format_full_list
from goldless.web.report.methods import build_methods_section, describe_priors

_METHOD_TITLES = {
    "latent_class": "Latent class, maximum likelihood",
    "map": "Latent class, posterior mode",
    "majority": "Composite: majority",
    "all_positive": "Composite: all positive",
    "any_positive": "Composite: any positive",
    "at_least_k": "Composite: at least k",
    "reference": "Reference test",
}


def build_classical_report(job: StoredJob, result: ClassicalResult) -> Report:
    dataset, level = job.dataset, result.level
    usable = {name: method for name, method in result.methods.items() if method}
    blocks = list(_build_estimate_blocks(dataset, usable, level))
    if withheld := [_METHOD_TITLES[name] for name in result.methods if name not in usable]:
        blocks.append(Paragraph(f"Not usable here: {'; '.join(withheld)}. The verdict says why."))
    unreliable = _build_estimate_blocks(dataset, result.unreliable_methods, level, "unreliable-")
    sections = [
        Section("estimates", "Estimates", [*blocks, *mark_unreliable(unreliable, "Their estimates")]),
        Section("basis", "What each method takes as true", list(_build_basis_blocks(job, usable))),
        build_data_section(job, result.agreement, level),
        build_methods_section(job, result.verdict, _describe_methods(job, usable, level), result.provenance),
    ]
    title, subtitle = "Diagnostic accuracy by classical methods", f"{describe_design(dataset)}."
    return Report(title, subtitle, result.verdict, sections, partly_usable=bool(usable))


def _format_title(name: str, method: Method) -> str:
    if method.reference is not None:
        return f"If {method.reference} were perfect"
    if name == "at_least_k" and method.rule:
        return f"Composite: at least {method.rule.positives_needed}"
    return _METHOD_TITLES[name]


def _describe_intervals(methods: Mapping[str, Method], level: float) -> str:
    interval_name = format_interval_name(level, "confidence")
    if all(map(has_intervals, methods.values())):
        return f"Estimates with {interval_name}s."
    if any(map(has_intervals, methods.values())):
        return f"No resamples were drawn, so only the estimates against the reference test have {interval_name}s."
    return "Point estimates only: no resamples were drawn."


def _build_estimate_blocks(
    dataset: Dataset, methods: Mapping[str, Method], level: float, plot_prefix: str = ""
) -> Iterator[Block]:
    if not methods:
        return
    by_title = {_format_title(name, method): method for name, method in methods.items()}
    series = [Series(*entry, style) for entry, style in zip(by_title.items(), cycle(SERIES_STYLES))]
    test_labels = label_binary_tests(dataset)
    note = caption = _describe_intervals(methods, level)
    if any(method.fit is None for method in methods.values()):
        note += " Estimates against a reference or a composite are biased by its errors."
    yield build_accuracy_table(test_labels, series, note)
    yield build_accuracy_plot(test_labels, series, caption, f"{plot_prefix}accuracy")
    yield build_prevalence_table(dataset, series, note)
    yield build_prevalence_plot(dataset, series, caption, f"{plot_prefix}prevalence")
    yield from build_predictive_tables(dataset, test_labels, by_title, note)


def _describe_threshold(job: StoredJob, name: str, rule: CompositeRule, component_count: int) -> str:
    """Describe the rule as applied to `component_count` of its components."""
    threshold, tie_note = min(rule.positives_needed, component_count), ""
    if name == "majority":
        threshold = Rule("majority", tuple(range(component_count)), tie_is_positive=job.tie_is_positive).threshold
        if component_count % 2 == 0:
            tie_note = f", so a tie counts as {'positive' if job.tie_is_positive else 'negative'}"
    return f"positive if at least {threshold} of {component_count} {'is' if threshold == 1 else 'are'}{tie_note}"


def _describe_composite(job: StoredJob, name: str, rule: CompositeRule) -> str:
    count = len(rule.components)
    text = f"against a composite of {format_full_list(rule.components)} ({_describe_threshold(job, name, rule, count)})"
    if rule.exclude_judged_test:
        others = _describe_threshold(job, name, rule, count - 1)
        text += f", except that each component was evaluated against a composite of the others ({others})"
    return text


def _describe_basis(job: StoredJob, name: str, method: Method) -> str:
    """Complete the sentence "Accuracy was estimated ..."."""
    if method.reference is not None:
        return f"against {method.reference} taken as perfect"
    if method.rule:
        return _describe_composite(job, name, method.rule)
    optimum = "posterior mode" if name == "map" else "maximum likelihood"
    return f"at the {optimum} of a latent class model with conditionally independent tests"


def _build_basis_blocks(job: StoredJob, methods: Mapping[str, Method]) -> Iterator[Block]:
    entries = []
    for name, method in methods.items():
        text = f"Accuracy was estimated {_describe_basis(job, name, method)}."
        if fit := method.fit:
            p_clause = f" ({format_p_clause(fit.p_value)})" if fit.p_value >= 0 else ""
            text += (
                f" G² {format_number(fit.g_squared)}{p_clause}, AIC {format_number(fit.aic)}, BIC "
                f"{format_number(fit.bic)}; {fit.starts_at_maximum} of {fit.starts} starts reached this maximum."
            )
        if method.bootstrap and method.bootstrap.failed:
            text += f" {method.bootstrap.failed:,} of {method.bootstrap.resamples:,} resamples failed."
        entries.append((_format_title(name, method), text))
    if entries:
        yield DefinitionList(entries)
    rows: list[Row] = [
        [
            _format_title(name, method) if index == 0 else "",
            test,
            *(
                f"{n:,}"
                for n in (cells.true_positives, cells.false_negatives, cells.false_positives, cells.true_negatives)
            ),
        ]
        for name, method in methods.items()
        for index, (test, estimates) in enumerate(method.tests.items())
        if (cells := estimates.table)
    ]
    if rows:
        columns = ("By", "Test", *("Test +", "Test \N{MINUS SIGN}") * 2)
        groups = (("", 2), ("Reference positive", 2), ("Reference negative", 2))
        yield Table("Each test against each reference", columns, rows, "Numbers of subjects.", 2, groups)


def _describe_methods(job: StoredJob, methods: Mapping[str, Method], level: float) -> Iterator[str]:
    dataset = job.dataset
    yield f"The results of {describe_design(dataset)} were analysed."
    if methods:
        bases = "; ".join(_describe_basis(job, name, method) for name, method in methods.items())
        yield f"Sensitivity and specificity were estimated {bases}."
    for method in methods.values():
        if method.priors:
            yield from describe_priors(method.priors)
    if incomplete_count := count_incomplete_subjects(dataset):
        subjects = format_count(incomplete_count, "subject")
        if any(method.fit for method in methods.values()):
            yield f"The latent class model summed out missing results ({subjects})."
        if any(method.classified for method in methods.values()):
            yield f"Of {subjects} with missing results, those whom a reference could not classify were left out of it."
    yield from _describe_interval_methods(methods, level)
    if len(dataset.tests) > 1:
        yield "Agreement is given as proportions with Wilson intervals, and as Cohen's kappa."


def _describe_interval_methods(methods: Mapping[str, Method], level: float) -> Iterator[str]:
    resample_counts = {method.bootstrap.resamples for method in methods.values() if method.bootstrap}
    kinds = ["Clopper-Pearson intervals against the reference test"] if "reference" in methods else []
    if resample_count := max(resample_counts, default=0):
        kinds.append(
            f"{'otherwise ' if kinds else ''}percentile intervals from "
            f"{format_count(resample_count, 'bootstrap resample')} within populations, widened to the exact limit for "
            "estimates of 0% or 100%"
        )
    if kinds:
        yield f"The {format_interval_name(level, 'confidence')}s are {format_full_list(kinds)}."
    if resample_counts == {0}:
        yield f"No bootstrap resamples were drawn, so the {'other ' if kinds else ''}estimates have no intervals."
