"""The tables of a comparison of models."""

from goldless.cli.results.fit import render_fit
from goldless.cli.results.tables import Renderables, build_table, format_heading, format_verdict
from goldless.formatting import format_number, format_p_value, format_proportion
from goldless.presentation.estimates import iterate_parameters
from goldless.presentation.stored_job import StoredJob
from goldless.results.compare import CompareResult, Rank


def render_comparison(job: StoredJob, result: CompareResult, unreliable: bool) -> Renderables:
    headings = ("Model", "Usable", "elpd (LOO)", "Difference (SE)", "DIC", "AIC", "p", "Findings")
    yield build_table(headings, map(_make_rank_row, result.ranking))
    for name, fit in result.models.items():
        if name == result.best:
            yield format_heading(f"Best model: {name}")
            yield from render_fit(job, fit, unreliable)
        elif result.best is None:
            yield format_heading(f"Model: {name}")
            yield format_verdict(fit.verdict, job.acknowledged)
            yield from render_fit(job, fit, unreliable)
    if result.spread and len(result.spread.models) > 1:
        yield build_table(
            ("Across the well-supported models", "Lowest median", "Highest median"),
            (
                (name, format_proportion(spread.lowest), format_proportion(spread.highest))
                for name, spread in (
                    *((f"auc[{test}]", spread) for test, spread in (result.spread.auc or {}).items()),
                    *iterate_parameters(result.spread),
                )
            ),
        )
    kinds = {
        "priors": result.alternative_priors,
        "without test": result.leave_out.tests,
        "without population": result.leave_out.populations,
    }
    rows = [
        (f"{kind} {name}", (", ".join(refit.moved) or "none") if refit.estimates else "not usable")
        for kind, refits in kinds.items()
        for name, refit in refits.items()
    ]
    if rows:
        yield build_table(("Refit", "Estimates that changed"), rows, 2)


def _make_rank_row(rank: Rank) -> tuple[str, ...]:
    return (
        rank.name,
        "yes" if rank.usable else "NO",
        format_number(rank.elpd_loo),
        f"{format_number(rank.elpd_difference)} ({format_number(rank.elpd_difference_se)})",
        format_number(rank.dic),
        format_number(rank.aic),
        format_p_value(rank.p_value),
        ", ".join(rank.findings),
    )
