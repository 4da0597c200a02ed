"""How `auto` treated dependence in a result that is not averaged, including the search of stored format 1."""

from collections.abc import Iterator

from goldless.formatting import format_count, format_p_value
from goldless.presentation.estimates import is_averaged
from goldless.results.fit import FitResult
from goldless.results.resolved import ResolvedModel
from goldless.results.selection import Selection, TriedStructure
from goldless.web.report.blocks import Block, Cell, DefinitionList, Row, Table
from goldless.web.report.cells import make_difference_cell
from goldless.web.report.spread import build_spread_tables

_OUTCOMES_WITHOUT_SEARCH = {
    "independence_fits": "The model with independent tests passed its predictive checks, so no other was tried.",
    "dependence_untestable": "The design cannot show dependence between tests, so no other model was tried.",
    "design_unusable": "The data or the design have a problem that no model would solve, so no other was tried.",
}


def describe_selection(selection: Selection, model: ResolvedModel) -> str:
    if selection.outcome == "dependence_untestable" and model.dependence:
        return "The two tests share a mechanism, so they were taken to be dependent, and no other model was tried."
    if selection.outcome in _OUTCOMES_WITHOUT_SEARCH:
        return _OUTCOMES_WITHOUT_SEARCH[selection.outcome]
    outcome = "does not pass them all either" if selection.outcome == "nothing_fits" else "passes them"
    return (
        "A first fit with independent tests failed its predictive checks, so the model was chosen from the data, by "
        f"leave-one-out prediction ({format_count(selection.structures_scored, 'structure')} scored, "
        f"{format_count(len(selection.candidates), 'model')} sampled). The reported model {outcome}. "
        "The intervals do not allow for that choice."
    )


def _make_status_cell(candidate: TriedStructure) -> Cell:
    if candidate.chosen:
        return Cell("Chosen")
    if candidate.degenerate:
        return Cell("Degenerate", flagged=True)
    return Cell("Supported" if candidate.supported else "Worse")


def build_selection_blocks(result: FitResult) -> Iterator[Block]:
    if (selection := result.selection) is None or is_averaged(result):
        return
    yield DefinitionList([("Choice of model", describe_selection(selection, result.model))])
    rows: list[Row] = [
        [
            candidate.name,
            _make_status_cell(candidate),
            "passes" if candidate.fits else "fails",
            format_p_value(candidate.p_value),
            make_difference_cell(candidate.elpd_difference, candidate.elpd_difference_se),
        ]
        for candidate in selection.candidates
        if candidate.fits is not None
    ]
    if rows:
        note = (
            "The difference in leave-one-out predictive density is from the first model. A supported model is too "
            "close to be ruled out. In a degenerate one, the classes no longer represent disease status."
        )
        columns = ("Dependence", "Status", "Checks", "Fit, p", "ELPD difference (SE)")
        yield Table("Models that were sampled", columns, rows, note, 3)
    yield from build_spread_tables(result.spread)
