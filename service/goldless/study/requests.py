"""A validated job: one dataclass for each analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from goldless.arrays import Floats
from goldless.study import Priors
from goldless.study.assumptions import Assumptions
from goldless.study.ledger import LedgerSummary
from goldless.study.rules import Rule
from goldless.study.settings import SamplerSettings
from goldless.study.study import Study

DEFAULT_LEVEL = 0.95
DEFAULT_RESAMPLES = 1000

CriterionName = Literal["youden", "cost", "sensitivity", "specificity"]


@dataclass(frozen=True)
class CutoffCriterion:
    """How the best cut-off of an ordinal or continuous test is chosen."""

    name: CriterionName = "youden"
    minimum: float | None = None
    """For `sensitivity` and `specificity`: the required value. The other accuracy is maximized."""
    false_negative_cost: float = 1.0
    false_positive_cost: float = 1.0
    prevalence: float | None = None
    """For `cost`: where the test will be used; None means the prevalence among the study's subjects."""


@dataclass(frozen=True)
class Reporting:
    """The interval level, and optional additions to a fit's result."""

    level: float = DEFAULT_LEVEL
    at_prevalence: tuple[float, ...] = ()
    """Prevalences at which to give predictive values."""
    rules: tuple[Rule, ...] | None = None
    """Decision rules to evaluate; None means every k-of-n rule over all the tests."""
    per_population: bool = False
    """Give predictive values and patterns for each population even above 50 of them."""
    by_covariate: tuple[str, ...] = ()
    """Covariates by whose levels to give the mean probability of disease."""
    best_cutoff: Mapping[str, CutoffCriterion] = field(default_factory=dict)
    """By test; the default is Youden's index."""


@dataclass(frozen=True, eq=False)
class FitRequest:
    study: Study
    sampler: SamplerSettings
    reporting: Reporting = Reporting()
    ledger: LedgerSummary | None = None
    alternative_priors: Mapping[str, Priors] = field(default_factory=dict)


LatentMethod = Literal["latent_class", "map"]


@dataclass(frozen=True, eq=False)
class ClassicalRequest:
    study: Study
    """Its structure is independence, and only `map` uses its priors."""
    seed: int
    latent_methods: tuple[LatentMethod, ...] = ()
    composites: tuple[Rule, ...] = ()
    exclude_judged_test: bool = False
    """Evaluate each test against a composite of the others."""
    reference: int | None = None
    """The test to take as perfect."""
    resamples: int = DEFAULT_RESAMPLES
    level: float = DEFAULT_LEVEL
    predictive: bool = True
    """Give predictive values for each population."""
    ledger: LedgerSummary | None = None


@dataclass(frozen=True, eq=False)
class CompareRequest:
    models: Mapping[str, Study]
    """All have the same dataset and priors."""
    sampler: SamplerSettings
    reporting: Reporting = Reporting()
    alternative_priors: Mapping[str, Priors] = field(default_factory=dict)
    leave_out_tests: bool = False
    leave_out_populations: bool = False
    ledger: LedgerSummary | None = None


CovariateDistribution = tuple[float, float] | Mapping[str, float]
"""The mean and the standard deviation of a normal distribution, or the probability of each level."""


@dataclass(frozen=True, eq=False)
class PlanRequest:
    study: Study
    """The model and priors that each simulated study is fitted with. Its dataset supplies only names."""
    truth: Study
    """The model that the studies are simulated from."""
    assumed: Floats
    """A value for each row of `truth.layout`. A population's hierarchical accuracy holds the central value."""
    sizes: tuple[int, ...]
    """Subjects in each population, ascending."""
    simulations: int
    sampler: SamplerSettings
    target_width: float | None = None
    targets: tuple[str, ...] = ()
    """The parameters whose intervals are to reach `target_width`."""
    level: float = DEFAULT_LEVEL
    covariates: Mapping[str, CovariateDistribution] = field(default_factory=dict)
    herd_prevalence: float | None = None
    """The probability that a simulated population has its assumed prevalence, rather than none."""


@dataclass(frozen=True, eq=False)
class ReferenceBiasRequest:
    assumed: Assumptions
    """Of the components and, last, the new test."""
    rule: Rule
    """Over all the components."""
    prevalence: float
    prevalences: tuple[float, ...]
    subjects: int
    names: tuple[str, ...] = ()
    """Of the tests in `assumed`; "component 1", "component 2" and so on, then "test", if empty."""
