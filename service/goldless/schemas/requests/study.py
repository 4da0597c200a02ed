"""Combines a job's data, priors and model into a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from goldless.arrays import Bools
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.models.dependence import Covariance
from goldless.models.priors import ProbabilityPrior
from goldless.schemas.errors import format_quoted_list, format_value, make_validation_error, nest_errors
from goldless.schemas.requests.effects import build_effects, find_effect_error
from goldless.schemas.requests.model import build_structure
from goldless.schemas.requests.priors import build_priors
from goldless.schemas.requests.tests import get_mechanisms
from goldless.study import Priors, Study


def build_study(values: Mapping[str, Any]) -> Study:
    """Resolve a loaded job's `data`, `priors`, `effects` and `model`; with no `model`, the tests are independent."""
    dataset: Dataset = values["data"]
    with nest_errors("priors"):
        priors = _build_dataset_priors(values["priors"], dataset)
    study = Study(
        dataset,
        priors,
        mechanisms=get_mechanisms(values["tests"]),
        acknowledged=frozenset(values.get("acknowledge", ())),
        dropped_subjects=values["dropped_subjects"],
    )
    with nest_errors("effects"):
        study = with_effects(study, values.get("effects", ()))
    with nest_errors("model"):
        return with_model(study, values["model"]) if "model" in values else study


def with_effects(study: Study, entries: Sequence[Mapping[str, Any]]) -> Study:
    """Return the study with loaded `effects` in place of its own. Error paths are relative to them."""
    effects = build_effects(entries, study.dataset)
    if error := find_effect_error(effects, study.dataset, study.priors):
        index, message = error
        raise make_validation_error(message, index)
    return replace(study, effects=effects)


def with_model(study: Study, values: Mapping[str, Any]) -> Study:
    """Return the study with the structure of a loaded `model`. Error paths are relative to it."""
    dataset = study.dataset
    structure = build_structure(values, dataset.tests)
    if any(isinstance(term, Covariance) for term in structure.terms):
        for index, entry in enumerate(values["dependence"]):
            if graded := [test for test in entry["tests"] if test in _get_graded_names(dataset)]:
                raise make_validation_error(
                    f"A covariance joins two binary tests, and {format_quoted_list(graded)} is not binary. Use a "
                    "random effect, or the default model.",
                    *("dependence", index, "tests"),
                )
    return replace(study, structure=structure)


def build_study_priors(values: Mapping[str, Any], study: Study) -> Priors:
    """Resolve loaded `priors` as an alternative to the study's own. Error paths are relative to them."""
    priors = _build_dataset_priors(values, study.dataset)
    if error := find_effect_error(study.effects, study.dataset, priors):
        raise make_validation_error(error[1])
    return priors


def _get_graded_names(dataset: Dataset) -> list[str]:
    return [dataset.tests[j] for j in dataset.graded_tests]


def _build_dataset_priors(values: Mapping[str, Any], dataset: Dataset) -> Priors:
    priors = build_priors(values, dataset.tests, dataset.populations, _get_graded_names(dataset))
    require_possible_data(dataset, priors)
    return priors


def require_possible_data(dataset: Dataset, priors: Priors) -> None:
    """Reject data with subjects who have probability 0 in both classes.

    Only values fixed at 0 or 1 can make a pattern impossible, and they do so in every model.
    """
    prevalence = _get_fixed_values(priors.prevalence)[dataset.cell_population]
    not_diseased = _find_impossible_results(dataset, _get_fixed_values(priors.sensitivity))
    not_healthy = _find_impossible_results(dataset, 1 - _get_fixed_values(priors.specificity))
    never_diseased = not_diseased[dataset.cell_pattern].any(axis=1) | (prevalence == 0)
    never_healthy = not_healthy[dataset.cell_pattern].any(axis=1) | (prevalence == 1)
    impossible = np.asarray(never_diseased & never_healthy)
    if not impossible.any():
        return
    cell = int(impossible.argmax())
    pattern, population = dataset.cell_pattern[cell], dataset.populations[dataset.cell_population[cell]]

    def explain_cause(
        kind: str, accuracies: tuple[ProbabilityPrior, ...], is_impossible: Bools
    ) -> tuple[tuple[str, str], str]:
        if not is_impossible.any():
            return ("prevalence", population), f"their prevalence is fixed at {prevalence[cell]:g}"
        j = int(is_impossible.argmax())
        result = "positive" if dataset.patterns[pattern, j] else "negative"
        test = dataset.tests[j]
        return (
            kind,
            test,
        ), f"they are {result} on {format_value(test)}, whose {kind} is fixed at {accuracies[j].fixed:g}"

    path, diseased_cause = explain_cause("sensitivity", priors.sensitivity, not_diseased[pattern])
    _, healthy_cause = explain_cause("specificity", priors.specificity, not_healthy[pattern])
    raise make_validation_error(
        f"The fixed values make {dataset.counts[impossible].sum():,} of the subjects impossible. Some in population "
        f"{format_quoted_list([population])} cannot be diseased, as {diseased_cause}; nor healthy, as "
        f"{healthy_cause}. "
        'Check the data, or replace a fixed value with a prior, such as {"beta": [99, 1]} for one near 1.',
        *path,
    )


def _get_fixed_values(priors: tuple[ProbabilityPrior, ...]) -> np.ndarray:
    return np.array([np.nan if prior.fixed is None else prior.fixed for prior in priors])


def _find_impossible_results(dataset: Dataset, positive: np.ndarray) -> Bools:
    """Return (patterns, tests): the results that cannot occur, given each test's fixed probability of a positive."""
    return np.asarray((dataset.patterns != MISSING) & (dataset.patterns == 1 - positive))
