"""The `estimates` of a fit. A derived quantity is None where it is undefined, as LR+ is at a specificity of 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from goldless.models.classes import ClassName
from goldless.results.effects import (
    CovariateLevel,
    EffectCurve,
    EffectEstimates,
    Heterogeneity,
    PopulationAccuracy,
    SummaryRoc,
)
from goldless.results.fields import Key, PresentIf
from goldless.results.roc import BestCutoff, CutoffEstimates, HistogramBin, RocCurve
from goldless.results.summary import Label
from goldless.results.summary import Summary as Summary
from goldless.study.rules import RuleName

Assumption = Literal["independence", "equal_accuracy"]


@dataclass(frozen=True, slots=True)
class PredictiveValuesAt:
    prevalence: float
    ppv: Summary | None
    npv: Summary | None


@dataclass(frozen=True, slots=True)
class AccuracyEstimates:
    sensitivity: Summary
    specificity: Summary


@dataclass(frozen=True, slots=True)
class TestEstimates:
    """An accuracy that varies is the mean over the subjects of its class, or if it is hierarchical, the central value.

    For an ordinal or continuous test, the required fields are those at `cutoff`.
    """

    sensitivity: Summary
    specificity: Summary
    ppv: Annotated[
        Mapping[str, Summary | None], "By population. Empty above 50 of them, unless `reporting.per_population` is set."
    ]
    npv: Annotated[Mapping[str, Summary | None], "Like `ppv`."]
    youden: Annotated[Summary | None, "Sensitivity + specificity - 1."]
    lr_positive: Summary | None
    lr_negative: Summary | None
    at_prevalence: Annotated[tuple[PredictiveValuesAt, ...], "For each of `reporting.at_prevalence`."]
    by_population: Annotated[
        Mapping[str, PopulationAccuracy] | None, "If an accuracy differs by population: those with results of the test."
    ] = None
    heterogeneity: Annotated[Heterogeneity | None, "If an accuracy is hierarchical."] = None
    predicted: Annotated[AccuracyEstimates | None, "In a new population, if an accuracy is hierarchical."] = None
    summary_roc: Annotated[SummaryRoc | None, "If both accuracies are hierarchical."] = None
    cutoff: Annotated[Label | None, "The first of the job's `cutoffs`, or if it has none, the best cut-off."] = None
    auc: Annotated[Summary | None, "For an ordinal or continuous test, like the fields below."] = None
    cutoffs: Annotated[tuple[CutoffEstimates, ...] | None, "From the most sensitive to the most specific."] = None
    best_cutoff: Annotated[BestCutoff | None, "Absent if no cut-off meets the job's requirement."] = None
    roc: RocCurve | None = None
    histogram: Annotated[tuple[HistogramBin, ...] | None, "From the most negative result to the most positive."] = None


@dataclass(frozen=True, slots=True)
class DependenceEstimates:
    tests: Annotated[tuple[str, ...], "In the order of the request."]
    class_name: Annotated[ClassName, Key("class")]
    covariance: Annotated[Summary | None, "For `fixed_effect`."] = None
    correlation: Annotated[Summary | None, "For `fixed_effect`.", PresentIf(lambda term: bool(term.covariance))] = None
    loadings: Annotated[Mapping[str, Summary] | None, "For `random_effect`, by test."] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Difference(Summary):
    probability_first_better: float


@dataclass(frozen=True, slots=True)
class TestDifferences:
    tests: Annotated[tuple[str, ...], "The differences are the first minus the second."]
    sensitivity: Difference
    specificity: Difference
    auc: Annotated[Difference | None, "If both tests are ordinal or continuous."] = None


@dataclass(frozen=True, slots=True)
class RuleInPopulation:
    ppv: Summary | None
    npv: Summary | None
    overdiagnosed: Summary | None
    underdiagnosed: Summary | None


@dataclass(frozen=True, slots=True)
class RuleAtPrevalence(RuleInPopulation):
    prevalence: float


@dataclass(frozen=True, slots=True)
class RuleEstimates:
    rule: RuleName
    k: Annotated[int, "The minimum number of positive results that makes the rule positive."]
    tests: tuple[str, ...]
    sensitivity: Summary | None
    specificity: Summary | None
    overdiagnosed: Annotated[Summary | None, "The fraction of all subjects who are healthy and classified positive."]
    underdiagnosed: Annotated[Summary | None, "The fraction of all subjects who are diseased and classified negative."]
    populations: Mapping[str, RuleInPopulation]
    at_prevalence: tuple[RuleAtPrevalence, ...]


@dataclass(frozen=True, slots=True)
class Pooling:
    """The normal distribution of the pooled populations' logit prevalences."""

    mean: Summary
    sd: Summary


@dataclass(frozen=True, slots=True)
class PriorInfluence:
    prior_share: Annotated[float, "From 0, where the data alone determine the estimate, to 1, where the priors do."]
    shift: Annotated[float, "How far doubling the priors' weight moves the estimate, in posterior standard deviations."]
    prior_driven: bool


@dataclass(frozen=True, slots=True)
class AssumptionShift:
    assumption: Assumption
    violation: Annotated[str, "A plausible violation of the assumption."]
    shifts: Annotated[Mapping[str, float], "By parameter: the estimate under the violation, minus the reported one."]


@dataclass(frozen=True, slots=True)
class Estimates:
    prevalence: Annotated[Mapping[str, Summary], "By population."]
    overall_prevalence: Annotated[Summary | None, "Over all subjects."]
    pooling: Pooling | None
    tests: Mapping[str, TestEstimates]
    dependence: Annotated[tuple[DependenceEstimates, ...], "One entry for each term and class."]
    differences: tuple[TestDifferences, ...]
    rules: Annotated[tuple[RuleEstimates, ...], "Decision rules over the tests, under the fitted dependence."]
    prior_influence: Annotated[Mapping[str, PriorInfluence], "By parameter."]
    assumption_shifts: Annotated[
        tuple[AssumptionShift, ...],
        "For two independent tests: how far violations of the assumptions would move the estimates. Otherwise empty.",
        PresentIf(lambda _: True),
    ] = ()
    effects: Annotated[tuple[EffectEstimates, ...] | None, "One entry for each coefficient of a covariate."] = None
    curves: Annotated[tuple[EffectCurve, ...] | None, "One entry for each effect of a covariate."] = None
    baseline: Annotated[
        Mapping[str, Summary] | None,
        "By parameter: the value at the covariates' references, where the reported one is a mean over the subjects.",
    ] = None
    freedom: Annotated[
        Mapping[str, float] | None, "For each population that may be free of disease, the probability that it is."
    ] = None
    herd_prevalence: Annotated[Summary | None, "The probability that a population is infected."] = None
    by_covariate: Annotated[
        Mapping[str, Mapping[str, CovariateLevel]] | None, "For each of `reporting.by_covariate`, by level."
    ] = None
    omitted: Annotated[Mapping[str, str] | None, "Why a part of the result is empty or absent, by its key."] = None


@dataclass(frozen=True, slots=True)
class IndependenceEstimates:
    prevalence: Annotated[Mapping[str, Summary], "By population."]
    tests: Annotated[Mapping[str, AccuracyEstimates], "The binary tests."]
    auc: Annotated[Mapping[str, Summary] | None, "By ordinal or continuous test."] = None
