"""The job that applies the classical methods."""

from collections.abc import Mapping
from typing import Any, get_args

from goldless import limits
from goldless.data.dataset import Dataset
from goldless.schemas.base import (
    Choice,
    Flag,
    Integer,
    ListOf,
    Name,
    Seed,
    StrictSchema,
    find_index,
    find_test_indices,
    make_section,
)
from goldless.schemas.errors import format_quoted_list, make_validation_error, nest_errors
from goldless.schemas.requests.common import DataJobSchema, summarize_ledger
from goldless.schemas.requests.features import FEATURES
from goldless.schemas.requests.reporting import ReportingSchema
from goldless.schemas.requests.study import build_study
from goldless.schemas.requests.tests import TestNames
from goldless.study.requests import DEFAULT_RESAMPLES, ClassicalRequest, LatentMethod
from goldless.study.rules import Rule, RuleName
from goldless.summaries.estimates import is_reported_by_population

_LATENT, _COMPOSITES = get_args(LatentMethod), get_args(RuleName)
METHODS = (*_LATENT, *_COMPOSITES, "reference")
_DEFAULT_METHODS = ("latent_class", "majority", "all_positive", "any_positive")
_METHODS_BY_OPTION = {
    "k": ("at_least_k",),
    "reference": ("reference",),
    "tie": ("majority",),
    "components": _COMPOSITES,
    "exclude_judged_test": _COMPOSITES,
}


class BootstrapSchema(StrictSchema):
    resamples = Integer(
        0, limits.MAX_RESAMPLES, "With 0 there are no bootstrap intervals.", load_default=DEFAULT_RESAMPLES
    )
    seed = Seed()


class ClassicalReportingSchema(ReportingSchema):
    class Meta(ReportingSchema.Meta):
        fields = ("per_population",)


class ClassicalJobSchema(DataJobSchema[ClassicalRequest]):
    """Maximum likelihood, the posterior mode, composite references, one test as the reference, and agreement."""

    unsupported = FEATURES

    analysis = Choice(("classical",), required=True)
    methods = ListOf(
        Choice(METHODS),
        0,
        len(METHODS),
        f"The default is {format_quoted_list(_DEFAULT_METHODS)}, and any that `priors`, `k` or `reference` implies.",
        unique=True,
    )
    k = Integer(1, limits.MAX_TESTS, "For `at_least_k`: the minimum number of positive results.")
    tie = Choice(("positive", "negative"), 'For `majority`: what a tie counts as; "positive" if omitted.')
    components = TestNames("The tests that the composites are made of; all of them if omitted.")
    exclude_judged_test = Flag("Evaluate each test against a composite of the other components. False if omitted.")
    reference = Name("For `reference`: the test to take as perfect.")
    bootstrap = make_section(BootstrapSchema, "Percentile intervals from resampling subjects within populations.")
    reporting = make_section(ClassicalReportingSchema, "Optional additions to the result.")

    def build_request(self, values: Mapping[str, Any]) -> ClassicalRequest:
        study = build_study(values)
        dataset, methods = study.dataset, _resolve_methods(values)
        reference = None
        if "reference" in methods:
            with nest_errors("reference"):
                if "reference" not in values:
                    raise make_validation_error(
                        f"Name the test to take as perfect: {format_quoted_list(dataset.tests, 'or')}."
                    )
                reference = find_index("test", values["reference"], dataset.tests)
        predictive = is_reported_by_population(study, values["reporting"].get("per_population", False))
        if set(methods) - {"reference"}:
            _validate_resample_count(values["bootstrap"]["resamples"], dataset, predictive)
        return ClassicalRequest(
            study,
            values["bootstrap"]["seed"],
            latent_methods=tuple(method for method in methods if method in _LATENT),
            composites=tuple(_build_composite(method, values) for method in methods if method in _COMPOSITES),
            exclude_judged_test=values.get("exclude_judged_test", False),
            reference=reference,
            resamples=values["bootstrap"]["resamples"],
            level=values["level"],
            predictive=predictive,
            ledger=summarize_ledger(values),
        )


def _resolve_methods(values: Mapping[str, Any]) -> list[Any]:
    implied = {"map": bool(values["priors"]), "at_least_k": "k" in values, "reference": "reference" in values}
    methods = list(values.get("methods", [*_DEFAULT_METHODS, *(method for method in implied if implied[method])]))
    for option, option_methods in _METHODS_BY_OPTION.items():
        if option in values and not set(option_methods) & set(methods):
            raise make_validation_error(
                f"`{option}` is for {format_quoted_list(option_methods, 'or')}: add that to `methods`, or remove "
                f"`{option}`.",
                option,
            )
    return methods


def _build_composite(name: RuleName, values: Mapping[str, Any]) -> Rule:
    tests = values["data"].tests
    with nest_errors("components"):
        members = find_test_indices(values.get("components", tests), tests)
    is_excluded = values.get("exclude_judged_test", False)
    component_count = len(members) - is_excluded
    if len(tests) < 2:
        raise make_validation_error(
            f'"{name}" would evaluate the only test against itself: add a test, or remove the method.', "methods"
        )
    if not component_count:
        raise make_validation_error(
            "No component is left once the judged test is excluded: add one.", "exclude_judged_test"
        )
    if name == "at_least_k" and not 1 <= values.get("k", 0) <= component_count:
        reason = ", since the judged test is excluded" if is_excluded else ""
        raise make_validation_error(
            f"Give `k`, the minimum number of positive results, from 1 to {component_count}{reason}.", "k"
        )
    return Rule(name, members, values["k"] if name == "at_least_k" else None, values.get("tie") != "negative")


def _validate_resample_count(resamples: int, dataset: Dataset, predictive: bool) -> None:
    test_count, population_count = len(dataset.tests), len(dataset.populations)
    estimate_count = population_count + 2 * test_count * (1 + population_count * predictive)
    maximum = min(
        limits.MAX_RESAMPLED_RESULTS // (len(dataset.counts) * test_count), limits.MAX_KEPT_VALUES // estimate_count
    )
    if resamples > maximum:
        raise make_validation_error(
            f"For a dataset of this size, give at most {maximum:,} resamples, not {resamples:,}.",
            "bootstrap",
            "resamples",
        )
