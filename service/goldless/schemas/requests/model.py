"""A job's `model`."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from marshmallow import fields

from goldless import limits
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence import INDEPENDENCE, Covariance, RandomEffect, Structure, Term
from goldless.models.dependence.covariance_block import MAX_BLOCK_TESTS, find_connected_tests
from goldless.models.dependence.random_effect import Loadings
from goldless.models.dependence.structure import ModelType
from goldless.schemas.base import Choice, Flag, ListOf, Number, StrictSchema, find_test_indices
from goldless.schemas.errors import format_quoted_list, make_validation_error, nest_errors
from goldless.schemas.requests.statement import BetaShapes
from goldless.schemas.requests.tests import TestNames

AUTO = "auto"
_OPTIONS_BY_TYPE = {"fixed_effect": ("positive", "beta"), "random_effect": ("loadings", "loading_sd")}


class DependenceSchema(StrictSchema):
    tests = TestNames("A pair for `fixed_effect`; two or more for `random_effect`.", min_length=2, required=True)
    class_name = Choice(
        (*CLASSES, "both"),
        'Where the tests depend on each other: "diseased", "healthy" or "both".',
        data_key="class",
        required=True,
    )
    positive = Flag("For `fixed_effect`: the covariance cannot be negative. False if omitted.")
    beta = BetaShapes(
        "For `fixed_effect`: the prior on the covariance's position between its bounds; [1, 1] if omitted."
    )
    loadings = Choice(
        get_args(Loadings),
        'For `random_effect`: one positive loading ("shared", the default), a positive one for each test ("per_test"), '
        """or one for each test of which only the first test's must be positive ("signed").""",
    )
    loading_sd = Number(
        limits.MIN_LOADING_SD,
        limits.MAX_LOADING_SD,
        "For `random_effect`: the scale of the normal or half-normal prior on a loading; 1 if omitted.",
    )


class ModelSchema(StrictSchema):
    type = Choice(
        (AUTO, "independence", *_OPTIONS_BY_TYPE),
        "`auto` averages over dependence structures, so that the intervals include the uncertainty about them.",
        load_default=AUTO,
    )
    dependence = ListOf(
        fields.Nested(DependenceSchema), 0, limits.MAX_DEPENDENCE_ENTRIES, "The tests that depend on each other."
    )


def build_structure(values: Mapping[str, Any], tests: Sequence[str]) -> Structure:
    """Resolve a loaded `model`, with independence for `auto`. Error paths are relative to the model."""
    model_type, entries = values["type"], values.get("dependence", [])
    if model_type not in _OPTIONS_BY_TYPE:
        if entries:
            raise make_validation_error(
                f'The type "{model_type}" takes no `dependence`: set `type` to "fixed_effect" or "random_effect", '
                "or remove `dependence`.",
                "dependence",
            )
        return INDEPENDENCE
    if not entries:
        raise make_validation_error(
            f'The type "{model_type}" needs the tests that depend on each other, such as '
            '[{"tests": ["A", "B"], "class": "diseased"}]. To average over all structures, set `type` to "auto".',
            "dependence",
        )
    terms: list[Term] = []
    for index, entry in enumerate(entries):
        with nest_errors("dependence", index):
            for class_name in CLASSES if entry["class_name"] == "both" else (entry["class_name"],):
                term = _build_term(entry, model_type, class_name, tests)
                with nest_errors("tests"):
                    _validate_compatibility(
                        term, [other.tests for other in terms if other.class_name == class_name], tests
                    )
                terms.append(term)
    return Structure(model_type, tuple(terms))


def _build_term(entry: Mapping[str, Any], model_type: ModelType, class_name: ClassName, tests: Sequence[str]) -> Term:
    for other_type, options in _OPTIONS_BY_TYPE.items():
        for option in options:
            if other_type != model_type and option in entry:
                raise make_validation_error(
                    f'`{option}` belongs to "{other_type}": remove it, or change `type`.', option
                )
    with nest_errors("tests"):
        members = find_test_indices(entry["tests"], tests)
    if model_type == "random_effect":
        return RandomEffect(
            members,
            class_name,
            entry.get("loadings", RandomEffect.loadings),
            entry.get("loading_sd", RandomEffect.loading_sd),
        )
    if len(members) != 2:
        raise make_validation_error(
            'A covariance joins two tests: give an entry for each pair, or use "random_effect".', "tests"
        )
    a, b = entry.get("beta", Covariance.beta)
    return Covariance(members, class_name, entry.get("positive", Covariance.positive), (a, b))


def _validate_compatibility(term: Term, earlier_groups: Sequence[tuple[int, ...]], tests: Sequence[str]) -> None:
    """Reject a term that conflicts with the earlier terms of its class."""
    class_phrase = f"in the {term.class_name}"
    if isinstance(term, RandomEffect):
        if overlap := [tests[j] for j in term.tests if any(j in group for group in earlier_groups)]:
            raise make_validation_error(
                f"An earlier group {class_phrase} has {format_quoted_list(overlap)} too. Groups cannot overlap: merge "
                "them."
            )
    elif set(term.tests) in map(set, earlier_groups):
        raise make_validation_error(
            f"The pair {format_quoted_list([tests[j] for j in term.tests])} is already listed {class_phrase}: keep "
            "one entry."
        )
    elif (size := max(map(len, find_connected_tests([*earlier_groups, term.tests])))) > MAX_BLOCK_TESTS:
        raise make_validation_error(
            f"With this pair, {size} tests are linked {class_phrase}, and the limit is {MAX_BLOCK_TESTS}: "
            'list fewer pairs, or use "random_effect".'
        )
