"""Tests that are positive or negative."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.models.classes import CLASS_ACCURACY, Accuracy, ClassName
from goldless.models.parameters import Layout, Parameter


@dataclass(frozen=True, eq=False)
class Binary:
    """All the binary tests of a model. Arrays have a row for every test; that of a graded test is a placeholder."""

    test_count: int
    parameters: tuple[Parameter, ...]
    """Those of the blocks `sensitivity`, `specificity`, `population_sensitivity` and `population_specificity`."""
    population_weights: Mapping[tuple[Accuracy, int], Floats]
    """An accuracy that is separate by population has no parameter for its base value, which is this weighted mean."""

    @cached_property
    def _base_tests(self) -> Mapping[Accuracy, Ints]:
        return {
            accuracy: np.array([each.test for each in self.parameters if each.block_name == accuracy], dtype=np.int64)
            for accuracy in CLASS_ACCURACY.values()
        }

    def get_accuracy(self, theta: Floats, layout: Layout, accuracy: Accuracy) -> Floats:
        """Return the base values: (tests, draws)."""
        tests = self._base_tests[accuracy]
        if len(tests) == self.test_count:
            return theta[layout[accuracy]]
        values = np.full((self.test_count, theta.shape[1]), 0.5)
        values[tests] = theta[layout[accuracy]]
        for (name, test), weights in self.population_weights.items():
            if name == accuracy:
                values[test] = weights @ theta[layout.get_test_rows(f"population_{accuracy}", test)]
        return values

    def evaluate(self, theta: Floats, layout: Layout, class_name: ClassName) -> Floats:
        """Return the marginal probability of a positive result: (tests, draws)."""
        values = self.get_accuracy(theta, layout, CLASS_ACCURACY[class_name])
        return values if class_name == "diseased" else 1 - values

    def add_gradient(self, grad_values: Floats, grad_theta: Floats, layout: Layout, class_name: ClassName) -> None:
        """Back-propagate `grad_values`, the gradient by the result of `evaluate`, into `grad_theta`."""
        accuracy = CLASS_ACCURACY[class_name]
        tests, grad_accuracy = self._base_tests[accuracy], grad_values if class_name == "diseased" else -grad_values
        grad_theta[layout[accuracy]] += grad_accuracy if len(tests) == len(grad_values) else grad_accuracy[tests]
        for (name, test), weights in self.population_weights.items():
            if name == accuracy:
                grad_theta[layout.get_test_rows(f"population_{accuracy}", test)] += np.outer(
                    weights, grad_accuracy[test]
                )

    def compute_youden(self, theta: Floats, layout: Layout) -> Floats:
        return self.get_accuracy(theta, layout, "sensitivity") + self.get_accuracy(theta, layout, "specificity") - 1

    def swap_classes(self, theta: Floats, swapped: Floats, layout: Layout) -> None:
        """Write the accuracies of `theta`, with the classes exchanged, to `swapped`."""
        pairs: list[tuple[Accuracy, Accuracy]] = [("sensitivity", "specificity"), ("specificity", "sensitivity")]
        for accuracy, other in pairs:
            base = 1 - self.get_accuracy(theta, layout, other)
            swapped[layout[accuracy]] = base[self._base_tests[accuracy]]
            for test in layout.get_tests(f"population_{accuracy}"):
                rows, other_rows = (layout.get_test_rows(f"population_{name}", test) for name in (accuracy, other))
                swapped[rows] = 1 - theta[other_rows] if len(other_rows) else base[test]

    def find_degenerate_tests(self, class_name: ClassName) -> frozenset[int]:
        """Return the tests whose result in the class is fixed by the priors, and so covaries with nothing."""
        return self._degenerate_tests[class_name]

    @cached_property
    def _degenerate_tests(self) -> Mapping[ClassName, frozenset[int]]:
        certain = [(each.block_name, each.test) for each in self.parameters if each.prior.fixed in (0, 1)]
        return {
            name: frozenset(test for block, test in certain if block.endswith(accuracy) and test is not None)
            for name, accuracy in CLASS_ACCURACY.items()
        }
