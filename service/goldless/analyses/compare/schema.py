"""The job that compares models on one dataset."""

from collections.abc import Iterator, Mapping
from typing import Any

from marshmallow import fields

from goldless import limits
from goldless.analyses.alternative_priors import build_alternative_priors, make_alternative_priors_field
from goldless.data.dataset import Dataset
from goldless.schemas.base import ByName, Choice, ListOf, make_section
from goldless.schemas.errors import FieldPath, make_validation_error, nest_errors
from goldless.schemas.requests.common import DataJobSchema, summarize_ledger
from goldless.schemas.requests.effects import EffectSchema
from goldless.schemas.requests.model import AUTO, ModelSchema
from goldless.schemas.requests.reporting import ReportingSchema, build_reporting
from goldless.schemas.requests.sampler import SamplerSchema, build_sampler
from goldless.schemas.requests.study import build_study, with_effects, with_model
from goldless.study import Study
from goldless.study.requests import CompareRequest


class ComparedModelSchema(ModelSchema):
    effects = ListOf(
        fields.Nested(EffectSchema), 0, limits.MAX_EFFECTS, "This model's effects, in place of the job's `effects`."
    )


class CompareJobSchema(DataJobSchema[CompareRequest]):
    """Fit several models to one dataset, rank them, and show how far the estimates depend on the choice."""

    analysis = Choice(("compare",), required=True)
    models = ByName(
        fields.Nested(ComparedModelSchema), limits.MAX_COMPARED_MODELS, "The models, by name.", required=True
    )
    alternative_priors = make_alternative_priors_field("the best model")
    leave_out = ListOf(
        Choice(("tests", "populations")), 0, 2, "Refit the best model without each of these in turn.", unique=True
    )
    sampler = make_section(SamplerSchema, "How each posterior is sampled.")
    reporting = make_section(ReportingSchema, "Optional additions to each model's result.")

    def get_effect_entries(self, values: Mapping[str, Any]) -> Iterator[tuple[FieldPath, Mapping[str, Any]]]:
        yield from super().get_effect_entries(values)
        for name, model in values["models"].items():
            yield from ((("models", name, "effects", i), entry) for i, entry in enumerate(model.get("effects", ())))

    def build_request(self, values: Mapping[str, Any]) -> CompareRequest:
        base = build_study(values)
        dataset, models = base.dataset, {}
        if not values["models"]:
            raise make_validation_error(
                'Give the models by name, such as {"simple": {"type": "independence"}}.', "models"
            )
        for name, model in values["models"].items():
            with nest_errors("models", name):
                if model["type"] == AUTO:
                    raise make_validation_error(
                        'Give "independence", "fixed_effect" or "random_effect". To average over structures, '
                        'run a fit with "auto"; the `model` of its result is the most probable one.',
                        "type",
                    )
                with nest_errors("effects"):
                    study = with_effects(base, model["effects"]) if "effects" in model else base
                models[name] = with_model(study, model)
        alternatives = build_alternative_priors(values, models.values())
        largest: Study = max(models.values(), key=lambda study: len(study.layout))
        with nest_errors("sampler"):
            sampler = build_sampler(values["sampler"], largest)
        leave_out = values.get("leave_out", [])
        with nest_errors("leave_out"):
            _validate_leave_out(leave_out, dataset)
        reporting = build_reporting(values, dataset.tests)
        return CompareRequest(
            models,
            sampler,
            reporting,
            alternatives,
            "tests" in leave_out,
            "populations" in leave_out,
            summarize_ledger(values),
        )


def _validate_leave_out(kinds: list[str], dataset: Dataset) -> None:
    for index, kind in enumerate(kinds):
        count = len(getattr(dataset, kind))
        if count < 2:
            raise make_validation_error(
                f'There is only one of the {kind}, so nothing would be left: remove "{kind}".', index
            )
        if kind == "populations" and count > limits.MAX_POPULATIONS_LEFT_OUT:
            raise make_validation_error(
                f"That is {count:,} refits, and the limit is {limits.MAX_POPULATIONS_LEFT_OUT}: group the populations, "
                'or remove "populations".',
                index,
            )
