"""A plan's `assume.covariates` and `assume.effects`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import log
from typing import Any

from marshmallow import fields

from goldless import limits
from goldless.data.dataset import Dataset
from goldless.models.parameters import format_label
from goldless.schemas.base import ByName, ListOf, Number, Probability, StrictSchema
from goldless.schemas.errors import format_quoted_list, make_validation_error, nest_errors
from goldless.schemas.requests.effects import EffectSchema
from goldless.schemas.requests.statement import NormalParameters
from goldless.schemas.requests.study import with_effects
from goldless.study import CovariateEffect, Effect, Study
from goldless.study.requests import CovariateDistribution

_STRENGTH_KEYS = ("odds_ratio", "odds_ratios", "values", "sd")
_MAX_ODDS_RATIO = 10**6
_FRACTION_TOLERANCE = 0.011


class AssumedCovariateSchema(StrictSchema):
    """A covariate's distribution, with one of `normal` and `levels`. Covariates are independent of each other."""

    normal = NormalParameters(
        Number(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE),
        Number(0, limits.MAX_MAGNITUDE, exclusive=True),
        "The mean and the standard deviation of a numeric covariate.",
    )
    levels = ByName(
        Probability(exclusive=True), limits.MAX_COVARIATE_LEVELS, "The fraction of the subjects at each level."
    )


class AssumedEffectSchema(EffectSchema):
    """An effect as in a fit, with its true size."""

    class Meta(EffectSchema.Meta):
        exclude = ("prior",)

    odds_ratio = Number(0, _MAX_ODDS_RATIO, "For one unit of a numeric covariate.", exclusive=True)
    odds_ratios = ByName(
        Number(0, _MAX_ODDS_RATIO, exclusive=True),
        limits.MAX_COVARIATE_LEVELS,
        "For each level of a categorical covariate but its reference.",
    )
    values = ByName(Probability(), limits.MAX_PLAN_POPULATIONS, "For separate accuracies: each population's.")
    sd = Number(0, limits.MAX_LOGIT_SD, "For a hierarchical accuracy: its standard deviation on the logit scale.")


def make_assumed_covariates_field() -> ByName:
    return ByName(fields.Nested(AssumedCovariateSchema), limits.MAX_COVARIATES, "The covariates to simulate.")


def make_assumed_effects_field() -> ListOf:
    return ListOf(fields.Nested(AssumedEffectSchema), 0, limits.MAX_EFFECTS, "The true effects; none if omitted.")


def build_distributions(entries: Mapping[str, Mapping[str, Any]]) -> dict[str, CovariateDistribution]:
    """Resolve loaded `covariates`. Error paths start with a covariate's name."""
    distributions: dict[str, CovariateDistribution] = {}
    for name, entry in entries.items():
        if len(entry) != 1:
            raise make_validation_error("Give exactly one of `normal` and `levels`.", name)
        if "normal" in entry:
            distributions[name] = entry["normal"][0], entry["normal"][1]
            continue
        levels, total = entry["levels"], sum(entry["levels"].values())
        if len(levels) < 2 or abs(total - 1) > _FRACTION_TOLERANCE:
            raise make_validation_error("Give at least two levels, with fractions that add up to 1.", name, "levels")
        distributions[name] = {level: fraction / total for level, fraction in levels.items()}
    return distributions


def with_planned_effects(study: Study, entries: Sequence[Mapping[str, Any]]) -> Study:
    """Return the study with loaded effects, whose covariates must be among those that are simulated."""
    for index, entry in enumerate(entries):
        if "covariate" in entry and entry["covariate"] not in study.dataset.covariates:
            raise make_validation_error(
                "Give this covariate's distribution in `assume.covariates`.", index, "covariate"
            )
    return with_effects(study, entries)


def with_assumed_effects(
    truth: Study, entries: Sequence[Mapping[str, Any]], distributions: Mapping[str, CovariateDistribution]
) -> tuple[Study, dict[str, float]]:
    """Return the true model, and the values of its effects' parameters by name. Error paths start with an index."""
    effects = []
    values: dict[str, float] = {}
    for index, (entry, effect) in enumerate(zip(entries, with_planned_effects(truth, entries).effects, strict=True)):
        # The assumed base value holds at the covariate's true mean, whatever the mean of a simulated study.
        if isinstance(effect, CovariateEffect) and effect.reference is None:
            distribution = distributions[effect.covariate]
            effect = replace(effect, reference=distribution[0]) if isinstance(distribution, tuple) else effect
        effects.append(effect)
        with nest_errors(index):
            values |= _get_effect_values(effect, entry, truth.dataset)
    return replace(truth, effects=tuple(effects)), values


def _get_effect_values(effect: Effect, entry: Mapping[str, Any], dataset: Dataset) -> dict[str, float]:
    if isinstance(effect, CovariateEffect):
        key = "odds_ratios" if effect.covariate in dataset.covariate_levels else "odds_ratio"
    else:
        key = "sd" if effect.hierarchical else "values"
    if [name for name in _STRENGTH_KEYS if name in entry] != [key]:
        raise make_validation_error(f"Give the size of this effect as `{key}`, and in no other way.", key)
    if isinstance(effect, CovariateEffect):
        names = {str(each.level): f"coefficient[{each.label}]" for each in effect.make_coefficients(dataset)}
        ratios = entry[key] if key == "odds_ratios" else dict.fromkeys(names, entry[key])
        given = {level: log(ratio) for level, ratio in ratios.items()}
    elif effect.hierarchical:
        return {f"{effect.on}_sd[{effect.test}]": entry[key]}
    else:
        names = {name: f"population_{effect.on}[{format_label([effect.test, name])}]" for name in dataset.populations}
        given = entry[key]
    if given.keys() != names.keys():
        raise make_validation_error(f"Give a value for just {format_quoted_list(names)}.", key)
    return {names[label]: value for label, value in given.items()}
