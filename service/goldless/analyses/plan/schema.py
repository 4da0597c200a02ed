"""The job that plans a study."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from marshmallow import fields

from goldless import limits
from goldless.analyses.plan.assumed_effects import (
    build_distributions,
    make_assumed_covariates_field,
    make_assumed_effects_field,
    with_assumed_effects,
    with_planned_effects,
)
from goldless.analyses.plan.quantities import get_effect_rows
from goldless.analyses.plan.truth import draw_subjects
from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.models.model import ACCURACIES, ESTIMANDS
from goldless.models.priors import DEFAULT_PRIOR, POOLED_PRIOR
from goldless.randomness import make_rng
from goldless.schemas.base import Choice, Integer, ListOf, Name, Number, Probability, find_index, make_section
from goldless.schemas.errors import format_value, make_validation_error, nest_errors
from goldless.schemas.requests.assumptions import build_assumptions, make_assumed_dependence_field
from goldless.schemas.requests.common import JobSchema
from goldless.schemas.requests.model import AUTO, ModelSchema, build_structure
from goldless.schemas.requests.priors import ParameterValuesSchema, build_priors, order_by_dataset
from goldless.schemas.requests.sampler import SamplerSchema, build_sampler
from goldless.schemas.requests.tests import get_mechanisms
from goldless.study import Priors, Study
from goldless.study.assumptions import Assumptions
from goldless.study.requests import CovariateDistribution, PlanRequest
from goldless.summaries.estimands import list_estimands

_DEFAULT_SIZES = (100, 200, 500, 1000, 2000)
# Enough subjects for every level to occur, and for no covariates to be collinear by chance.
_PLACEHOLDER_SIZE = 200
_MAX_TARGET_WIDTH = 1000


class AssumeSchema(ParameterValuesSchema):
    """The truth to simulate from. The names in `prevalence` are the populations."""

    dependence = make_assumed_dependence_field()
    covariates = make_assumed_covariates_field()
    effects = make_assumed_effects_field()
    herd_prevalence = Probability("The probability that a population has its `prevalence`, rather than no disease.")


class PlanSamplerSchema(SamplerSchema):
    target_ess = Integer(1, limits.MAX_DRAWS, "The bulk and tail ESS of each simulated study's fit.", load_default=500)
    chains = Integer(1, limits.MAX_CHAINS, "Independent chains for each simulated study.", load_default=2)


class PlanJobSchema(JobSchema[PlanRequest]):
    """Simulate and fit studies of several sizes, to see how many subjects are needed."""

    unsupported = frozenset({"graded_tests"})

    analysis = Choice(("plan",), required=True)
    assume = fields.Nested(AssumeSchema, required=True, metadata={"description": "The true values."})
    model = fields.Nested(
        ModelSchema, metadata={"description": "The model to fit; that of `assume.dependence` if omitted."}
    )
    sizes = ListOf(
        Integer(1, limits.MAX_PLAN_SIZE),
        1,
        limits.MAX_PLAN_SIZES,
        "Subjects in each population; 100, 200, 500, 1000 and 2000 if omitted.",
        unique=True,
    )
    simulations = Integer(1, limits.MAX_PLAN_FITS, "Studies to simulate at each size.", load_default=200)
    target_width = Number(
        0,
        _MAX_TARGET_WIDTH,
        "The maximum acceptable width of an interval, from its lower to its upper limit. Under 1 for a proportion.",
        exclusive=True,
    )
    targets = ListOf(
        Name(max_length=2 * limits.MAX_NAME_LENGTH),
        1,
        limits.MAX_PLAN_POPULATIONS + 2 * limits.MAX_TESTS + limits.MAX_COEFFICIENTS,
        "The parameters that `target_width` is for, such as sensitivity[PCR]. If omitted, all that are not fixed, "
        "except pooled prevalences.",
        unique=True,
    )
    sampler = make_section(PlanSamplerSchema, "How each simulated study is fitted; the seed also simulates them.")

    def build_request(self, values: Mapping[str, Any]) -> PlanRequest:
        tests, assume = tuple(values["tests"]), values["assume"]
        populations = tuple(assume.get("prevalence") or ("all",))
        if len(populations) > limits.MAX_PLAN_POPULATIONS:
            raise make_validation_error(
                f"Give at most {limits.MAX_PLAN_POPULATIONS:,} populations.", "assume", "prevalence"
            )
        sizes = tuple(sorted(values.get("sizes", _DEFAULT_SIZES)))
        if min(sizes[-1], 2 ** len(tests)) > (maximum := limits.MAX_CELLS // len(populations)):
            raise make_validation_error(
                f"With this many tests and populations, give sizes of at most {maximum:,}.", "sizes"
            )
        if values["simulations"] > (maximum := limits.MAX_PLAN_FITS // len(sizes)):
            raise make_validation_error(
                f"With {len(sizes)} sizes, give at most {maximum:,} simulations.", "simulations"
            )
        placeholder = Dataset.from_rows(
            tests, populations, np.arange(len(populations)), np.zeros((len(populations), len(tests)))
        )
        with nest_errors("assume", "covariates"):
            covariates = build_distributions(assume.get("covariates", {}))
        if covariates:
            _validate_covariate_sizes(sizes, len(populations), covariates)
            placeholder = draw_subjects(placeholder, covariates, _PLACEHOLDER_SIZE, make_rng(0, "placeholder"))
        with nest_errors("priors"):
            priors = build_priors(values["priors"], tests, populations)
        with nest_errors("assume"):
            prevalence, sensitivity, specificity = _resolve_assumed_values(assume, placeholder, priors)
            assumed = build_assumptions(assume.get("dependence", []), tests, sensitivity, specificity)
        structure = assumed.structure
        if "model" in values:
            with nest_errors("model"):
                if values["model"]["type"] == AUTO:
                    raise make_validation_error(
                        'Plan for one model: give "independence", "fixed_effect" or "random_effect", or leave `model` '
                        "out to fit the dependence that you assume.",
                        "type",
                    )
                structure = build_structure(values["model"], tests)
        study = Study(placeholder, priors, structure, get_mechanisms(values["tests"]))
        default_priors = (DEFAULT_PRIOR,) * len(tests)
        truth = Study(
            placeholder, Priors((DEFAULT_PRIOR,) * len(populations), default_priors, default_priors), assumed.structure
        )
        with nest_errors("assume", "effects"):
            truth, effect_values = with_assumed_effects(truth, assume.get("effects", ()), covariates)
        with nest_errors(*(("effects",) if "effects" in values else ("assume", "effects"))):
            study = with_planned_effects(study, values.get("effects", assume.get("effects", ())))
        with nest_errors("sampler"):
            sampler = build_sampler(values["sampler"], study)
        return PlanRequest(
            study,
            truth,
            _arrange_true_values(truth, prevalence, assumed, effect_values),
            sizes,
            values["simulations"],
            sampler,
            values.get("target_width"),
            _resolve_targets(values, study),
            values["level"],
            covariates,
            assume.get("herd_prevalence"),
        )


def _validate_covariate_sizes(
    sizes: Sequence[int], population_count: int, covariates: Mapping[str, CovariateDistribution]
) -> None:
    minimum, maximum = max(map(len, covariates.values())), limits.MAX_CELLS // population_count
    if not minimum <= sizes[0] <= sizes[-1] <= maximum:
        raise make_validation_error(f"With these covariates, give sizes from {minimum} to {maximum:,}.", "sizes")


def _arrange_true_values(
    truth: Study, prevalence: Sequence[float], assumed: Assumptions, effect_values: Mapping[str, float]
) -> Floats:
    """Return a value for each row of the true model's layout."""
    layout = truth.layout
    values = np.zeros(len(layout))
    values[layout["prevalence"]] = prevalence
    values[truth.model.dependence_rows] = assumed.dependence
    for accuracy in ACCURACIES:
        for row in layout.get_rows(accuracy, f"population_{accuracy}").tolist():
            values[row] = getattr(assumed, accuracy)[layout.parameters[row].test]
    return np.array([effect_values.get(name, value) for name, value in zip(layout.names, values, strict=True)])


def _resolve_assumed_values(assume: Mapping[str, Any], dataset: Dataset, priors: Priors) -> list[list[float]]:
    """Return the prevalences, sensitivities and specificities; one that a prior fixes need not be given again."""
    values_by_block = order_by_dataset(assume, dataset.tests, dataset.populations)
    # An accuracy that is separate by population has their mean as its base value.
    separate_means = {
        (entry["on"], entry.get("test")): fmean(entry["values"].values())
        for entry in assume.get("effects", ())
        if entry.get("values")
    }
    resolved: list[list[float]] = []
    for block_name, names in zip(ESTIMANDS, (dataset.populations, dataset.tests, dataset.tests), strict=True):
        resolved.append([])
        for name, named_value, prior in zip(
            names, values_by_block[block_name], getattr(priors, block_name), strict=True
        ):
            fixed, mean = prior.fixed, separate_means.get((block_name, name))
            value = next(
                (value for value in (mean, named_value, fixed, assume.get("default")) if value is not None), None
            )
            if value is None:
                raise make_validation_error(
                    f"Give the {block_name} to assume for {format_value(name)}, as a number from 0 to 1.",
                    block_name,
                    name,
                )
            if fixed in (0, 1) and value != fixed:
                raise make_validation_error(
                    f"The priors fix this at {fixed:g}, and so could not explain the results that {value:g} would "
                    "give: make the two the same, or give it a prior that is not fixed.",
                    *(block_name, name),
                )
            resolved[-1].append(value)
    if sum(resolved[1]) + sum(resolved[2]) - len(dataset.tests) < 1e-9:
        raise make_validation_error("Taken together these tests are no better than chance: assume higher accuracies.")
    return resolved


def _resolve_targets(values: Mapping[str, Any], study: Study) -> tuple[str, ...]:
    priors = {parameter.name: parameter.prior for parameter in study.layout.parameters}
    estimands = (key.name for key in list_estimands(study.dataset))
    free = [name for name in estimands if name not in priors or priors[name].fixed is None]
    if not free:
        raise make_validation_error("Every value is fixed, so there is nothing to estimate: leave one free.", "priors")
    is_proportion = not {*free, "herd_prevalence"}.isdisjoint(values.get("targets", free))
    if is_proportion and (width := values.get("target_width", 0)) >= 1:
        raise make_validation_error(
            f"Give a number above 0 and below 1 (write {width:g}% as {width / 100:g}), not {width:g}.", "target_width"
        )
    if "targets" not in values:
        return tuple([name for name in free if name not in priors or priors[name].sampled != POOLED_PRIOR] or free)
    if "target_width" not in values:
        raise make_validation_error("Give `target_width` too, or remove `targets`.", "targets")
    names = [*free, *study.layout.get_names(get_effect_rows(study))]
    for index, name in enumerate(values["targets"]):
        with nest_errors("targets", index):
            find_index("free parameter", name, names)
    return tuple(values["targets"])
