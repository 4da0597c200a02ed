"""The result of the classical methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from goldless.results.common import Ledger, Verdict
from goldless.results.resolved import ResolvedPriors


@dataclass(frozen=True, slots=True)
class PointEstimate:
    estimate: float
    lower: float
    upper: float
    by_construction: Annotated[bool, "Present, and true, for an estimate that is 100% whatever the data."] = False
    fixed: Annotated[bool, "Present, and true, for an estimate that the priors' fixed values determine."] = False


@dataclass(frozen=True, slots=True)
class CrossTable:
    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int


@dataclass(frozen=True, slots=True)
class ClassicalTest:
    sensitivity: PointEstimate
    specificity: PointEstimate
    ppv: Annotated[
        Mapping[str, PointEstimate], "By population. Empty above 50 of them, unless `reporting.per_population` is set."
    ]
    npv: Annotated[Mapping[str, PointEstimate], "Like `ppv`."]
    table: Annotated[CrossTable | None, "Against a composite or the reference, over all populations."] = None


@dataclass(frozen=True, slots=True)
class Classified:
    positive: int
    negative: int
    undecided: Annotated[int, "A missing result could change the classification."]


@dataclass(frozen=True, slots=True)
class CompositeRule:
    components: tuple[str, ...]
    positives_needed: Annotated[int, "Among all the components."]
    exclude_judged_test: bool


@dataclass(frozen=True, slots=True)
class LatentFit:
    log_likelihood: Annotated[float, "Summed over subjects, without the multinomial constant."]
    deviance: Annotated[float, "With the multinomial constant, as in a fit; so are `aic` and `bic`."]
    parameters: int
    aic: float
    bic: float
    g_squared: float
    residual_degrees_of_freedom: int | None
    p_value: float
    starts: int
    starts_at_maximum: int


@dataclass(frozen=True, slots=True)
class Resampling:
    resamples: int
    failed: int


@dataclass(frozen=True, slots=True)
class Method:
    prevalence: Mapping[str, PointEstimate]
    tests: Mapping[str, ClassicalTest]
    bootstrap: Annotated[Resampling | None, "For every method except `reference`."] = None
    fit: Annotated[LatentFit | None, "For `latent_class` and `map`."] = None
    priors: Annotated[ResolvedPriors | None, "For `map`, as used."] = None
    rule: Annotated[CompositeRule | None, "For a composite."] = None
    reference: Annotated[str | None, "For `reference`: the test."] = None
    classified: Annotated[Mapping[str, Classified] | None, "For a composite or `reference`, by population."] = None


@dataclass(frozen=True, slots=True)
class PairTable:
    both_positive: int
    first_only: int
    second_only: int
    both_negative: int


@dataclass(frozen=True, slots=True)
class Agreement:
    tests: Annotated[tuple[str, ...], "The second is the comparator."]
    subjects: Annotated[int, "Those with both results."]
    table: PairTable
    overall: PointEstimate
    positive: Annotated[PointEstimate, "Of those positive on the second test, the fraction positive on the first."]
    negative: Annotated[PointEstimate, "Of those negative on the second test, the fraction negative on the first."]
    positive_reversed: Annotated[PointEstimate, "With the first test as the comparator."]
    negative_reversed: Annotated[PointEstimate, "With the first test as the comparator."]
    kappa: PointEstimate


@dataclass(frozen=True, slots=True)
class ClassicalProvenance:
    seed: int
    versions: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class ClassicalResult:
    verdict: Verdict
    level: Annotated[float, "The confidence level of every interval."]
    methods: Annotated[Mapping[str, Method | None], "Null for a method whose estimates are not usable."]
    unreliable_methods: Annotated[Mapping[str, Method], "Such a method's estimates, if any, for troubleshooting only."]
    agreement: tuple[Agreement, ...]
    provenance: ClassicalProvenance
    timings: Mapping[str, float]
    ledger: Ledger = None
