"""Optional features of a job, so that an analysis can reject by name those that it cannot use."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, get_args

from goldless.schemas.errors import FieldPath, make_validation_error
from goldless.schemas.requests.priors import iterate_priors

Feature = Literal["effects", "graded_tests", "freedom", "logit_normal"]
FEATURES: frozenset[Feature] = frozenset(get_args(Feature))

_DESCRIPTIONS: dict[Feature, tuple[str, str]] = {
    "effects": ("effects", "Remove them"),
    "graded_tests": ("ordinal or continuous tests", "Give the results as positive or negative, at a cut-off"),
    "freedom": ("populations that may be free of disease", "Remove this setting"),
    "logit_normal": ("logit-normal priors", "Give a beta prior"),
}


def reject_features(values: Mapping[str, Any], unsupported: Collection[Feature]) -> None:
    """Reject the first `unsupported` feature that a loaded job uses."""
    for feature, path in _iterate_features(values):
        if feature in unsupported:
            label, hint = _DESCRIPTIONS[feature]
            raise make_validation_error(
                f'The analysis "{values["analysis"]}" does not support {label} (`{path[-1]}`). {hint}, or use the '
                'analysis "fit".',
                *path,
            )


def _iterate_features(values: Mapping[str, Any]) -> Iterator[tuple[Feature, FieldPath]]:
    if values.get("effects"):
        yield "effects", ("effects",)
    for index, test in enumerate(values["tests"].values()):
        if test.get("type", "binary") != "binary":
            yield "graded_tests", ("tests", index, "type")
    if "herd_prevalence" in values["priors"]:
        yield "freedom", ("priors", "herd_prevalence")
    for path, entry in iterate_priors(values["priors"]):
        if "zero_probability" in entry:
            yield "freedom", ("priors", *path, "zero_probability")
        if "logit_normal" in entry:
            yield "logit_normal", ("priors", *path, "logit_normal")
