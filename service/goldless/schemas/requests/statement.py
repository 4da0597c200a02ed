"""An expert's statement about a probability, and the prior that it implies."""

from collections.abc import Mapping
from typing import Any

from goldless import limits
from goldless.models.priors import BetaPrior
from goldless.results.precheck import Achieved, ElicitedPrior
from goldless.schemas.base import ListOf, Number, Probability, StrictSchema
from goldless.schemas.errors import make_validation_error, nest_errors
from goldless.study.elicitation import (
    Statement,
    StatementError,
    compute_mode,
    compute_probability_between,
    compute_quantile,
    solve_beta_priors,
)

CENTRES = ("mode", "mean", "median")
STATEMENT_KEYS = frozenset({*CENTRES, "above", "below", "interval", "confidence"})


class BetaShapes(ListOf):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(Number(limits.MIN_BETA_SHAPE, limits.MAX_BETA_SHAPE), 2, 2, description, **options)


class NormalParameters(ListOf):
    """A mean and a standard deviation."""

    def __init__(self, mean: Number, sd: Number, description: str, **options: Any) -> None:
        super().__init__(Number(mean.minimum, max(mean.maximum, sd.maximum)), 2, 2, description, **options)
        self.item_fields = mean, sd

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        self.validate_length(value)
        loaded = []
        for index, field in enumerate(self.item_fields):
            with nest_errors(index):
                loaded.append(field.deserialize(value[index]))
        return tuple(loaded)


class ProbabilityInterval(ListOf):
    """A lower and an upper probability."""

    def __init__(self, description: str) -> None:
        super().__init__(Probability(), 2, 2, description)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        lower, upper = super()._deserialize(value, *args, **kwargs)
        if lower >= upper:
            raise make_validation_error(
                "Give the lower end first, and an upper end above it. For a known value, fix the parameter instead."
            )
        return lower, upper


class StatementSchema(StrictSchema):
    """A `mode`, `mean` or `median` with `above` or `below`, or an `interval`; and a `confidence`."""

    mode = Probability("The most likely value.")
    mean = Probability("The expected value.", exclusive=True)
    median = Probability("The value with equal probability on either side.", exclusive=True)
    above = Probability("The expert is `confidence` sure that the value is above this.", exclusive=True)
    below = Probability("The expert is `confidence` sure that the value is below this.", exclusive=True)
    interval = ProbabilityInterval(
        "The expert is `confidence` sure that the value is in this interval. It is equal-tailed, unless it reaches an "
        "end of the range, which is then the mode."
    )
    confidence = Probability("How sure the expert is, such as 0.95.", exclusive=True)
    range = ProbabilityInterval("Truncates the prior. A statement then holds for the truncated prior.")


def solve_statement(values: Mapping[str, Any]) -> tuple[BetaPrior, ...]:
    """Return the priors that satisfy a loaded statement; the first is the one to use."""
    try:
        return solve_beta_priors(_build_statement(values))
    except StatementError as error:
        key = next(key for key in ("interval", "above", "below") if key in values)
        raise make_validation_error(str(error), key) from None


def elicit_prior(values: Mapping[str, Any]) -> ElicitedPrior:
    """Return a loaded statement's prior, with the properties that it achieves."""
    prior, *others = solve_statement(values)
    stated_interval = values.get("interval") or (values.get("above", prior.lower), values.get("below", prior.upper))
    tail = (1 - values["confidence"]) / 2 if "interval" in values else 0.025
    interval = compute_quantile(prior, tail), compute_quantile(prior, 1 - tail)
    if "interval" in values and not set(stated_interval).isdisjoint(prior.support):
        interval = stated_interval
    achieved = Achieved(
        mode=compute_mode(prior),
        mean=prior.mean,
        median=compute_quantile(prior, 0.5),
        sd=prior.sd,
        confidence=compute_probability_between(prior, *stated_interval),
        interval=interval,
    )
    return ElicitedPrior(
        beta=(prior.a, prior.b),
        range=None if prior.support == (0, 1) else prior.support,
        achieved=achieved,
        informative=prior.is_informative,
        alternatives=tuple((other.a, other.b) for other in others),
    )


def _build_statement(values: Mapping[str, Any]) -> Statement:
    centres = [key for key in (*CENTRES, "interval") if key in values]
    sides = [key for key in ("above", "below") if key in values]
    if len(centres) != 1:
        raise make_validation_error("Give exactly one of `mode`, `mean`, `median` and `interval`.", *centres[1:2])
    if "confidence" not in values:
        raise make_validation_error(
            "The confidence is missing: say how sure the expert is, such as 0.95.", "confidence"
        )
    centre, confidence = centres[0], values["confidence"]
    lower, upper = values.get("range", (0.0, 1.0))

    def require_within(key: str, *numbers: float) -> None:
        if not all(lower <= x <= upper if key in ("mode", "interval") else lower < x < upper for x in numbers):
            subject = "bound" if key in ("above", "below") else key
            raise make_validation_error(
                f"The {subject} must lie between the ends of the range, {lower:g} and {upper:g}. Move it inside.", key
            )

    if centre == "interval":
        if sides:
            raise make_validation_error(f"An `interval` is a complete statement: remove `{sides[0]}`.", sides[0])
        start, end = values["interval"]
        require_within("interval", start, end)
        if (start, end) == (lower, upper):
            raise make_validation_error("This interval includes every possible value: narrow it.", "interval")
        return Statement.from_interval(start, end, confidence, lower, upper)
    if len(sides) != 1:
        raise make_validation_error(
            f"With a `{centre}`, give one of `above` and `below`. For both, use an `interval` alone."
        )
    value, bound = values[centre], values[sides[0]]
    require_within(centre, value)
    require_within(sides[0], bound)
    if centre == "median" and value == bound:
        raise make_validation_error(
            "Half of any distribution lies on each side of its median: give another bound.", sides[0]
        )
    return Statement(
        "mode" if centre == "mode" else "mean" if centre == "mean" else "quantile",
        value,
        "above" if "above" in values else "below",
        bound,
        confidence,
        lower=lower,
        upper=upper,
    )
