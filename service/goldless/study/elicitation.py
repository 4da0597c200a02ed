"""Finds the beta prior that satisfies an expert's statement exactly.

A statement imposes two constraints: a location (mode, mean or quantile), and the probability on one side of a bound.
For each concentration one beta distribution meets the first, which leaves a root in one dimension for the second
(Brent 1973). With a range, both apply to the truncated distribution, because that is the prior that a fit uses.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from math import exp, log
from typing import Literal

import numpy as np
import scipy  # It loads `optimize` on first use, which saves a fifth of the start-up of a job with no statement.
from scipy.special import expit

from goldless.limits import MAX_BETA_SHAPE, MIN_BETA_SHAPE
from goldless.models.priors import BetaPrior
from goldless.models.priors.beta import compute_beta_mass

_GRID_POINTS = 48
_TOLERANCE = 1e-7
# Below this concentration a beta distribution is practically uniform, and has no mode.
_MIN_MODE_CONCENTRATION = 1e-4
_MIN_MASS = 1e-280


class StatementError(ValueError):
    """No beta distribution satisfies the statement. The message is written for the user."""


@dataclass(frozen=True)
class Statement:
    centre: Literal["mode", "mean", "quantile"]
    value: float
    side: Literal["above", "below"]
    bound: float
    confidence: float
    """The probability of that side of the bound."""
    level: float = 0.5
    """For a quantile, the probability below it."""
    lower: float = 0.0
    upper: float = 1.0

    @classmethod
    def from_interval(cls, start: float, end: float, confidence: float, lower: float, upper: float) -> Statement:
        """Return the statement that an interval has probability `confidence`.

        The interval is equal-tailed, unless it reaches an end of the range. It then has one tail, and it is the
        highest-density interval of a prior whose mode is that end.
        """
        if end == upper:
            return cls("mode", upper, "above", start, confidence, lower=lower, upper=upper)
        if start == lower:
            return cls("mode", lower, "below", end, confidence, lower=lower, upper=upper)
        tail = (1 - confidence) / 2
        return cls("quantile", start, "below", end, 1 - tail, tail, lower, upper)


def compute_probability_between(prior: BetaPrior, start: float, end: float) -> float:
    """Return the prior probability of an interval within the prior's range."""
    if prior.mass < _MIN_MASS:
        return float(start <= _get_limiting_point(prior) <= end)
    return compute_beta_mass(prior.a, prior.b, start, end) / prior.mass


def compute_quantile(prior: BetaPrior, level: float) -> float:
    return _find_root(lambda x: compute_probability_between(prior, prior.lower, x) - level, prior.lower, prior.upper)


def compute_mode(prior: BetaPrior) -> float | None:
    """Return the unique mode, or None where the density is flat or rises towards both 0 and 1."""
    a, b = prior.a, prior.b
    if a == b == 1 or max(a, b) < 1:
        return None
    mode = (a - 1) / (a + b - 2) if min(a, b) > 1 else float(a > b)
    return min(max(mode, prior.lower), prior.upper)


@lru_cache(maxsize=1024)
def solve_beta_priors(statement: Statement) -> tuple[BetaPrior, ...]:
    """Return the priors that satisfy the statement, the most concentrated first.

    Where there are two, the first is preferred, because only it narrows as the confidence increases.
    """

    def compute_confidence(log_concentration: float) -> float:
        return _compute_confidence(statement, _match_centre(statement, exp(log_concentration)))

    min_concentration = _MIN_MODE_CONCENTRATION if statement.centre == "mode" else 2.01 * MIN_BETA_SHAPE
    grid = np.linspace(log(min_concentration), log(MAX_BETA_SHAPE - 1), _GRID_POINTS).tolist()
    curve = _evaluate_with_extrema(compute_confidence, grid)
    if all(abs(value - statement.confidence) < _TOLERANCE for value in curve.values()):
        raise StatementError("This holds however wide the prior is, so it does not determine one: give another bound.")
    points = sorted(curve, reverse=True)
    roots = [
        _find_root(lambda x: compute_confidence(x) - statement.confidence, low, high)
        for high, low in pairwise(points)
        if (curve[high] > statement.confidence) != (curve[low] > statement.confidence)
    ]
    candidates = (_match_centre(statement, exp(root)) for root in roots)
    if priors := tuple(prior for prior in candidates if _satisfies_statement(statement, prior)):
        return priors
    attainable = [curve[x] for x in points if _is_centred(statement, _match_centre(statement, exp(x)))]
    raise StatementError(_explain_no_solution(statement, attainable))


def _find_root(function: Callable[[float], float], low: float, high: float) -> float:
    return float(scipy.optimize.brentq(function, low, high, xtol=1e-14, disp=False))


def _evaluate_with_extrema(function: Callable[[float], float], grid: list[float]) -> dict[float, float]:
    """Evaluate on the grid and at the function's two extrema, because two roots may lie within one step of either."""
    values = [function(x) for x in grid]
    curve = dict(zip(grid, values, strict=True))
    for sign, index in ((1, int(np.argmin(values))), (-1, int(np.argmax(values)))):
        if 0 < index < len(grid) - 1 and _TOLERANCE < values[index] < 1 - _TOLERANCE:
            bracket = (grid[index - 1], grid[index + 1])
            best = scipy.optimize.minimize_scalar(
                lambda x, factor: factor * function(x), bounds=bracket, args=(sign,), method="bounded"
            )
            curve[float(best.x)] = sign * float(best.fun)
    return curve


def _match_centre(statement: Statement, concentration: float) -> BetaPrior:
    """Return the beta of this concentration that meets the location constraint, or the closest one."""
    bounded = BetaPrior(lower=statement.lower, upper=statement.upper)
    if statement.centre == "mode":
        return replace(bounded, a=1 + statement.value * concentration, b=1 + (1 - statement.value) * concentration)

    def make_prior(log_odds: float) -> BetaPrior:
        free_concentration = concentration - 2 * MIN_BETA_SHAPE
        a, b = (MIN_BETA_SHAPE + free_concentration * float(expit(side)) for side in (log_odds, -log_odds))
        return BetaPrior(a, b, bounded.lower, bounded.upper)

    low, high = -40.0, 40.0
    if _compute_centre_error(statement, make_prior(low)) >= 0:
        return make_prior(low)
    if _compute_centre_error(statement, make_prior(high)) <= 0:
        return make_prior(high)
    return make_prior(_find_root(lambda log_odds: _compute_centre_error(statement, make_prior(log_odds)), low, high))


def _compute_centre_error(statement: Statement, prior: BetaPrior) -> float:
    """Return how far above the stated mean or quantile the prior lies."""
    if statement.centre == "mean":
        return (_get_limiting_point(prior) if prior.mass < _MIN_MASS else prior.mean) - statement.value
    return statement.level - compute_probability_between(prior, prior.lower, statement.value)


def _get_limiting_point(prior: BetaPrior) -> float:
    """Return the point at which the distribution concentrates when its range is far in a tail."""
    return min(max(prior.a / (prior.a + prior.b), prior.lower), prior.upper)


def _compute_confidence(statement: Statement, prior: BetaPrior) -> float:
    start, end = (statement.bound, prior.upper) if statement.side == "above" else (prior.lower, statement.bound)
    return compute_probability_between(prior, start, end)


def _is_centred(statement: Statement, prior: BetaPrior) -> bool:
    return statement.centre == "mode" or abs(_compute_centre_error(statement, prior)) < _TOLERANCE


def _satisfies_statement(statement: Statement, prior: BetaPrior) -> bool:
    return (
        _is_centred(statement, prior) and abs(_compute_confidence(statement, prior) - statement.confidence) < _TOLERANCE
    )


def _explain_no_solution(statement: Statement, attainable: list[float]) -> str:
    shapes = f"with shapes from {MIN_BETA_SHAPE} to {MAX_BETA_SHAPE:,}"
    if statement.level != 0.5:
        return f"No beta distribution {shapes} has this interval: change its width, its confidence or the range."
    centre = f"a {'median' if statement.centre == 'quantile' else statement.centre} of {statement.value:g}"
    if not attainable:
        return f"No beta distribution {shapes} has {centre}: move it away from the end of the range."
    other = "below" if statement.side == "above" else "above"
    is_opposite_side = (statement.value < statement.bound) == (statement.side == "above")
    hint = f"Did you mean {other} it?" if is_opposite_side else "Move the bound, or change the confidence."
    return (
        f"No beta distribution with {centre} has {100 * statement.confidence:g}% of its probability {statement.side} "
        f"{statement.bound:g}: it has between {min(attainable):.2%} and {max(attainable):.2%} there. {hint}"
    )
