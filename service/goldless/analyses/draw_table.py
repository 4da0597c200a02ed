"""The names under which a study's draws are stored, and the study and draws of a stored result."""

from dataclasses import replace

from goldless.analyses.outcome import DrawTable
from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.models.dependence import AveragedDependence
from goldless.results.fit import FitResult
from goldless.study import Study
from goldless.summaries.estimands import find_baseline_rows
from goldless.summaries.resolved import restore_study


def get_draw_names(study: Study) -> tuple[str, ...]:
    """Name each row of the layout. A base value gets a prefix, so that it is not taken for the reported mean."""
    names = list(study.layout.names)
    for row in find_baseline_rows(study).tolist():
        names[row] = f"baseline_{names[row]}"
    return tuple(names)


def select_chains(study: Study, draws: DrawTable) -> Floats:
    """Return (parameters, chains, draws), with the rows of `study.layout`."""
    if (names := get_draw_names(study)) == draws.names:
        return draws.values
    rows = {name: row for row, name in enumerate(draws.names)}
    return draws.values[[rows[name] for name in names]]


def restore_sampled_study(dataset: Dataset, result: FitResult) -> Study:
    """Return the study that a stored result's draws come from. Its model and priors may differ from the job's."""
    study = restore_study(dataset, result.model, result.priors, result.effects)
    is_averaged = result.selection is not None and result.selection.outcome == "averaged"
    return replace(study, structure=AveragedDependence()) if is_averaged else study
