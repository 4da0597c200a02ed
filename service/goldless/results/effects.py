"""Estimates of how prevalence and accuracy vary with covariates and between populations."""

from dataclasses import dataclass
from typing import Annotated, Literal

from goldless.results.summary import Band, Label, Summary

EffectTarget = Literal["prevalence", "sensitivity", "specificity"]


@dataclass(frozen=True, slots=True, kw_only=True)
class EffectEstimates:
    on: EffectTarget
    test: Annotated[str | None, "Null for an effect on prevalence."]
    covariate: str
    level: Annotated[str | None, "The level of a categorical covariate; null for a numeric one."]
    reference: Annotated[Label, "The level that `level` is compared with, or the value at which a number is centred."]
    coefficient: Annotated[Summary, "On the logit scale, and per unit of a numeric covariate."]
    odds_ratio: Summary
    probability_positive: Annotated[float, "The probability that the coefficient is above 0."]


@dataclass(frozen=True, slots=True, kw_only=True)
class EffectCurve:
    """A prevalence or accuracy with the other covariates at their references, averaged over the populations."""

    on: EffectTarget
    test: Annotated[str | None, "Null for an effect on prevalence."]
    covariate: str
    values: Annotated[tuple[Label, ...], "A grid over a numeric covariate's range, or a categorical one's levels."]
    probability: Annotated[Band, "At each of `values`."]


@dataclass(frozen=True, slots=True)
class PopulationAccuracy:
    sensitivity: Summary
    specificity: Summary
    subjects: Annotated[int, "Those with a result of the test."]


@dataclass(frozen=True, slots=True)
class Heterogeneity:
    """The variation between populations on the logit scale. Only hierarchical accuracies have entries."""

    sensitivity_sd: Summary | None = None
    specificity_sd: Summary | None = None
    correlation: Summary | None = None


@dataclass(frozen=True, slots=True)
class RocPath:
    sensitivity: tuple[float, ...]
    specificity: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class SummaryRoc:
    """Each region is a closed polygon: an ellipse on the logit scale that holds `level` of the draws."""

    credible_region: Annotated[RocPath, "Of the central sensitivity and specificity."]
    prediction_region: Annotated[RocPath, "Of those in a new population."]
    curve: Annotated[RocPath, "The median sensitivity given the specificity, over the populations' specificities."]


@dataclass(frozen=True, slots=True)
class CovariateLevel:
    subjects: int
    disease_probability: Annotated[Summary, "The mean of these subjects' probabilities of disease given their results."]
