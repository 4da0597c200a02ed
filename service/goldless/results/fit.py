"""The result of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from goldless.results.common import Ledger, Level, Provenance, Verdict
from goldless.results.estimates import Estimates, IndependenceEstimates, Summary
from goldless.results.fields import PresentIf
from goldless.results.refit import Refit
from goldless.results.resolved import ResolvedEffect, ResolvedModel, ResolvedPriors, ResolvedScale
from goldless.results.selection import Selection
from goldless.results.spread import Spread


@dataclass(frozen=True, slots=True)
class Diagnostics:
    """A statistic is undefined if it is unknown for any parameter, or if nothing was sampled."""

    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    chains: int
    draws: Annotated[int, "In each chain."]
    thin: int
    target_ess: int


@dataclass(frozen=True, slots=True)
class Identifiability:
    parameters: Annotated[int, "The number that are not fixed."]
    degrees_of_freedom: int
    rank: Annotated[int, "Of the Jacobian of the pattern probabilities that the design can observe."]
    identified: Annotated[bool, "With parameters that have informative priors counted as known."]
    undetermined: Annotated[tuple[str, ...], "The parameters that the data cannot determine."]
    priors_needed: Annotated[int, "How many more informative priors would identify the model."]
    remedies: tuple[str, ...]
    reflex_tests: Annotated[tuple[str, ...], "Tests that were run only after certain results of others."]


@dataclass(frozen=True, slots=True)
class ClassResidual:
    """The correlation is understated where subjects' classes are uncertain. Both are NaN if nothing can be checked."""

    residual_correlation: float
    p_value: float


@dataclass(frozen=True, slots=True)
class PairCheck:
    """The correlations are over all subjects with both results.

    `p_value` is the smaller of the classes' two-sided p-values, with a Bonferroni correction. `fails` also corrects for
    the number of pairs.
    """

    tests: tuple[str, ...]
    observed_correlation: float
    expected_correlation: float
    residual_correlation: float
    p_value: float
    fails: bool
    diseased: ClassResidual
    healthy: ClassResidual


@dataclass(frozen=True, slots=True)
class PatternCheck:
    population: Annotated[str | None, "Null where the populations are combined."]
    results: Annotated[Mapping[str, int | None], "By test: 1, 0, or null for missing."]
    observed: int
    expected: float
    p_value: Annotated[float, "The posterior predictive probability of a count at least as large."]
    disease_probability: Annotated[Summary | None, "Null unless the verdict is usable."]


@dataclass(frozen=True, slots=True)
class InformationCriteria:
    deviance: float
    dic: float
    p_dic: float
    aic: Annotated[float, "Null for an averaged model, as `max_log_likelihood` is."]
    max_log_likelihood: float
    waic: float
    p_waic: float
    elpd_loo: Annotated[float, "By PSIS-LOO, leaving out one subject."]
    elpd_loo_se: float
    p_loo: float
    max_pareto_k: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelFit(InformationCriteria):
    p_value: Annotated[float, "The posterior predictive probability of a G-squared at least as large."]
    subjects_checked: int
    pairs: tuple[PairCheck, ...]
    patterns: tuple[PatternCheck, ...]
    patterns_omitted: int


@dataclass(frozen=True, slots=True)
class Timings:
    sampling_seconds: float
    sampling_cpu_seconds: float
    checking_seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgedStudy:
    """A study's verdict, with the model and priors that it applies to."""

    verdict: Verdict
    identifiability: Identifiability
    model: Annotated[
        ResolvedModel,
        "With every default filled in; valid in a job. In the result of `auto`, the most probable structure.",
    ]
    priors: Annotated[ResolvedPriors, "Likewise resolved. A population that is absent from `prevalence` is pooled."]
    effects: Annotated[tuple[ResolvedEffect, ...] | None, "Likewise resolved, if the job has any."] = None
    scales: Annotated[Mapping[str, ResolvedScale] | None, "By ordinal or continuous test, if there is any."] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FitResult(JudgedStudy):
    level: Level
    estimates: Annotated[Estimates | None, "Null unless the verdict is usable."]
    unreliable_estimates: Annotated[Estimates | None, "For troubleshooting only. Null if the verdict is usable."]
    diagnostics: Diagnostics
    fit: ModelFit
    provenance: Provenance
    timings: Timings
    selection: Annotated[Selection | None, "Present under the model type `auto`."] = None
    spread: Annotated[
        Spread | None,
        "Across the well-supported candidates, if usable.",
        PresentIf(lambda result: result.selection is not None),
    ] = None
    under_independence: Annotated[
        IndependenceEstimates | None,
        "The estimates if the tests were independent. Null unless the result is averaged and usable.",
        PresentIf(lambda _: True),
    ] = None
    alternative_priors: Annotated[
        Mapping[str, Refit] | None, "The model under each of the job's `alternative_priors`, if the result is usable."
    ] = None
    ledger: Ledger = None
