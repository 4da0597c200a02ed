"""A job's `sampler`."""

from collections.abc import Mapping
from typing import Any

from marshmallow import fields

from goldless import limits
from goldless.backends import list_backends
from goldless.models.model import ESTIMANDS
from goldless.schemas.base import Integer, Name, Number, Seed, StrictSchema
from goldless.schemas.errors import format_unknown_name, make_validation_error, nest_errors
from goldless.schemas.requests.priors import ParameterValuesSchema, order_by_dataset
from goldless.study import SamplerSettings, Study
from goldless.study.settings import AUTO_BACKEND, DEFAULT_BACKEND, DEFAULT_CHAINS, DEFAULT_TARGET_ESS


def _require_known_backend(name: str) -> None:
    if name not in (known := [AUTO_BACKEND, *list_backends()]):
        raise make_validation_error(format_unknown_name("backend", name, known))


class SamplerSchema(StrictSchema):
    backend = Name(
        "One of GET /v1/backends. With `auto`, the choice depends on the job alone, and `provenance` names it.",
        load_default=DEFAULT_BACKEND,
        validate=_require_known_backend,
    )
    seed = Seed()
    target_ess = Integer(
        1,
        limits.MAX_DRAWS,
        "Sampling continues until every parameter has this bulk and tail ESS, or the draw budget is exhausted.",
        load_default=DEFAULT_TARGET_ESS,
    )
    chains = Integer(1, limits.MAX_CHAINS, "Independent chains.", load_default=DEFAULT_CHAINS)
    warmup = Integer(0, limits.MAX_DRAWS, "Iterations discarded at the start of each chain.")
    draws = Integer(limits.MIN_DRAWS, limits.MAX_DRAWS, "Draws kept from each chain: the run has exactly this length.")
    thin = Integer(1, limits.MAX_THIN, "Keep one iteration in this many.", load_default=1)
    inits = fields.Nested(ParameterValuesSchema, metadata={"description": "Starting values."})
    time_limit = Number(0, limits.MAX_TIME_LIMIT, "Seconds of running after which the job fails.", exclusive=True)


def build_sampler(values: Mapping[str, Any], study: Study) -> SamplerSettings:
    """Resolve a loaded `sampler` for a study. Error paths are relative to the sampler."""
    key, multiplier = ("draws", values["chains"]) if "draws" in values else ("target_ess", 1)
    maximum = limits.MAX_KEPT_VALUES // (multiplier * len(study.layout))
    if values[key] > maximum:
        raise make_validation_error(
            f"{values[key]:,} draws of {len(study.layout):,} parameters would not fit in memory: give at most "
            f"{maximum:,}. To run the chains for longer, raise `thin`.",
            key,
        )
    with nest_errors("inits"):
        inits = _build_inits(values["inits"], study) if "inits" in values else {}
    settings = {key: value for key, value in values.items() if key not in ("inits", "time_limit")}
    return SamplerSettings(**settings, inits=inits)


def _build_inits(values: Mapping[str, Any], study: Study) -> dict[str, float]:
    dataset, layout = study.dataset, study.layout
    values_by_block = order_by_dataset(values, dataset.tests, dataset.populations)
    inits = {}
    parameters = dict(zip(layout.names, layout.parameters, strict=True))
    for block_name, names in zip(ESTIMANDS, (dataset.populations, dataset.tests, dataset.tests), strict=True):
        for name, named_value in zip(names, values_by_block[block_name], strict=True):
            if (parameter := parameters.get(f"{block_name}[{name}]")) is None:
                if named_value is not None:
                    raise make_validation_error(
                        f"This {block_name} depends on the cut-off or on the population: remove its starting value.",
                        block_name,
                        name,
                    )
            elif parameter.prior.fixed is not None:
                if named_value not in (None, parameter.prior.fixed):
                    raise make_validation_error(
                        f"{parameter.name} is fixed at {parameter.prior.fixed:g} and is not sampled: remove its "
                        "starting value.",
                        block_name,
                        name,
                    )
            elif (start := values.get("default") if named_value is None else named_value) is not None:
                lower, upper = parameter.prior.support
                if not lower < start < upper:
                    raise make_validation_error(
                        f"Start {parameter.name} above {lower:g} and below {upper:g}, inside its prior's range.",
                        *(("default",) if named_value is None else (block_name, name)),
                    )
                inits[parameter.name] = start
    return inits
