"""Converts between a study and the `model`, `priors`, `effects` and `scales` of its result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from goldless.data.dataset import Dataset
from goldless.models.dependence import Covariance, Dependence, RandomEffect, Structure, Term
from goldless.models.model import ACCURACIES
from goldless.models.priors import (
    DEFAULT_PRIOR,
    POOLED_PRIOR,
    BetaPrior,
    FixedPrior,
    HerdPrior,
    LogitNormalPrior,
    ProbabilityPrior,
    ZeroInflatedPrior,
)
from goldless.results.resolved import ResolvedEffect, ResolvedModel, ResolvedPrior, ResolvedPriors, ResolvedScale
from goldless.results.serialization import dump_result, load_result
from goldless.study import Priors, Study
from goldless.study.describe import describe_effects, describe_priors, describe_structure
from goldless.study.effects import restore_effect

_TERM_TYPES: Mapping[str, Callable[..., Term]] = {"fixed_effect": Covariance, "random_effect": RandomEffect}


def resolve_model(structure: Dependence, tests: Sequence[str]) -> ResolvedModel:
    return load_result(ResolvedModel, describe_structure(structure, tests))


def resolve_priors(study: Study) -> ResolvedPriors:
    priors, dataset, document = study.priors, study.dataset, describe_priors(study)
    for test in (dataset.tests[j] for j in dataset.graded_tests):
        document.setdefault("auc", {})[test] = priors.get_auc(test).describe()
        for accuracy in ACCURACIES:
            document[accuracy].pop(test, None)
    if herd_prior := next((prior for prior in priors.prevalence if isinstance(prior, HerdPrior)), None):
        document["herd_prevalence"] = herd_prior.herd_prevalence.describe()
        document["default"] = herd_prior.infected.describe()
    return load_result(ResolvedPriors, document)


def resolve_effects(study: Study) -> tuple[ResolvedEffect, ...] | None:
    return tuple(load_result(ResolvedEffect, entry) for entry in describe_effects(study)) or None


def resolve_scales(dataset: Dataset) -> dict[str, ResolvedScale] | None:
    entries: dict[str, dict[str, Any]] = {test: scale.describe() for test, scale in dataset.scales.items()}
    return {test: load_result(ResolvedScale, entry) for test, entry in entries.items()} or None


def restore_study(
    dataset: Dataset, model: ResolvedModel, priors: ResolvedPriors, effects: Sequence[ResolvedEffect] | None = None
) -> Study:
    """Return the study that a stored result describes, without validating it."""
    terms = tuple(
        _TERM_TYPES[model.type](tuple(map(dataset.tests.index, term.tests)), term.class_name, **term.options)
        for term in model.dependence
    )
    shared = _restore_prior(priors.default, POOLED_PRIOR)
    if priors.herd_prevalence:
        shared = HerdPrior(shared, _restore_prior(priors.herd_prevalence))
    restored_priors = Priors(
        tuple(_restore_prior(priors.prevalence.get(name), shared) for name in dataset.populations),
        tuple(_restore_prior(priors.sensitivity.get(name)) for name in dataset.tests),
        tuple(_restore_prior(priors.specificity.get(name)) for name in dataset.tests),
        auc={test: _restore_prior(prior) for test, prior in (priors.auc or {}).items()},
    )
    restored_effects = tuple(restore_effect(dump_result(effect)) for effect in effects or ())
    return Study(dataset, restored_priors, Structure(model.type, terms), effects=restored_effects)


def _restore_prior(prior: ResolvedPrior | None, default: ProbabilityPrior = DEFAULT_PRIOR) -> ProbabilityPrior:
    if prior is None:
        return default
    if prior.fixed is not None:
        return FixedPrior(prior.fixed)
    infected: ProbabilityPrior = POOLED_PRIOR
    if prior.logit_normal:
        infected = LogitNormalPrior(*prior.logit_normal)
    elif prior.beta:
        infected = BetaPrior(*prior.beta, *prior.range or ())
    return infected if prior.zero_probability is None else ZeroInflatedPrior(infected, prior.zero_probability)
