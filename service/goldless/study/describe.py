"""A study's model and priors in the form of a job, with every default filled in."""

from collections.abc import Sequence
from typing import Any

from goldless.models.dependence import Dependence
from goldless.models.priors import ProbabilityPrior
from goldless.study.study import Study


def describe_structure(structure: Dependence, tests: Sequence[str]) -> dict[str, Any]:
    entries = [
        {"tests": [tests[j] for j in term.tests], "class": term.class_name, **term.describe()}
        for term in structure.terms
    ]
    return {"type": structure.type, "dependence": entries}


def describe_priors(study: Study) -> dict[str, Any]:
    """A population that is absent from `prevalence` is pooled."""
    dataset, priors = study.dataset, study.priors
    return {
        "prevalence": _describe_by_name(dataset.populations, priors.prevalence),
        "sensitivity": _describe_by_name(dataset.tests, priors.sensitivity),
        "specificity": _describe_by_name(dataset.tests, priors.specificity),
        "pooling": bool(priors.pooled.any()),
    }


def _describe_by_name(names: Sequence[str], priors: Sequence[ProbabilityPrior]) -> dict[str, Any]:
    return {name: entry for name, prior in zip(names, priors, strict=True) if (entry := prior.describe())}


def describe_effects(study: Study) -> list[dict[str, Any]]:
    return [effect.resolve(study.dataset).describe() for effect in study.effects]
