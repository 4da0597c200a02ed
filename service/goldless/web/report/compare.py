"""The report of a comparison: the ranking, the sensitivity analyses, and then the best model in full."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from goldless.analyses.outcome import DrawTable
from goldless.data.dataset import Dataset
from goldless.formatting import format_count, format_interval_name, format_list, format_number, format_p_value
from goldless.presentation.estimates import is_averaged
from goldless.presentation.stored_job import StoredJob
from goldless.results.common import Finding, Verdict
from goldless.results.compare import CompareResult, Rank
from goldless.results.fit import FitResult
from goldless.web.plots.canvas import SERIES_STYLES
from goldless.web.plots.intervals import plot_differences
from goldless.web.report.accuracy import (
    Series,
    build_accuracy_plot,
    build_accuracy_table,
    build_auc_tables,
    build_prevalence_table,
    label_binary_tests,
)
from goldless.web.report.blocks import Block, Cell, DefinitionList, FindingList, Plot, Report, Row, Section, Table
from goldless.web.report.cells import make_difference_cell
from goldless.web.report.choices import Choices
from goldless.web.report.data import build_data_section
from goldless.web.report.descriptions import MODEL_NAMES, describe_design, describe_model
from goldless.web.report.effect_descriptions import describe_effects
from goldless.web.report.fit import build_fit_sections, make_checklist
from goldless.web.report.fit_context import FitContext
from goldless.web.report.methods import build_methods_section, describe_fit
from goldless.web.report.refits import (
    build_prior_refit_blocks,
    build_refit_tables,
    describe_prior_refits,
    describe_refits,
)
from goldless.web.report.scale_descriptions import list_graded_tests
from goldless.web.report.spread import build_spread_tables

_TITLE = "Comparison of latent class models"
_CRITERION = "expected log predictive density (PSIS leave-one-out)"


def build_compare_report(job: StoredJob, result: CompareResult, draws: DrawTable | None, choices: Choices) -> Report:
    dataset, verdict, design = job.dataset, _complete_verdict(result), describe_design(job.dataset)
    ranking = Section("ranking", "Ranking of the models", list(_build_ranking_blocks(dataset, result)))
    if result.best is None:
        sentences = [f"The results of {design} were analysed.", _describe_comparison(result)]
        sections = [
            ranking,
            build_data_section(job, None, result.level),
            build_methods_section(job, verdict, sentences, next(iter(result.models.values())).provenance),
        ]
        return Report(_TITLE, f"{design}.", verdict, sections)

    best = result.models[result.best]
    sentences = [
        *describe_fit(job, best, _describe_comparison(result)),
        *describe_prior_refits(result.alternative_priors),
    ]
    title = "The best model refitted"
    robustness = [
        *_build_model_blocks(dataset, result),
        *build_prior_refit_blocks(job, best.priors, result.alternative_priors, f"{title} under other priors"),
    ]
    for kind, refits in ("test", result.leave_out.tests), ("population", result.leave_out.populations):
        sentences += describe_refits(f"without each {kind} in turn", "without", refits)
        robustness += build_refit_tables(f"{title} without each {kind}", "Without", refits)
    best_sections = build_fit_sections(FitContext(job, best, draws, choices))
    sections = [
        ranking,
        Section("robustness", "Sensitivity analysis", robustness),
        *(replace(section, model_name=result.best) for section in best_sections),
        build_methods_section(job, verdict, sentences, best.provenance),
    ]
    subtitle = f"{design}. {format_count(len(result.models), 'Bayesian latent class model')}."
    checklist = make_checklist(has_alternative_priors=bool(result.alternative_priors))
    return Report(_TITLE, subtitle, verdict, sections, _describe_conclusion(result), checklist=checklist)


def _list_unusable_models(result: CompareResult) -> list[str]:
    return [f'"{rank.name}"' for rank in result.ranking if not rank.usable]


def _complete_verdict(result: CompareResult) -> Verdict:
    """Add the warning `models_not_compared`, which a result of stored format 1 lacks."""
    verdict, unusable, code = result.verdict, _list_unusable_models(result), "models_not_compared"
    if not (verdict.usable and unusable) or any(finding.code == code for finding in verdict.findings):
        return verdict
    finding = Finding(code, "warning", f"There is no usable result for {format_list(unusable)}.", ())
    return replace(verdict, findings=(finding, *verdict.findings))


def _describe_comparison(result: CompareResult) -> str:
    model_count, usable_count = len(result.ranking), sum(rank.usable for rank in result.ranking)
    models = format_count(model_count, "model")
    if usable_count == 0:
        return f"No usable result was obtained from the {models} fitted."
    if usable_count == 1:
        reason = "Only one model was fitted" if model_count == 1 else f"Only one of {models} gave a usable result"
        return f"{reason}, so no models were compared."
    subject = models if usable_count == model_count else f"Of {models}, the {usable_count} with a usable result"
    return f"{subject} were ranked by {_CRITERION}; the best is reported."


def _describe_conclusion(result: CompareResult) -> str:
    if sum(rank.usable for rank in result.ranking) == 1:
        return f'{_describe_comparison(result)} The estimates are those of "{result.best}".'
    rivals = [f'"{rank.name}"' for rank in result.ranking if rank.supported and rank.name != result.best]
    caveat = f" The data do not rule out {format_list(rivals)}." if rivals else ""
    if unusable := _list_unusable_models(result):
        caveat += f" The ranking says nothing about {format_list(unusable)}, which gave no usable result."
    subject = "Of the usable models, the one" if unusable else "The model"
    return f'{subject} that ranks first is "{result.best}".{caveat}'


def _make_status_cell(rank: Rank, result: CompareResult) -> Cell:
    if not rank.usable:
        return Cell("Not usable", flagged=True)
    if sum(each.usable for each in result.ranking) == 1:
        return Cell("Not compared", flagged=True)
    return Cell("Best" if rank.name == result.best else "Supported" if rank.supported else "Worse")


def _describe_candidate(dataset: Dataset, fit: FitResult) -> str:
    dependence = f"{MODEL_NAMES['averaged']}." if is_averaged(fit) else describe_model(fit.model)
    return " ".join([dependence, *describe_effects(fit.effects, list_graded_tests(dataset))])


def _build_ranking_blocks(dataset: Dataset, result: CompareResult) -> Iterator[Block]:
    ranking = result.ranking
    rows: list[Row] = [
        [
            rank.name,
            _make_status_cell(rank, result),
            make_difference_cell(rank.elpd_difference, rank.elpd_difference_se),
            *map(format_number, (rank.elpd_loo, rank.waic, rank.dic, rank.aic)),
            format_p_value(rank.p_value),
        ]
        for rank in ranking
    ]
    note = (
        f"ELPD is the {_CRITERION}: higher is better. For WAIC, DIC and AIC, lower is better. A supported model "
        "cannot be ruled out. A model can rank first and still fit poorly (p under 0.05)."
    )
    columns = ("Model", "Status", "Difference (SE)", "ELPD", "WAIC", "DIC", "AIC", "Fit, p")
    yield Table("Ranking", columns, rows, note, 2)
    difference, error = np.array([(rank.elpd_difference, rank.elpd_difference_se) for rank in ranking]).T
    labels = [rank.name if rank.usable else f"{rank.name} (not usable)" for rank in ranking]
    intervals = np.column_stack([difference, difference - 2 * error, difference + 2 * error])
    yield Plot(
        "ranking",
        "How well each model predicts",
        "Lines extend two standard errors to either side. A model well to the left of 0 predicts the data worse.",
        partial(plot_differences, labels, intervals, "ELPD minus that of the first model"),
    )
    fits = {rank.name: result.models[rank.name] for rank in ranking}
    yield DefinitionList([(name, _describe_candidate(dataset, fit)) for name, fit in fits.items()])
    for name, fit in fits.items():
        if errors := [finding for finding in fit.verdict.findings if finding.severity == "error"]:
            yield FindingList(f"Why {name} is not usable", errors)


def _build_model_blocks(dataset: Dataset, result: CompareResult) -> Iterator[Block]:
    usable = [(rank.name, each) for rank in result.ranking if (each := result.models[rank.name].estimates)]
    series = [Series(*entry, style) for entry, style in zip(usable, cycle(SERIES_STYLES))]
    note = f"Posterior medians with {format_interval_name(result.level)}s, under each usable model."
    caption = "Where a test's markers lie apart, its estimate depends on the model."
    if len(series) > len(SERIES_STYLES):
        caption += f" Shown are the {len(SERIES_STYLES)} best of {len(series)} usable models."
    if any(result.models[name].effects for name, _ in usable):
        note += " A value that varies is a mean over the subjects or, if it is hierarchical, the central value."
    if test_labels := label_binary_tests(dataset):
        yield build_accuracy_table(test_labels, series, note)
        yield build_accuracy_plot(test_labels, series[: len(SERIES_STYLES)], caption, "accuracy-by-model")
    yield from build_auc_tables(series, note)
    yield build_prevalence_table(dataset, series, note)
    yield from build_spread_tables(result.spread)
