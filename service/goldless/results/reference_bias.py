"""The response of POST /v1/reference-bias."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from goldless.models.classes import ClassName
from goldless.results.fields import Key
from goldless.study.rules import RuleName


@dataclass(frozen=True, slots=True)
class Apparent:
    """A proportion is undefined if the reference never gives the result that it is conditional on."""

    prevalence: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True, slots=True)
class ReferenceAccuracy:
    sensitivity: float
    specificity: float


@dataclass(frozen=True, slots=True)
class Misclassified:
    false_negatives: float
    false_positives: float
    total: float


@dataclass(frozen=True, slots=True)
class Bias:
    apparent: Annotated[Apparent, "The prevalence and the new test's accuracy, as measured against the reference."]
    bias: Annotated[Apparent, "Apparent minus true."]
    reference: Annotated[ReferenceAccuracy, "The composite's own accuracy."]
    misclassified: Annotated[Misclassified, "The expected number of subjects that the composite misclassifies."]


@dataclass(frozen=True, slots=True)
class BiasByComponents(Bias):
    components: Annotated[int, "How many are used, counting from the first."]


@dataclass(frozen=True, slots=True)
class BiasByPrevalence(Bias):
    prevalence: float


@dataclass(frozen=True, slots=True)
class AssumedTest(ReferenceAccuracy):
    name: str


@dataclass(frozen=True, slots=True)
class AssumedDependenceTerm:
    tests: tuple[str, ...]
    class_name: Annotated[ClassName, Key("class")]
    covariance: float | None = None
    loadings: Annotated[Mapping[str, float] | None, "By test."] = None


@dataclass(frozen=True, slots=True)
class ReferenceBiasAnswer(Bias):
    subjects: int
    prevalence: Annotated[float, "The true prevalence."]
    rule: RuleName
    positives_needed: Annotated[int, "The minimum number of positive components that makes the reference positive."]
    tie: Annotated[Literal["positive", "negative"] | None, "What a tie counts as; null unless `rule` is `majority`."]
    components: Annotated[tuple[AssumedTest, ...], "The tests that make up the reference, with their true accuracies."]
    test: Annotated[AssumedTest, "The new test, with its true accuracy."]
    dependence: tuple[AssumedDependenceTerm, ...]
    by_components: tuple[BiasByComponents, ...]
    by_prevalence: tuple[BiasByPrevalence, ...]
