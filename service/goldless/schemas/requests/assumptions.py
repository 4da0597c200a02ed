"""Dependence between tests whose strength is taken as known."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from marshmallow import fields

from goldless import limits
from goldless.models.classes import CLASSES
from goldless.models.dependence.class_model import ClassModel
from goldless.models.dependence.covariance_block import CovarianceBlock, compute_covariance_bounds
from goldless.schemas.base import ByName, ListOf, Number
from goldless.schemas.errors import format_quoted_list, make_validation_error
from goldless.schemas.requests.model import DependenceSchema, build_structure
from goldless.study.assumptions import Assumptions

_STRENGTH_KEYS = ("covariance", "loading", "loadings")


class AssumedDependenceSchema(DependenceSchema):
    """Tests that depend on each other, with one of `covariance`, `loading` and `loadings`."""

    class Meta(DependenceSchema.Meta):
        exclude = ("positive", "beta", "loading_sd")

    covariance = Number(-0.25, 0.25, "Of a pair of tests, as in the fixed-effect model.")
    loading = Number(0, limits.MAX_LOADING_SD, "Shared by the tests, as in the random-effect model.")
    loadings = ByName(  # type: ignore[assignment]
        Number(-limits.MAX_LOADING_SD, limits.MAX_LOADING_SD),
        limits.MAX_TESTS,
        "A loading for each test. Tests whose loadings have opposite signs are negatively correlated.",
    )


def make_assumed_dependence_field() -> ListOf:
    return ListOf(
        fields.Nested(AssumedDependenceSchema),
        0,
        limits.MAX_DEPENDENCE_ENTRIES,
        "Tests that tend to err together, and how strongly; none if omitted.",
    )


def build_assumptions(
    entries: Sequence[Mapping[str, Any]],
    tests: Sequence[str],
    sensitivity: Sequence[float],
    specificity: Sequence[float],
) -> Assumptions:
    """Resolve a loaded `dependence`. Error paths start with that key."""
    strengths: list[float] = []
    entry_indices: list[int] = []
    terms = []
    for index, entry in enumerate(entries):
        values = _get_strengths(entry, entries[0], index) * (2 if entry["class_name"] == "both" else 1)
        strengths += values
        entry_indices += [index] * len(values)
        options = {"loadings": "signed" if min(values) < 0 else "per_test"} if "loadings" in entry else {}
        terms.append({"tests": entry["tests"], "class_name": entry["class_name"], **options})
    model_type = "independence" if not entries else "fixed_effect" if "covariance" in entries[0] else "random_effect"
    structure = build_structure({"type": model_type, "dependence": terms}, tests)
    assumed = Assumptions(np.array(sensitivity), np.array(specificity), structure, np.array(strengths))
    _validate_covariances(assumed, tests, entry_indices)
    return assumed


def _get_strengths(entry: Mapping[str, Any], first: Mapping[str, Any], index: int) -> list[float]:
    keys = [key for key in _STRENGTH_KEYS if key in entry]
    if len(keys) != 1:
        raise make_validation_error(
            "Give the strength as exactly one of `covariance`, `loading` and `loadings`.", "dependence", index
        )
    if ("covariance" in entry) != ("covariance" in first):
        raise make_validation_error(
            "Give covariances in every entry or loadings in every entry, not both.", "dependence", index
        )
    if "loadings" not in entry:
        return [entry[keys[0]]]
    if entry["loadings"].keys() != set(entry["tests"]):
        raise make_validation_error(
            f"Give a loading for just {format_quoted_list(entry['tests'])}.", "dependence", index, "loadings"
        )
    return [entry["loadings"][test] for test in entry["tests"]]


def _validate_covariances(assumed: Assumptions, tests: Sequence[str], entry_indices: Sequence[int]) -> None:
    """Reject covariances that would give some pattern of results a negative probability."""
    models = [ClassModel(assumed.structure, name, np.zeros((1, len(tests)), dtype=np.int8)) for name in CLASSES]
    for model, positive in zip(models, assumed.positive_probabilities, strict=True):
        for block in (factor for factor in model.dependent_factors if isinstance(factor, CovarianceBlock)):
            bounds = compute_covariance_bounds(positive[block.first, 0], positive[block.second, 0])
            for row, lower, upper in zip(block.rows, *bounds, strict=True):
                if not lower - 1e-12 <= assumed.dependence[row] <= upper + 1e-12:
                    raise make_validation_error(
                        f"With these accuracies the covariance must lie from {lower + 0:.6g} to {upper:.6g}.",
                        *("dependence", entry_indices[row], "covariance"),
                    )
            if not block.is_feasible(positive, assumed.dependence[block.rows, None]).all():
                raise make_validation_error(
                    f"Together the covariances among {format_quoted_list([tests[j] for j in block.tests])} would give "
                    "some results a negative probability: make them smaller, or give a `loading` instead.",
                    "dependence",
                )
