"""The model and priors that an analysis used. In JSON they are valid as the `model` and `priors` of a job."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from goldless.models.classes import ClassName
from goldless.models.dependence.structure import ModelType
from goldless.results.effects import EffectTarget
from goldless.results.fields import Key
from goldless.results.summary import Label


@dataclass(frozen=True, slots=True)
class ResolvedTerm:
    tests: tuple[str, ...]
    class_name: Annotated[ClassName, Key("class")]
    positive: bool | None = None
    beta: tuple[float, ...] | None = None
    loadings: str | None = None
    loading_sd: float | None = None

    @property
    def options(self) -> dict[str, object]:
        """The options that apply to this type of term."""
        names = (option.name for option in fields(self) if option.default is None)
        return {name: value for name in names if (value := getattr(self, name)) is not None}


@dataclass(frozen=True, slots=True)
class ResolvedModel:
    type: ModelType
    dependence: tuple[ResolvedTerm, ...]


@dataclass(frozen=True, slots=True)
class ResolvedPrior:
    beta: tuple[float, ...] | None = None
    range: tuple[float, ...] | None = None
    fixed: float | None = None
    logit_normal: tuple[float, ...] | None = None
    zero_probability: float | None = None


@dataclass(frozen=True, slots=True)
class ResolvedPriors:
    prevalence: Mapping[str, ResolvedPrior]
    """A population that is absent is pooled."""
    sensitivity: Mapping[str, ResolvedPrior]
    specificity: Mapping[str, ResolvedPrior]
    pooling: bool
    auc: Mapping[str, ResolvedPrior] | None = None
    herd_prevalence: ResolvedPrior | None = None
    default: ResolvedPrior | None = None
    """With `herd_prevalence` and no pooling: the prior of an infected population that is absent from `prevalence`."""


@dataclass(frozen=True, slots=True)
class CoefficientPrior:
    normal: Annotated[tuple[float, ...], "The mean and the standard deviation."]


@dataclass(frozen=True, slots=True)
class ResolvedEffect:
    on: EffectTarget
    test: str | None = None
    covariate: str | None = None
    reference: Label | None = None
    prior: CoefficientPrior | None = None
    by: str | None = None
    hierarchical: bool | None = None


@dataclass(frozen=True, slots=True)
class ResolvedScale:
    """How the results of an ordinal or continuous test were analysed."""

    type: Literal["ordinal", "continuous"]
    levels: Annotated[tuple[Label, ...] | None, "Of an ordinal test, from the most negative."] = None
    direction: Literal["higher", "lower"] | None = None
    distribution: Literal["binormal", "normal"] | None = None
    cutoffs: Annotated[tuple[Label, ...] | None, "The job's own."] = None
    edges: Annotated[tuple[float, ...] | None, "Between the bins of a continuous test, ascending."] = None
