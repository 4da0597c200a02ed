"""The tables of a study plan."""

from goldless.cli.results.tables import Renderables, build_table, format_heading, format_provenance
from goldless.formatting import format_count, format_number, format_proportion
from goldless.presentation.estimates import iterate_parameters
from goldless.results.plan import PlanResult


def render_plan(result: PlanResult, unreliable: bool) -> Renderables:
    if result.target_width:
        needed = f"{result.size_needed:,} in each population" if result.size_needed else "none of these sizes"
        yield format_heading(f"Subjects needed for intervals no wider than {result.target_width:g}: {needed}")
    yield build_table(
        ("Subjects per population", "Fraction usable", "Widest interval"),
        (
            (f"{size.size:,}", format_proportion(size.usable_share, 2), format_number(size.widest, 3))
            for size in result.sizes
        ),
    )
    if result.verdict.usable or unreliable:
        rows: dict[str, list[str]] = {}
        for size in result.sizes:
            for name, planned in (*iterate_parameters(size), *(size.effects or {}).items()):
                cell = f"{format_number(planned.width, 3)} ({format_proportion(planned.coverage, 2)})"
                rows.setdefault(name, [name]).append(cell)
        yield build_table(("Median width (coverage)", *(f"{size.size:,}" for size in result.sizes)), rows.values())
    studies = format_count(result.simulations, "simulated study", "simulated studies")
    yield f"{studies} of each size; {format_provenance(result.provenance)}"
