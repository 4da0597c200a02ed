"""The request body of POST /v1/reference-bias."""

from typing import Any

from marshmallow import fields

from goldless import limits
from goldless.schemas.base import Integer, ListOf, Name, Probability, StrictSchema
from goldless.schemas.errors import format_value, make_validation_error
from goldless.schemas.requests.assumptions import build_assumptions, make_assumed_dependence_field
from goldless.schemas.requests.reporting import RuleSchema, build_rule
from goldless.study.requests import ReferenceBiasRequest

_DEFAULT_PREVALENCES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class KnownTestSchema(StrictSchema):
    sensitivity = Probability("The true sensitivity.", required=True)
    specificity = Probability("The true specificity.", required=True)
    name = Name('Its name in `dependence`; "component 1", "component 2" and so on, or "test", if omitted.')


class ReferenceBiasSchema(RuleSchema):
    """The apparent accuracy of a new test against a reference made of imperfect tests."""

    class Meta(RuleSchema.Meta):
        exclude = ("tests",)

    prevalence = Probability("The true prevalence.", required=True)
    components = ListOf(
        fields.Nested(KnownTestSchema), 1, limits.MAX_COMPONENTS, "The tests that make up the reference.", required=True
    )
    test = fields.Nested(KnownTestSchema, required=True, metadata={"description": "The new test."})
    dependence = make_assumed_dependence_field()
    prevalences = ListOf(
        Probability(), 0, limits.MAX_NAMED_PREVALENCES, "Those of `by_prevalence`; twelve from 1% to 90% if omitted."
    )
    subjects = Integer(
        1, limits.MAX_SUBJECTS, "The number of subjects that `misclassified` refers to.", load_default=1000
    )


def load_reference_bias(document: Any) -> ReferenceBiasRequest:
    """Validate a parsed JSON document. Raises marshmallow's ValidationError."""
    values = ReferenceBiasSchema().load(document)
    tests = [*values["components"], values["test"]]
    names = [test.get("name", f"component {number}") for number, test in enumerate(tests[:-1], 1)]
    names.append(values["test"].get("name", "test"))
    for index, name in enumerate(names):
        if name in names[:index]:
            path = ("test",) if index == len(names) - 1 else ("components", index)
            raise make_validation_error(
                f"An earlier component is also named {format_value(name)}: give each its own name.", *path, "name"
            )
    assumed = build_assumptions(
        values.get("dependence", []),
        names,
        [test["sensitivity"] for test in tests],
        [test["specificity"] for test in tests],
    )
    prevalences = tuple(values.get("prevalences", _DEFAULT_PREVALENCES))
    return ReferenceBiasRequest(
        assumed, build_rule(values, names[:-1]), values["prevalence"], prevalences, values["subjects"], tuple(names)
    )
