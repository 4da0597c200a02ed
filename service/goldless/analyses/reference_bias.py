"""The apparent accuracy of a test against an imperfect or composite reference (Dendukuri et al. 2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nan

import numpy as np

from goldless.arrays import Floats
from goldless.models.classes import CLASSES
from goldless.models.dependence import Covariance
from goldless.models.dependence.class_model import ClassModel
from goldless.results.fields import copy_fields
from goldless.results.reference_bias import (
    Apparent,
    AssumedDependenceTerm,
    AssumedTest,
    Bias,
    BiasByComponents,
    BiasByPrevalence,
    Misclassified,
    ReferenceAccuracy,
    ReferenceBiasAnswer,
)
from goldless.study.assumptions import Assumptions
from goldless.study.requests import ReferenceBiasRequest
from goldless.study.rules import Rule

# The likelihood floors probabilities just above 0, so an outcome less probable than this is impossible.
_MIN_PROBABILITY = 1e-90


def compute_reference_bias(request: ReferenceBiasRequest) -> ReferenceBiasAnswer:
    """Return the bias for the whole composite, for its first 1, 2, ... components, and by prevalence."""
    rule = request.rule
    composites = [replace(rule, tests=rule.tests[:count]) for count in range(rule.k or 1, len(rule.tests) + 1)]
    joints = [_compute_joint_probabilities(request.assumed, composite) for composite in composites]
    assumed = request.assumed
    names = request.names or (*(f"component {j + 1}" for j in rule.tests), "test")
    *components, test = map(AssumedTest, assumed.sensitivity.tolist(), assumed.specificity.tolist(), names, strict=True)
    return copy_fields(
        ReferenceBiasAnswer,
        _compute_bias(request, joints[-1], request.prevalence),
        subjects=request.subjects,
        prevalence=request.prevalence,
        rule=rule.name,
        positives_needed=rule.threshold,
        tie=("positive" if rule.tie_is_positive else "negative") if rule.name == "majority" else None,
        components=tuple(components),
        test=test,
        dependence=tuple(_describe_dependence(assumed, names)),
        by_components=tuple(
            copy_fields(BiasByComponents, _compute_bias(request, joint, request.prevalence), components=len(each.tests))
            for each, joint in zip(composites, joints, strict=True)
        ),
        by_prevalence=tuple(
            copy_fields(BiasByPrevalence, _compute_bias(request, joints[-1], prevalence), prevalence=prevalence)
            for prevalence in request.prevalences
        ),
    )


def _describe_dependence(assumed: Assumptions, names: Sequence[str]) -> Iterator[AssumedDependenceTerm]:
    values = iter(assumed.dependence.tolist())
    for term in assumed.structure.terms:
        tests = tuple(names[j] for j in term.tests)
        by_test = {
            names[j]: value for members, value in zip(term.parameter_tests, values, strict=False) for j in members
        }
        if isinstance(term, Covariance):
            yield AssumedDependenceTerm(tests, term.class_name, covariance=by_test[tests[0]])
        else:
            yield AssumedDependenceTerm(tests, term.class_name, loadings=by_test)


def _compute_joint_probabilities(assumed: Assumptions, rule: Rule) -> Floats:
    """Return P(composite, new test | class), indexed [diseased, healthy][negative, positive][negative, positive]."""
    test_count = len(assumed.sensitivity)
    new_test, dependence, threshold = test_count - 1, assumed.dependence[:, None], rule.threshold
    joint = []
    for class_name, positive in zip(CLASSES, assumed.positive_probabilities, strict=True):
        model = ClassModel(assumed.structure, class_name, np.zeros((1, test_count), dtype=np.int8))
        without = model.compute_count_distribution(positive, dependence, rule.tests)[:, 0]
        including = model.compute_count_distribution(positive, dependence, (*rule.tests, new_test))[:, 0]
        # P(count = c, new test positive) is the difference of the two distribution functions at c. Each side of the
        # threshold is summed from its own tail, which preserves the precision of small probabilities.
        from_lower_tail = np.cumsum(without) - np.cumsum(including)[:-1]
        from_upper_tail = np.cumsum(including[::-1])[::-1][1:] - np.append(np.cumsum(without[::-1])[::-1][1:], 0)
        positive_below, positive_above = from_lower_tail[:threshold].sum(), from_upper_tail[threshold:].sum()
        below, above = without[:threshold].sum(), without[threshold:].sum()
        joint.append([[below - positive_below, positive_below], [above - positive_above, positive_above]])
    return np.where(np.array(joint) > _MIN_PROBABILITY, joint, 0.0)


def _compute_bias(request: ReferenceBiasRequest, joint: Floats, prevalence: float) -> Bias:
    diseased, healthy = joint
    marginal = prevalence * diseased + (1 - prevalence) * healthy
    apparent = Apparent(
        prevalence=_divide(marginal[1].sum(), marginal.sum()),
        sensitivity=_divide(marginal[1, 1], marginal[1].sum()),
        specificity=_divide(marginal[0, 0], marginal[0].sum()),
    )
    false_negatives = request.subjects * prevalence * float(diseased[0].sum())
    false_positives = request.subjects * (1 - prevalence) * float(healthy[1].sum())
    return Bias(
        apparent=apparent,
        bias=Apparent(
            prevalence=apparent.prevalence - prevalence,
            sensitivity=apparent.sensitivity - float(request.assumed.sensitivity[-1]),
            specificity=apparent.specificity - float(request.assumed.specificity[-1]),
        ),
        reference=ReferenceAccuracy(
            sensitivity=_divide(diseased[1].sum(), diseased.sum()), specificity=_divide(healthy[0].sum(), healthy.sum())
        ),
        misclassified=Misclassified(false_negatives, false_positives, false_negatives + false_positives),
    )


def _divide(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator > 0 else nan
