"""The sections on model fit and on convergence."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from goldless.draws.diagnostics import MAX_RHAT, MIN_ESS, compute_diagnostics
from goldless.formatting import NOT_AVAILABLE, format_count, format_number, format_p_clause
from goldless.web.plots.labels import typeset_minus
from goldless.web.plots.matrices import plot_residuals
from goldless.web.plots.posteriors import plot_autocorrelation, plot_traces
from goldless.web.report.agreement import build_pair_matrix
from goldless.web.report.blocks import Block, Cell, DefinitionList, Plot, Row, Section, Table
from goldless.web.report.fit_context import FitContext
from goldless.web.report.patterns import build_pattern_check_blocks

_MAX_TABLE_ROWS = 200
_MAX_DIAGNOSED_ROWS = 500


def build_fit_section(context: FitContext) -> Section:
    fit = context.result.fit
    is_subsample = fit.subjects_checked < context.dataset.subject_count
    scope = f" on a random {fit.subjects_checked:,} subjects" if is_subsample else ""
    criteria = {"DIC": format_number(fit.dic), "AIC": format_number(fit.aic), "WAIC": format_number(fit.waic)}
    entries = [
        ("Predictive check", f"{format_p_clause(fit.p_value)} for G²{scope}. A value under 0.05 indicates a poor fit."),
        ("Criteria", ", ".join(f"{name} {text}" for name, text in criteria.items() if text != NOT_AVAILABLE) + "."),
        (
            "Leave-one-out",
            f"ELPD {typeset_minus(format_number(fit.elpd_loo))} (SE {format_number(fit.elpd_loo_se)}), by PSIS.",
        ),
    ]
    plots = *build_pattern_check_blocks(context), *_build_residual_plots(context)
    return Section("fit", "Fit to the data", [DefinitionList(entries), *plots])


def _build_residual_plots(context: FitContext) -> Iterator[Plot]:
    tests, pairs = context.dataset.tests, context.result.fit.pairs
    if not pairs:
        return
    by_class = [pair.diseased for pair in pairs], [pair.healthy for pair in pairs]
    residuals = [[check.residual_correlation for check in checks] for checks in by_class]
    # A failure is attributed to the class with the lower p-value.
    p_values = np.array([[check.p_value for check in checks] for checks in by_class])
    failures = (p_values == np.fmin(*p_values)) & [pair.fails for pair in pairs]
    make_matrix = partial(build_pair_matrix, tests, [pair.tests for pair in pairs])
    caption = (
        "The correlation between two tests that the model leaves unexplained; it should be near 0. Blue pairs agree "
        "more than predicted, and orange less. A boxed pair is beyond chance. A blank cell could not be checked."
    )
    draw = partial(plot_residuals, tests, make_matrix(*residuals), make_matrix(*failures.tolist()) == 1)
    yield Plot("residuals", "Pairwise residual correlations", caption, draw)


def build_convergence_section(context: FitContext) -> Section:
    diagnostics = context.result.diagnostics
    if not len(context.study.layout.free):
        return Section(
            "convergence", "Convergence", [DefinitionList([("Sampling", "None: every parameter is fixed.")])]
        )
    thinning = f", thinned by {diagnostics.thin:,}" if diagnostics.thin > 1 else ""
    entries = [
        ("Draws", f"{format_count(diagnostics.chains, 'chain')} of {diagnostics.draws:,} after warm-up{thinning}."),
        ("R-hat", f"At most {format_number(diagnostics.max_rhat, 3)}. It must not exceed {MAX_RHAT}."),
        (
            "Effective draws",
            f"At least {format_number(diagnostics.min_ess_bulk, 0)} in the bulk and "
            f"{format_number(diagnostics.min_ess_tail, 0)} in the tails. Both must reach {MIN_ESS}.",
        ),
        ("Divergences", f"{diagnostics.divergences:,}."),
    ]
    statistics = _collect_statistics(context)
    scores = {row: _score_mixing(*values) for row, values in statistics.items()}
    rows = sorted(sorted(scores, key=lambda row: -scores[row])[:_MAX_TABLE_ROWS])
    table = Table(
        "Diagnostics by parameter",
        ("Parameter", "R-hat", "Bulk ESS", "Tail ESS"),
        [_make_diagnostics_row(context.format_title(row), *statistics[row]) for row in rows],
        f"The {len(rows)} that mixed worst, of {len(scores):,}." if len(rows) < len(scores) else "",
        collapse_above=18,
    )
    blocks: list[Block] = [DefinitionList(entries)]
    if rows:
        blocks += [table, *_build_chain_plots(context, context.select_panel_rows(scores), len(scores))]
    return Section("convergence", "Convergence", blocks)


def _collect_statistics(context: FitContext) -> dict[int, list[float]]:
    """Return the R-hat, bulk ESS and tail ESS by row. Those that the result lacks are computed from the draws."""
    summaries = ((row, context.summaries[row]) for row in context.reported_rows.tolist())
    statistics = {
        row: np.array([each.rhat, each.ess_bulk, each.ess_tail], dtype=np.float64).tolist() for row, each in summaries
    }
    model = context.study.model
    rows = np.setdiff1d(
        model.monitored_rows, np.union1d(context.reported_rows, np.arange(len(model.layout))[model.dependence_rows])
    )
    if context.chains is not None and 0 < len(rows) <= _MAX_DIAGNOSED_ROWS:
        computed = compute_diagnostics(context.chains[rows])
        columns = np.column_stack([computed.rhat, computed.ess_bulk, computed.ess_tail])
        statistics |= zip(rows.tolist(), columns.tolist(), strict=True)
    return statistics


def _score_mixing(rhat: float, *sizes: float) -> float:
    """Return a score that exceeds 1 if the parameter has not converged, and is infinite if that is unknown."""
    score = np.max([(rhat - 1) / (MAX_RHAT - 1), *(MIN_ESS / np.maximum(sizes, 1))])
    return np.inf if np.isnan(score) else float(score)


def _make_diagnostics_row(title: str, rhat: float, *sizes: float) -> Row:
    def make_cell(text: str, passes: bool, warning: str) -> Cell:
        return Cell(text) if passes else Cell(text, warning, flagged=True)

    return [
        title,
        make_cell(format_number(rhat, 3), rhat <= MAX_RHAT, "(too high)"),
        *(make_cell(format_number(ess, 0), ess >= MIN_ESS, "(too low)") for ess in sizes),
    ]


def _build_chain_plots(context: FitContext, rows: list[int], total: int) -> Iterator[Plot]:
    if context.chains is None:
        return
    values, titles = context.chains[rows], [context.format_title(row) for row in rows]
    scope = f" Shown are the {len(rows)} of {total:,} parameters that mixed worst." if len(rows) < total else ""
    axis_note = "" if context.is_usable else " The axes are omitted, because the result is not usable."
    yield Plot(
        "traces",
        "Traces",
        "The chains should overlap in one horizontal band. A drift, a long flat stretch or a chain apart from the "
        f"others means that the sampler has not converged.{scope}{axis_note}",
        partial(plot_traces, titles, [context.is_proportion(row) for row in rows], values, context.is_usable),
        watermarked=not context.is_usable,
    )
    yield Plot(
        "autocorrelation",
        "Autocorrelation",
        "The bars should fall to about 0 within a few lags. If they stay high, each draw adds little and a longer "
        f"run is needed.{scope}",
        partial(plot_autocorrelation, titles, values),
    )
