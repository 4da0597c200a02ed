"""A job's `reporting`: optional additions to a fit's result."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from marshmallow import fields

from goldless import limits
from goldless.data.dataset import Dataset
from goldless.schemas.base import (
    ByName,
    Choice,
    Flag,
    Integer,
    ListOf,
    Name,
    Number,
    Probability,
    StrictSchema,
    find_index,
    find_test_indices,
)
from goldless.schemas.errors import format_quoted_list, format_value, make_validation_error, nest_errors
from goldless.schemas.requests.tests import TestNames
from goldless.study.requests import CriterionName, CutoffCriterion, Reporting
from goldless.study.rules import Rule, RuleName

_MAX_COST = 10**9
_KEYS_BY_CRITERION = {
    "youden": (),
    "cost": ("false_negative_cost", "false_positive_cost", "prevalence"),
    "sensitivity": ("minimum",),
    "specificity": ("minimum",),
}


class RuleSchema(StrictSchema):
    rule = Choice(get_args(RuleName), "When the rule classifies a subject as positive.", required=True)
    tests = TestNames("The tests that it uses; all of them if omitted.")
    k = Integer(1, limits.MAX_TESTS, "For `at_least_k`: the minimum number of positive results.")
    tie = Choice(("positive", "negative"), 'For `majority`: what a tie counts as; "positive" if omitted.')


class CutoffCriterionSchema(StrictSchema):
    criterion = Choice(
        get_args(CriterionName),
        "The largest Youden index, the least expected cost, or the best that has a `minimum` of one accuracy.",
        required=True,
    )
    minimum = Probability("The required sensitivity or specificity.", exclusive=True)
    false_negative_cost = Number(0, _MAX_COST, "For `cost`; 1 if omitted.", exclusive=True)
    false_positive_cost = Number(0, _MAX_COST, "For `cost`; 1 if omitted.", exclusive=True)
    prevalence = Probability("For `cost`: where the test will be used; the study's own if omitted.", exclusive=True)


class ReportingSchema(StrictSchema):
    at_prevalence = ListOf(
        Probability(exclusive=True),
        0,
        limits.MAX_NAMED_PREVALENCES,
        "Prevalences at which to give predictive values.",
        unique=True,
    )
    rules = ListOf(
        fields.Nested(RuleSchema), 0, limits.MAX_RULES, "Decision rules to evaluate, instead of the default ones."
    )
    per_population = Flag("Give predictive values and patterns for each population even above 50 of them.")
    by_covariate = ListOf(
        Name(), 0, limits.MAX_COVARIATES, "Covariates by whose levels to give the probability of disease.", unique=True
    )
    best_cutoff = ByName(
        fields.Nested(CutoffCriterionSchema),
        limits.MAX_TESTS,
        "By ordinal or continuous test: how to choose its best cut-off; by Youden's index if omitted.",
    )


def build_reporting(values: Mapping[str, Any], tests: Sequence[str]) -> Reporting:
    """Resolve a loaded job's `level` and `reporting`."""
    options, dataset = values["reporting"], values["data"]
    rules = []
    for index, entry in enumerate(options.get("rules", [])):
        with nest_errors("reporting", "rules", index):
            rules.append(build_rule(entry, tests))
            if graded := [tests[j] for j in dataset.graded_tests if tests[j] in entry.get("tests", tests)]:
                raise make_validation_error(
                    f"A rule combines binary tests, and {format_quoted_list(graded)} is not binary: list the others.",
                    "tests",
                )
    for index, name in enumerate(options.get("by_covariate", ())):
        if (level_count := len(np.unique(dataset.covariates[name]))) > limits.MAX_COVARIATE_LEVELS:
            raise make_validation_error(
                f"The covariate {format_value(name)} has {level_count:,} distinct values, and the limit is "
                f"{limits.MAX_COVARIATE_LEVELS}: group them.",
                *("reporting", "by_covariate", index),
            )
    return Reporting(
        level=values["level"],
        at_prevalence=tuple(options.get("at_prevalence", ())),
        rules=tuple(rules) if "rules" in options else None,
        per_population=options.get("per_population", False),
        by_covariate=tuple(options.get("by_covariate", ())),
        best_cutoff={
            test: _build_criterion(test, entry, dataset) for test, entry in options.get("best_cutoff", {}).items()
        },
    )


def _build_criterion(test: str, entry: Mapping[str, Any], dataset: Dataset) -> CutoffCriterion:
    name, options = entry["criterion"], {key: value for key, value in entry.items() if key != "criterion"}
    with nest_errors("reporting", "best_cutoff", test):
        if find_index("test", test, dataset.tests) not in dataset.graded_tests:
            raise make_validation_error(f"{format_value(test)} has only two levels, so it has no cut-off to choose.")
        for key in options.keys() - _KEYS_BY_CRITERION[name]:
            raise make_validation_error(f'`{key}` has no meaning for the criterion "{name}": remove it.', key)
        if "minimum" in _KEYS_BY_CRITERION[name] and "minimum" not in options:
            raise make_validation_error(f"Give the {name} that is required, such as 0.95.", "minimum")
    return CutoffCriterion(name, **options)


def build_rule(entry: Mapping[str, Any], tests: Sequence[str]) -> Rule:
    """Resolve a loaded `RuleSchema`."""
    with nest_errors("tests"):
        members = find_test_indices(entry.get("tests", tests), tests)
    for option, rule_name in (("k", "at_least_k"), ("tie", "majority")):
        if option in entry and entry["rule"] != rule_name:
            raise make_validation_error(f'`{option}` belongs to "{rule_name}": remove it, or change the rule.', option)
    if entry["rule"] == "at_least_k" and not 1 <= entry.get("k", 0) <= len(members):
        raise make_validation_error(f"Give `k`, the minimum number of positive results, from 1 to {len(members)}.", "k")
    return Rule(entry["rule"], members, entry.get("k"), entry.get("tie") != "negative")
