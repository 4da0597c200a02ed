"""A job's `priors`, and the objects that are shaped like them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from marshmallow import fields

from goldless import limits
from goldless.models.model import ACCURACIES, ESTIMANDS
from goldless.models.priors import (
    DEFAULT_PRIOR,
    FLAT_PRIOR,
    POOLED_PRIOR,
    BetaPrior,
    FixedPrior,
    HerdPrior,
    LogitNormalPrior,
    ProbabilityPrior,
    ZeroInflatedPrior,
)
from goldless.models.priors.pooled import POOLING_THRESHOLD
from goldless.schemas.base import ByName, Flag, Number, Probability, StrictSchema, find_index
from goldless.schemas.errors import FieldPath, format_unknown_name, format_value, make_validation_error, nest_errors
from goldless.schemas.requests.statement import (
    STATEMENT_KEYS,
    BetaShapes,
    NormalParameters,
    StatementSchema,
    solve_statement,
)
from goldless.study import Priors


class PriorSchema(StatementSchema):
    """One of `beta`, `logit_normal`, `fixed` and an expert's statement. A `range` alone truncates the default beta."""

    beta = BetaShapes("The shapes a and b of a beta distribution.")
    fixed = Probability("A known value; 0 and 1 are allowed.")
    logit_normal = NormalParameters(
        Number(-limits.MAX_LOGIT_MEAN, limits.MAX_LOGIT_MEAN),
        Number(limits.MIN_LOGIT_SD, limits.MAX_LOGIT_SD),
        "The mean and the standard deviation of the value's logit.",
    )
    zero_probability = Probability(
        "Only for a population's prevalence: the probability that it is exactly 0. Otherwise it has the prior that "
        "the other keys give, or the default."
    )


class PriorsSchema(StrictSchema):
    default = fields.Nested(
        PriorSchema,
        metadata={
            "description": "For every parameter that has no prior of its own and is not pooled; Beta(0.5, 0.5) if "
            "omitted."
        },
    )
    prevalence = ByName(fields.Nested(PriorSchema), limits.MAX_POPULATIONS, "By population.")
    sensitivity = ByName(fields.Nested(PriorSchema), limits.MAX_TESTS, "By test.")
    specificity = ByName(fields.Nested(PriorSchema), limits.MAX_TESTS, "By test.")
    auc = ByName(fields.Nested(PriorSchema), limits.MAX_TESTS, "By ordinal or continuous test; Beta(1, 1) if omitted.")
    herd_prevalence = fields.Nested(
        PriorSchema,
        metadata={
            "description": "Lets each population with no prior of its own be free of disease. This is the prior on "
            "the fraction of them that is infected."
        },
    )
    pooling = Flag(
        "Whether the populations with no prior of their own share a distribution of prevalence. "
        f"If omitted, they do when there are {POOLING_THRESHOLD} or more."
    )


class ParameterValuesSchema(StrictSchema):
    """Shaped like `priors`, with numbers."""

    default = Probability("For every parameter that is not named.")
    prevalence = ByName(Probability(), limits.MAX_POPULATIONS, "By population.")
    sensitivity = ByName(Probability(), limits.MAX_TESTS, "By test.")
    specificity = ByName(Probability(), limits.MAX_TESTS, "By test.")


def order_by_dataset(
    values: Mapping[str, Any], tests: Sequence[str], populations: Sequence[str]
) -> dict[str, list[Any | None]]:
    """Return each block's entries in the dataset's order, with None for a missing one. Rejects an unknown name."""
    ordered = {}
    for block_name, names in zip(ESTIMANDS, (populations, tests, tests), strict=True):
        entries = values.get(block_name, {})
        for name in sorted(entries.keys() - names)[:1]:
            raise make_validation_error(
                format_unknown_name("population" if block_name == "prevalence" else "test", name, names),
                block_name,
                name,
            )
        ordered[block_name] = [entries.get(name) for name in names]
    return ordered


def iterate_priors(values: Mapping[str, Any]) -> Iterator[tuple[FieldPath, Mapping[str, Any]]]:
    """Yield each prior of loaded `priors`, with its path."""
    yield from (((key,), values[key]) for key in ("default", "herd_prevalence") if key in values)
    for block_name in (*ESTIMANDS, "auc"):
        yield from (((block_name, name), entry) for name, entry in values.get(block_name, {}).items())


def iterate_statements(values: Mapping[str, Any]) -> Iterator[tuple[FieldPath, Mapping[str, Any]]]:
    """Yield the priors that are given as experts' statements, with their paths in loaded `priors`."""
    return ((path, entry) for path, entry in iterate_priors(values) if STATEMENT_KEYS & entry.keys())


def build_priors(
    values: Mapping[str, Any], tests: Sequence[str], populations: Sequence[str], graded_tests: Collection[str] = ()
) -> Priors:
    """Resolve loaded `priors`. Error paths are relative to them. `graded_tests` names the tests that have an AUC."""
    entries = order_by_dataset(values, tests, populations)
    if len({frozenset(map(str, entry.items())) for _, entry in iterate_statements(values)}) > limits.MAX_STATEMENTS:
        raise make_validation_error(
            f"Give at most {limits.MAX_STATEMENTS} different statements. "
            "POST /v1/priors turns each into a `beta`, of which there may be any number."
        )
    with nest_errors("default"):
        default = _build_prior(values["default"], DEFAULT_PRIOR) if "default" in values else DEFAULT_PRIOR

    def resolve_accuracy(block_name: str, name: str, entry: Mapping[str, Any] | None) -> ProbabilityPrior:
        with nest_errors(block_name, name):
            if name not in graded_tests:
                return default if entry is None else _build_prior(entry, default)
            if entry is not None:
                raise make_validation_error(
                    f"The {block_name} of {format_value(name)} depends on the cut-off, so it takes no prior: give one "
                    "for its AUC."
                )
            return DEFAULT_PRIOR

    sensitivity, specificity = (
        tuple(resolve_accuracy(block_name, name, entry) for name, entry in zip(tests, entries[block_name], strict=True))
        for block_name in ACCURACIES
    )
    auc = {name: _build_auc_prior(name, entry, tests, graded_tests) for name, entry in values.get("auc", {}).items()}
    max_youden = sum(
        2 * auc.get(name, FLAT_PRIOR).support[1] - 1
        if name in graded_tests
        else first.support[1] + second.support[1] - 1
        for name, first, second in zip(tests, sensitivity, specificity, strict=True)
    )
    if max_youden < 1e-9:
        raise make_validation_error(
            "The fixed values and ranges make the tests, taken together, no better than chance: the sum of "
            "sensitivity + specificity - 1 over the tests must be able to exceed 0. Raise them, or, if a test is "
            "coded in reverse, swap its results."
        )
    shared = _build_shared_prevalence(values, entries["prevalence"].count(None), default)
    prevalence = tuple(
        shared if entry is None else _build_prevalence_prior(name, entry, default)
        for name, entry in zip(populations, entries["prevalence"], strict=True)
    )
    return Priors(prevalence, sensitivity, specificity, auc)


def _build_shared_prevalence(
    values: Mapping[str, Any], unnamed_count: int, default: ProbabilityPrior
) -> ProbabilityPrior:
    """Return the prior of the `unnamed_count` populations that have none of their own."""
    # `default` does not prevent pooling, whose purpose is to replace the same vague prior on many small populations.
    pooling = values.get("pooling", unnamed_count >= POOLING_THRESHOLD)
    if pooling and not unnamed_count:
        raise make_validation_error(
            "Every population has a prior of its own, so none is left to pool: turn pooling off.", "pooling"
        )
    infected = POOLED_PRIOR if pooling else default
    if "herd_prevalence" not in values:
        return infected
    with nest_errors("herd_prevalence"):
        herd_prevalence = _build_prior(values["herd_prevalence"], FLAT_PRIOR)
        if not unnamed_count:
            raise make_validation_error(
                "This prior is for the populations with no prior of their own, and there are none: remove it."
            )
        if infected.fixed is not None:
            raise make_validation_error("The default prior is a fixed value, so no prevalence can be 0: remove one.")
        if herd_prevalence.fixed == 0:
            raise make_validation_error("No population could be infected: give a value above 0.", "fixed")
    return HerdPrior(infected, herd_prevalence)


def _build_prevalence_prior(name: str, entry: Mapping[str, Any], default: ProbabilityPrior) -> ProbabilityPrior:
    with nest_errors("prevalence", name):
        if "zero_probability" not in entry:
            return _build_prior(entry, default)
        other_keys = {key: value for key, value in entry.items() if key != "zero_probability"}
        infected = _build_prior(other_keys, default) if other_keys else default
        if infected.fixed is not None:
            raise make_validation_error(
                "A fixed prevalence has no probability of being 0: keep one.", "zero_probability"
            )
        if entry["zero_probability"] == 1:
            raise make_validation_error(
                "Give a probability below 1. If the population is known to be free, fix its prevalence at 0.",
                "zero_probability",
            )
        return ZeroInflatedPrior(infected, entry["zero_probability"]) if entry["zero_probability"] else infected


def _build_auc_prior(
    name: str, entry: Mapping[str, Any], tests: Sequence[str], graded_tests: Collection[str]
) -> ProbabilityPrior:
    with nest_errors("auc", name):
        find_index("test", name, tests)
        if name not in graded_tests:
            raise make_validation_error(
                f"{format_value(name)} has only two levels, so it has no AUC: give priors for its sensitivity and "
                "specificity."
            )
        if entry.get("fixed") in (0, 1):
            raise make_validation_error("Give an AUC above 0 and below 1.", "fixed")
        return _build_prior(entry, FLAT_PRIOR)


def _build_prior(entry: Mapping[str, Any], default: ProbabilityPrior) -> ProbabilityPrior:
    if not entry:
        raise make_validation_error('Give `beta`, `fixed`, `range` or a statement, such as {"beta": [1, 1]}.')
    if "zero_probability" in entry:
        raise make_validation_error(
            "Only a named population's prevalence may be 0. For all the populations at once, give `herd_prevalence`.",
            "zero_probability",
        )
    for key in ("fixed", "logit_normal"):
        if key in entry and (other_keys := sorted(entry.keys() - {key})):
            raise make_validation_error(
                f"`{key}` is a complete prior, so it takes no `{other_keys[0]}`: keep one.", other_keys[0]
            )
    if "fixed" in entry:
        return FixedPrior(entry["fixed"])
    if "logit_normal" in entry:
        return LogitNormalPrior(*entry["logit_normal"])
    if entry.keys() == {"range"} and isinstance(default, LogitNormalPrior):
        raise make_validation_error("A range truncates a beta prior, and the default is logit-normal: give a beta too.")
    statement_keys = sorted(STATEMENT_KEYS & entry.keys())
    if statement_keys and "beta" in entry:
        raise make_validation_error(
            f"Give `beta` or a statement, not both: remove `beta` or `{statement_keys[0]}`.", statement_keys[0]
        )
    a, b = entry.get("beta", default.beta_shapes)
    lower, upper = entry.get("range", (0.0, 1.0))
    prior = solve_statement(entry)[0] if statement_keys else BetaPrior(a, b, lower, upper)
    if not prior.mass >= limits.MIN_RANGE_MASS:
        raise make_validation_error(
            f"Beta({prior.a:g}, {prior.b:g}) has almost no probability from {lower:g} to {upper:g}: "
            "widen the range, or give a prior that lies in it.",
            "range",
        )
    return prior
