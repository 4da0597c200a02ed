"""Sensitivity analyses: a model refitted under other priors, or without part of the data."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping

from goldless.formatting import format_count, format_list
from goldless.presentation.stored_job import StoredJob
from goldless.results.refit import Refit
from goldless.results.resolved import ResolvedPriors
from goldless.web.report.blocks import Block, Cell, Row, Table
from goldless.web.report.cells import format_points, make_percentage_cell
from goldless.web.report.descriptions import describe_prior, describe_shared_prior, format_full_list, index_priors
from goldless.web.report.findings import get_finding_title
from goldless.web.report.parameter_titles import format_parameter_name, iterate_estimands

_MAX_LISTED_PREVALENCES = 10
_MAX_LISTED_PARAMETERS = 12


def describe_refits(description: str, preposition: str, refits: Mapping[str, Refit]) -> Iterator[str]:
    """Yield a sentence with the outcome of `refits`, if there are any."""
    outcomes = []
    if names := [name for name, refit in refits.items() if refit.moved]:
        outcomes.append(f"some estimates changed materially {preposition} {format_full_list(names)}")
    if names := [name for name, refit in refits.items() if refit.estimates is None]:
        outcomes.append(f"there was no usable result {preposition} {format_full_list(names)}")
    if refits:
        outcome = "; ".join(outcomes) or "no estimate changed materially"
        yield f"As a sensitivity analysis, the model was refitted {description}: {outcome}."


def describe_prior_refits(refits: Mapping[str, Refit]) -> Iterator[str]:
    yield from describe_refits(f"under {format_count(len(refits), 'alternative set')} of priors", "under", refits)


def build_refit_tables(title: str, heading: str, refits: Mapping[str, Refit]) -> Iterator[Table]:
    note = "The shift is from the reported median. Those too large to ignore are marked as moved."
    if any(each.estimates and len(each.estimates.prevalence) > _MAX_LISTED_PREVALENCES for each in refits.values()):
        note += " Prevalences are listed only if they moved."
    if refits:
        yield Table(title, (heading, "Parameter", "Estimate, %", "Shift, points"), list(_make_rows(refits)), note, 2)


def _make_rows(refits: Mapping[str, Refit]) -> Iterator[Row]:
    for name, refit in refits.items():
        if (estimates := refit.estimates) is None:
            reason = get_finding_title(refit.verdict.findings[0].code)
            yield [name, Cell("Not usable", f"({reason})", flagged=True), "", ""]
            continue
        lists_prevalences, moved = len(estimates.prevalence) <= _MAX_LISTED_PREVALENCES, set(refit.moved)
        for index, (parameter, summary) in enumerate(iterate_estimands(estimates, estimates.auc)):
            has_moved = parameter in moved
            if has_moved or lists_prevalences or not parameter.startswith("prevalence"):
                shift = Cell(format_points(summary.shift), "(moved)" if has_moved else "", has_moved)
                title = format_parameter_name(parameter)
                yield [name if index == 0 else "", title, make_percentage_cell(summary), shift]


def _describe_by_parameter(job: StoredJob, priors: ResolvedPriors) -> dict[str, str]:
    described = {name: describe_prior(prior) for name, prior in index_priors(priors).items()}
    names = (f"prevalence[{population}]" for population in job.dataset.populations)
    return described | dict.fromkeys((name for name in names if name not in described), describe_shared_prior(priors))


def _make_prior_rows(job: StoredJob, main_priors: ResolvedPriors, refits: Mapping[str, Refit]) -> Iterator[Row]:
    main = _describe_by_parameter(job, main_priors)
    for name, refit in refits.items():
        if refit.priors is None:
            # A result of stored format 1 lacks the resolved priors.
            entry = json.dumps(job.document["alternative_priors"][name], ensure_ascii=False)
            yield [name, "All, as given in the job", entry, "see the table of priors"]
            continue
        alternative, groups = _describe_by_parameter(job, refit.priors), defaultdict(list)
        for parameter in main | alternative:
            if len(set(pair := (alternative.get(parameter, "none"), main.get(parameter, "none")))) > 1:
                groups[pair].append(format_parameter_name(parameter))
        for index, (pair, titles) in enumerate(groups.items()):
            yield [name if index == 0 else "", format_list(titles, limit=_MAX_LISTED_PARAMETERS), *pair]
        if not groups:
            yield [name, "No prior differs", "", ""]


def build_prior_refit_blocks(
    job: StoredJob, main_priors: ResolvedPriors, refits: Mapping[str, Refit], title: str
) -> Iterator[Block]:
    """Yield how each set differs from `main_priors`, and the estimates under it in a table named `title`."""
    if refits:
        columns = ("Set", "Parameters", "In this set", "In the main analysis")
        note = "A parameter that is not listed has the same prior as in the main analysis."
        yield Table(
            "The alternative sets of priors", columns, list(_make_prior_rows(job, main_priors, refits)), note, 4
        )
        yield from build_refit_tables(title, "Priors", refits)
