"""How the model type `auto` treated dependence."""

from dataclasses import dataclass
from typing import Annotated, Literal

from goldless.models.classes import ClassName
from goldless.results.fields import Key, PresentIf
from goldless.results.resolved import ResolvedModel

SelectionOutcome = Literal[
    "averaged", "independence_fits", "dependence_untestable", "design_unusable", "dependence_selected", "nothing_fits"
]


@dataclass(frozen=True, slots=True)
class TriedStructure:
    """One dependence structure. The fields after `probability` are those of results that chose a single structure."""

    name: str
    model: Annotated[ResolvedModel, "Valid in a job."]
    chosen: Annotated[bool, "It is the result's `model`."]
    probability: Annotated[float | None, "Its posterior probability."] = None
    supported: Annotated[bool | None, "It predicts the results about as well as the best structure."] = None
    fits: Annotated[bool | None, "It passes the predictive checks."] = None
    degenerate: Annotated[bool | None, "Its classes no longer represent disease status, so it was excluded."] = None
    p_value: float | None = None
    elpd_difference: Annotated[float | None, "From the best structure, by PSIS-LOO."] = None
    elpd_difference_se: float | None = None


@dataclass(frozen=True, slots=True)
class TermProbability:
    tests: tuple[str, ...]
    class_name: Annotated[ClassName, Key("class")]
    probability: Annotated[float, "The posterior probability that the term is in the model."]


@dataclass(frozen=True, slots=True)
class Selection:
    outcome: SelectionOutcome
    structures_scored: Annotated[int, "The number of structures that were evaluated."]
    candidates: Annotated[tuple[TriedStructure, ...], "The best supported first."]
    seconds: Annotated[float, "The time spent on dependence structures."]
    terms: Annotated[tuple[TermProbability, ...] | None, "The posterior probability of each dependence term."] = None
    excluded_probability: Annotated[
        float | None,
        "The posterior mass that was removed because a dependence term took over the role of the classes.",
        PresentIf(lambda selection: selection.terms is not None),
    ] = None
