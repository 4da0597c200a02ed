"""The section on the model, the priors and their influence."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from math import isnan

import numpy as np

from goldless.arrays import Floats
from goldless.draws.quantiles import compute_quantiles
from goldless.errors import AnalysisError
from goldless.formatting import NOT_AVAILABLE, format_count, format_number
from goldless.models.model import ACCURACIES
from goldless.models.priors import POOLED_PRIOR, BetaPrior, FreedomPrior, HierarchicalPrior, LocationScalePrior
from goldless.models.priors.beta import compute_beta_mass
from goldless.presentation.estimates import is_averaged
from goldless.presentation.stored_job import StoredJob
from goldless.results.estimates import PriorInfluence
from goldless.results.fit import Identifiability
from goldless.results.resolved import ResolvedModel, ResolvedPriors
from goldless.web.plots.canvas import Canvas
from goldless.web.plots.posteriors import plot_prior_posterior
from goldless.web.report.blocks import Block, Cell, DefinitionList, Plot, Row, Section, Table, mark_unreliable
from goldless.web.report.descriptions import (
    MODEL_NAMES,
    describe_herd_prior,
    describe_pooling,
    describe_prior,
    describe_term,
    describe_term_prior,
    format_normal,
    index_priors,
)
from goldless.web.report.effect_descriptions import Effects, describe_effects
from goldless.web.report.findings import replace_api_names
from goldless.web.report.fit_context import FitContext
from goldless.web.report.scale_descriptions import describe_scales, list_graded_tests
from goldless.web.report.selection import build_selection_blocks

_PLOT_NAME = "prior-posterior"
_MAX_PRIOR_DRAWS = 4000
_CDF_LEVELS = np.concatenate([[0, 0.005, 0.02], np.linspace(0.05, 0.95, 13), [0.98, 0.995, 1]])
# The joint prior is drawn by rejection sampling, which can be slow with more dependence terms.
_MAX_TERMS_FOR_PRIOR_DRAWS = 6


def build_model_section(context: FitContext) -> Section:
    result, identifiability = context.result, context.result.identifiability
    entries = [
        *list_model_entries(None if is_averaged(result) else result.model, result.priors),
        *list_effect_entries(result.effects, list_graded_tests(context.dataset)),
        *(("Scales", text) for text in describe_scales(context.dataset)),
        *list_mechanism_entries(context.job),
        ("Identifiability", _describe_identifiability(identifiability, is_averaged(result))),
        *(("Remedy", replace_api_names(text)) for text in identifiability.remedies if not identifiability.identified),
    ]
    blocks: list[Block] = [
        DefinitionList(entries),
        *build_selection_blocks(result),
        _build_prior_table(context),
        *mark_unreliable(_build_prior_plots(context), "The posteriors", unless=context.is_usable),
    ]
    return Section("model", "Model and priors", blocks)


def list_model_entries(model: ResolvedModel | None, priors: ResolvedPriors) -> Iterator[tuple[str, str]]:
    """`model` is None for a posterior that is averaged over structures."""
    yield "Model", f"Two latent classes. {MODEL_NAMES[model.type if model else 'averaged']}."
    for term in model.dependence if model else ():
        yield "Dependence", f"A {describe_term(term)}. Prior: {describe_term_prior(term)}."
    yield from (("Freedom", text) for text in describe_herd_prior(priors))
    yield from (("Pooling", text) for text in describe_pooling(priors))


def list_effect_entries(effects: Effects, graded_tests: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    return (("Effects", text) for text in describe_effects(effects, graded_tests))


def list_mechanism_entries(job: StoredJob) -> Iterator[tuple[str, str]]:
    if mechanisms := job.format_mechanisms():
        yield "Mechanisms", f"{mechanisms}."


def _describe_identifiability(design: Identifiability, averaged: bool) -> str:
    scope = "Not counting the dependence terms that are averaged over: " if averaged else ""
    parameters = "all of these parameters" if averaged else "every parameter"
    if design.rank >= design.parameters:
        conclusion = f"The data can determine {parameters}."
    elif design.identified:
        conclusion = f"The data alone cannot determine {parameters}; informative priors determine the rest."
    else:
        conclusion = f"The data and the priors together cannot determine {parameters}."
    return (
        f"{scope}{format_count(design.parameters, 'free parameter')}, "
        f"degrees of freedom {design.degrees_of_freedom:,}, rank {design.rank:,}. {conclusion}"
    )


def _make_influence_cell(influence: PriorInfluence | None) -> Cell:
    if influence is None or isnan(influence.prior_share):
        return Cell(NOT_AVAILABLE)
    detail = "(prior-driven)" if influence.prior_driven else ""
    return Cell(format_number(100 * influence.prior_share, 0), detail, influence.prior_driven)


def _build_prior_table(context: FitContext) -> Table:
    resolved, columns, note = index_priors(context.result.priors), ["Parameter", "Prior", "Kind"], ""
    if context.is_usable:
        columns.append("Share from the priors, %")
        note = "The share is approximately the fraction of an estimate's precision that comes from the priors."
    rows: list[Row] = []
    for row, parameter in enumerate(context.study.layout.parameters):
        prior, name = parameter.prior, parameter.name
        if parameter.block_name.removeprefix("population_") in ACCURACIES and parameter.test is not None:
            # Each population's separate accuracy has the test's prior.
            name = f"{parameter.block_name.removeprefix('population_')}[{context.dataset.tests[parameter.test]}]"
        kind = "known" if prior.fixed is not None else "informative" if prior.is_informative else "vague"
        if isinstance(prior, LocationScalePrior) and parameter.block_name == "coefficient":
            description, kind = format_normal(prior.location, prior.scale), NOT_AVAILABLE
        elif name in resolved and not isinstance(prior, HierarchicalPrior):
            description = describe_prior(resolved[name])
        else:
            continue
        cells: list[Cell | str] = [context.format_title(row), description, kind]
        if context.is_usable:
            cells.append(_make_influence_cell(context.estimates.prior_influence.get(parameter.name)))
        rows.append(cells)
    return Table("Priors", columns, rows, note, 3, collapse_above=30)


def _compute_beta_cdf(prior: BetaPrior, points: Floats) -> Floats:
    limits = np.clip(points, prior.lower, prior.upper)
    return np.array([compute_beta_mass(prior.a, prior.b, prior.lower, limit) / prior.mass for limit in limits])


def _compute_empirical_cdf(draws: Floats, points: Floats) -> Floats:
    return np.asarray(np.interp(points, compute_quantiles(draws, _CDF_LEVELS), _CDF_LEVELS))


def _make_prior_cdfs(context: FitContext, rows: list[int]) -> dict[int, Callable[[Floats], Floats]]:
    """Return the prior CDF of each row: exact for a beta prior, otherwise from draws if they are feasible."""
    study, parameters = context.study, context.study.layout.parameters
    # The prior over structures cannot be drawn, and no row that is plotted depends on it.
    model = study.model if study.structure.terms else study.independent.model
    cdfs: dict[int, Callable[[Floats], Floats]] = {
        row: partial(_compute_beta_cdf, prior) for row in rows if isinstance(prior := parameters[row].prior, BetaPrior)
    }
    if len(cdfs) < len(rows) and len(model.dependence.terms) <= _MAX_TERMS_FOR_PRIOR_DRAWS:
        with suppress(AnalysisError):
            draw_count = int(np.clip(200_000 / len(parameters), 200, _MAX_PRIOR_DRAWS))
            draws = model.prior.draw(context.make_rng(_PLOT_NAME), draw_count)
            by_name = dict(zip(model.layout.names, draws, strict=True))
            cdfs = {row: partial(_compute_empirical_cdf, by_name[parameters[row].name]) for row in rows} | cdfs
    return cdfs


def _build_prior_plots(context: FitContext) -> Iterator[Plot]:
    parameters, influences = context.study.layout.parameters, context.estimates.prior_influence
    prior_shares = {
        row: float(np.nan_to_num(each.prior_share)) if (each := influences.get(parameters[row].name)) else 0.0
        for row in context.reported_rows.tolist()
        # A pooled prevalence has no prior of its own, and one that may be 0 has no density.
        if parameters[row].prior != POOLED_PRIOR and not isinstance(parameters[row].prior, FreedomPrior)
    }
    rows = context.select_panel_rows(prior_shares)
    if (theta := context.theta) is None or not rows:
        return

    def draw() -> Canvas:
        cdfs = _make_prior_cdfs(context, rows)
        titles, proportions = list(map(context.format_title, rows)), list(map(context.is_proportion, rows))
        return plot_prior_posterior(titles, proportions, theta[rows], [cdfs.get(row) for row in rows])

    caption = (
        "What was believed before the study (dashed) and after it (shaded), on one scale. "
        "Where the two look alike, the data added little and the prior determines the estimate."
    )
    if len(rows) < len(prior_shares):
        caption += f" Shown are the {len(rows)} parameters that depend most on their priors."
    yield Plot(_PLOT_NAME, "Prior against posterior", caption, draw)
