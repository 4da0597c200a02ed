"""A job's `effects`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from marshmallow import fields

from goldless import limits
from goldless.arrays import Bools, Ints
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.models.model import ESTIMANDS
from goldless.models.priors import POOLED_PRIOR
from goldless.schemas.base import Choice, Flag, Label, ListOf, Name, Number, StrictSchema, find_index, format_label
from goldless.schemas.errors import (
    format_quoted_list,
    format_unknown_name,
    format_value,
    make_validation_error,
    nest_errors,
)
from goldless.schemas.requests.collinearity import find_collinear_coefficients
from goldless.schemas.requests.statement import NormalParameters
from goldless.study import CovariateEffect, Effect, PopulationEffect, Priors

_OPTIONS_BY_KIND = {"covariate": ("reference", "prior"), "by": ("hierarchical",)}


class NormalPriorSchema(StrictSchema):
    normal = NormalParameters(
        Number(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE),
        Number(0, limits.MAX_MAGNITUDE, exclusive=True),
        "The mean and the standard deviation of a log odds ratio, for one unit of a number or for one level.",
        required=True,
    )


class EffectSchema(StrictSchema):
    """Lets a prevalence or an accuracy vary with a `covariate`, or an accuracy vary `by` population."""

    on = Choice(ESTIMANDS, "What varies.", required=True)
    test = Name("For a sensitivity or a specificity: the test.")
    covariate = Name("A name in the rows' `covariates`.")
    reference = Label(
        "The covariate's value at which the base value and its prior apply. If omitted, the mean of a number, or the "
        "first level in sorted order.",
        accepts_flags=True,
    )
    prior = fields.Nested(
        NormalPriorSchema,
        metadata={"description": "If omitted, Normal(0, 1.5) for a level, and Normal(0, 1.5 / sd) for a number."},
    )
    by = Choice(("population",), "Each population has its own accuracy.")
    hierarchical = Flag("With `by`: the populations' accuracies share a distribution. False if omitted.")


def make_effects_field() -> ListOf:
    return ListOf(fields.Nested(EffectSchema), 0, limits.MAX_EFFECTS, "How prevalence and accuracy vary.")


def build_effects(entries: Sequence[Mapping[str, Any]], dataset: Dataset) -> tuple[Effect, ...]:
    """Resolve loaded `effects`. Error paths start with the entry's index."""
    effects: dict[tuple[str, str | None, str | None], Effect] = {}
    coefficient_count = accuracy_count = 0
    for index, entry in enumerate(entries):
        with nest_errors(index):
            effect = _build_effect(entry, dataset)
            if effects.setdefault((effect.on, effect.test, entry.get("covariate")), effect) is not effect:
                raise make_validation_error(f"This effect on {_format_target(effect)} is listed twice: keep one.")
            if isinstance(effect, CovariateEffect):
                coefficient_count += len(effect.make_coefficients(dataset))
            elif (accuracy_count := accuracy_count + len(dataset.populations)) > limits.MAX_POPULATION_ACCURACIES:
                raise make_validation_error(
                    f"With this effect there are {accuracy_count:,} accuracies by population, and the limit is "
                    f"{limits.MAX_POPULATION_ACCURACIES:,}: merge some populations, or remove effects."
                )
            if coefficient_count > limits.MAX_COEFFICIENTS:
                raise make_validation_error(
                    f"With this effect there are {coefficient_count} coefficients, and the limit is "
                    f"{limits.MAX_COEFFICIENTS}: merge some levels, or remove effects."
                )
    return tuple(effects.values())


def _build_effect(entry: Mapping[str, Any], dataset: Dataset) -> Effect:
    on, test = entry["on"], entry.get("test")
    if ("covariate" in entry) == ("by" in entry):
        raise make_validation_error('Give either a `covariate`, or "by": "population". For both, list two effects.')
    for kind, options in _OPTIONS_BY_KIND.items():
        for option in options:
            if option in entry and kind not in entry:
                raise make_validation_error(f"`{option}` belongs to an effect with `{kind}`: remove it.", option)
    if on == "prevalence":
        if test is not None:
            raise make_validation_error("Prevalence does not belong to a test: remove the test.", "test")
        if "by" in entry:
            raise make_validation_error("Each population already has its own prevalence: remove this effect.", "by")
    else:
        with nest_errors("test"):
            if test is None:
                tests = format_quoted_list(dataset.tests, "or")
                raise make_validation_error(f"Name the test whose {on} varies: {tests}.")
            find_index("test", test, dataset.tests)
    if "by" in entry:
        if len(np.unique(dataset.cell_population[_find_informative_cells(test, dataset)])) < 2:
            raise make_validation_error(
                f"{format_value(test)} has results in only one population, so its {on} cannot vary by population.", "by"
            )
        return PopulationEffect(on, entry["test"], entry.get("hierarchical", False))
    name = entry["covariate"]
    with nest_errors("covariate"):
        _require_variation(name, test, dataset)
    with nest_errors("reference"):
        reference = _resolve_reference(entry["reference"], name, dataset) if "reference" in entry else None
    return CovariateEffect(on, name, test, reference, entry["prior"]["normal"] if "prior" in entry else None)


def _find_informative_cells(test: str | None, dataset: Dataset) -> Bools:
    """Return the mask of cells that have a result of `test`, or of any test."""
    has_result = dataset.patterns != MISSING
    by_pattern = has_result.any(axis=1) if test is None else has_result[:, dataset.tests.index(test)]
    return np.asarray(by_pattern[dataset.cell_pattern])


def _require_variation(name: str, test: str | None, dataset: Dataset) -> None:
    values = np.unique(dataset.covariates[name][_find_informative_cells(test, dataset)]).tolist()
    subject = f"subject with a result{'' if test is None else f' of {format_value(test)}'}"
    if len(values) < 2:
        raise make_validation_error(
            f"The covariate {format_value(name)} is constant: it is {format_value(values[0])} for every {subject}. "
            "Its effect cannot be estimated, so remove it."
        )
    if empty := [level for level in dataset.covariate_levels.get(name, ()) if level not in values]:
        raise make_validation_error(
            f"The covariate {format_value(name)} has no {subject} at the level {format_quoted_list(empty)}. Merge that "
            "level with another, or remove the effect."
        )


def _resolve_reference(reference: str | float, name: str, dataset: Dataset) -> str | float:
    if levels := dataset.covariate_levels.get(name):
        if (level := format_label(reference)) not in levels:
            raise make_validation_error(format_unknown_name(f"level of {format_value(name)}:", level, levels))
        return level
    if isinstance(reference, str):
        raise make_validation_error(
            f"The covariate {format_value(name)} is numeric, so its reference is a number, not "
            f"{format_value(reference)}. For categories, give the covariate's values as text."
        )
    return float(reference)


def _format_target(effect: Effect) -> str:
    return "prevalence" if effect.test is None else f"the {effect.on} of {format_value(effect.test)}"


def find_effect_error(effects: Sequence[Effect], dataset: Dataset, priors: Priors) -> tuple[int, str] | None:
    """Return the index of the first effect that cannot be estimated under `priors`, and the reason."""
    indices_by_target: dict[tuple[str, str | None], list[int]] = {}
    for index, effect in enumerate(effects):
        if _has_fixed_target(effect, dataset, priors):
            return index, (
                f"An effect lets {_format_target(effect)} vary, but a prior fixes it. Remove the effect, or replace "
                "the fixed value with a prior distribution."
            )
        if isinstance(effect, CovariateEffect):
            indices_by_target.setdefault((effect.on, effect.test), []).append(index)
    for (_, test), indices in indices_by_target.items():
        own_effects = [effect for index in indices if isinstance(effect := effects[index], CovariateEffect)]
        groups = _get_intercept_groups(own_effects[0], effects, dataset, priors)[dataset.cell_population]
        coefficients = [coefficient for effect in own_effects for coefficient in effect.make_coefficients(dataset)]
        cells = np.flatnonzero(_find_informative_cells(test, dataset) & (groups >= 0))
        if collinear := find_collinear_coefficients(coefficients, dataset.get_covariates(cells), groups[cells]):
            *others, name = dict.fromkeys(coefficient.covariate for coefficient in collinear)
            causes = [format_quoted_list(others)] if others else []
            if not others or not find_collinear_coefficients(
                collinear, dataset.get_covariates(cells), np.zeros_like(cells)
            ):
                causes.append("the populations, which have their own values")
            index = indices[[effect.covariate for effect in own_effects].index(name)]
            return index, (
                f"The covariate {format_value(name)} is collinear with {' and with '.join(causes)}: one follows from "
                f"the other, so their effects on {_format_target(effects[index])} cannot be separated. Remove one."
            )
    return None


def _has_fixed_target(effect: Effect, dataset: Dataset, priors: Priors) -> bool:
    if effect.test is not None:
        return getattr(priors, effect.on)[dataset.tests.index(effect.test)].fixed is not None
    # A population that is known to be free of disease stays so at every value of a covariate.
    fixed = {prior.fixed for prior in priors.prevalence}
    return None not in fixed or bool(fixed - {None, 0})


def _get_intercept_groups(effect: Effect, effects: Sequence[Effect], dataset: Dataset, priors: Priors) -> Ints:
    """Return a code for each population, equal for those whose base values share a distribution, and -1 if fixed."""
    own_codes = np.arange(1, len(dataset.populations) + 1)
    if effect.test is not None:
        return own_codes * any(
            isinstance(other, PopulationEffect)
            and (other.on, other.test, other.hierarchical) == (effect.on, effect.test, False)
            for other in effects
        )
    is_pooled = [prior.sampled == POOLED_PRIOR for prior in priors.prevalence]
    return np.select([is_pooled, [prior.fixed is not None for prior in priors.prevalence]], [0, -1], own_codes)
