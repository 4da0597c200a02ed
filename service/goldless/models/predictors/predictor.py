"""A probability whose log odds are those of a base value plus a linear predictor."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.data.subjects import Subjects
from goldless.models.indexing import Gather
from goldless.models.predictors.coefficient import Coefficient

# Stands for the infinite log odds of 0 and 1, which would make a matrix product NaN.
_MAX_LOG_ODDS = 1e4
# The probability of these log odds rounds to 1.
_CERTAIN_LOG_ODDS = 40.0
# Up to this many base values enter the matrix product as indicators, which is faster than gathering them.
_MAX_INDICATORS = 8


@dataclass(frozen=True, eq=False)
class Predictor:
    """The effects on the prevalence, or on one accuracy of one test. Rows are those of `theta`."""

    coefficients: tuple[Coefficient, ...]
    coefficient_rows: Ints
    population_rows: Ints
    """Each population's own base value; empty if they share one."""
    shift_rows: Ints
    """Each population's log odds ratio, for a graded test; otherwise empty."""

    @property
    def has_effects(self) -> bool:
        return bool(len(self.coefficients) or len(self.population_rows) or len(self.shift_rows))

    def find_profiles(self, subjects: Subjects) -> tuple[Subjects, Ints]:
        """Return one row for each set of `subjects` that share the probability, and each row's index among them."""
        subjects = subjects.select_covariates(coefficient.covariate for coefficient in self.coefficients)
        by_population = bool(len(self.population_rows) or len(self.shift_rows))
        representatives, profile = subjects.find_profiles(by_population=by_population)
        if 4 * len(representatives) > 3 * len(subjects):  # Gathering would cost more than merging saves.
            return subjects, np.arange(len(subjects))
        return subjects.take(representatives), profile


class Regression:
    """A predictor prepared for `subjects`, each of which has its base value in a row of some array.

    `sign` is -1 where the base values are the complements of the probability that the effects are on. With `results`,
    the probability is that of each subject's binary result: the value, its complement, or 1 if the result is missing.
    """

    def __init__(
        self, predictor: Predictor, subjects: Subjects, base_rows: Ints, sign: int = 1, results: Patterns | None = None
    ) -> None:
        self.base, self._sign, self._rows = Gather(base_rows), sign, predictor.coefficient_rows
        self._shifts = Gather(predictor.shift_rows[subjects.population]) if len(predictor.shift_rows) else None
        self._result_signs = None if results is None else np.array([-1.0, 1.0, 0.0])[results, None]
        self._has_indicators = self.base.used_count <= _MAX_INDICATORS
        covariates = subjects.select_covariates(each.covariate for each in predictor.coefficients).covariates
        columns = [sign * coefficient.make_column(covariates) for coefficient in predictor.coefficients]
        if self._has_indicators:
            columns.extend(np.eye(self.base.used_count)[:, self.base.inverse])
        design = np.reshape(columns, (len(columns), len(subjects))).T
        if self._result_signs is not None:
            design = np.hstack([design * self._result_signs, _CERTAIN_LOG_ODDS * (self._result_signs == 0)])
        self._negated_design = np.negative(design, order="C")

    def compute_reciprocals(self, base: Floats, theta: Floats) -> Floats:
        """Return 1 / probability (subjects, draws), given the rows `self.base.used` of the array of base values."""
        with np.errstate(divide="ignore", over="ignore"):
            log_odds = np.log(base / (1 - base))
            log_odds = np.minimum(np.maximum(log_odds, -_MAX_LOG_ODDS), _MAX_LOG_ODDS)
            coefficients = [theta[self._rows], *[log_odds] * self._has_indicators]
            if self._result_signs is not None:
                coefficients.append(np.ones((1, theta.shape[1])))
            values: Floats = self._negated_design @ np.concatenate(coefficients)
            if not self._has_indicators:
                values -= self._apply_signs(self.base.expand(log_odds))
            if self._shifts is not None:
                values -= self._apply_signs(self._sign * self._shifts.take(theta))
            np.exp(values, out=values)
        values += 1
        return values

    def evaluate(self, base: Floats, theta: Floats) -> Floats:
        """Return the probabilities: (subjects, draws)."""
        values = self.compute_reciprocals(base, theta)
        return np.divide(1, values, out=values)

    def pull_back(self, grad_log_odds: Floats, base: Floats, grad_theta: Floats) -> Floats:
        """Given the gradient by the probabilities' log odds, add to `grad_theta`, and return the gradient by `base`."""
        grad_coefficients, count = -(self._negated_design.T @ grad_log_odds), len(self._rows)
        grad_theta[self._rows] += grad_coefficients[:count]
        if self._shifts is not None:
            self._shifts.add(grad_theta, self._apply_signs(self._sign * grad_log_odds))
        if self._has_indicators:
            grad_base = grad_coefficients[count : count + len(base)]
        else:
            grad_base = self.base.sum(self._apply_signs(grad_log_odds))
        # At exactly 0 or 1 the base value is fixed, so any finite gradient will do.
        return np.asarray(grad_base / np.maximum(base * (1 - base), 1e-200))

    def _apply_signs(self, values: Floats) -> Floats:
        return values if self._result_signs is None else values * self._result_signs
