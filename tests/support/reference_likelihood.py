"""The likelihood of one subject, written out from its definition with scalars and parameter names."""

from itertools import product
from math import prod

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from goldless.data.patterns import MISSING
from goldless.models.dependence import Covariance, RandomEffect
from goldless.models.dependence.covariance_block import find_connected_tests
from goldless.study import CovariateEffect, PopulationEffect

_NODES = np.linspace(-9, 9, 1441)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


class ReferenceModel:
    def __init__(self, study, point):
        self.study, self.dataset = study, study.dataset
        self.values = dict(zip(study.layout.names, point, strict=True))
        self.dependence = point[study.model.dependence_rows]

    def _sum_covariate_effects(self, on, test, covariates):
        total = 0.0
        for effect in self.study.effects:
            if isinstance(effect, CovariateEffect) and (effect.on, effect.test) == (on, test):
                label, value = ",".join(filter(None, [on, test, effect.covariate])), covariates[effect.covariate]
                if isinstance(value, str):
                    total += self.values.get(f"coefficient[{label},{value}]", 0.0)
                else:
                    mean = np.repeat(self.dataset.covariates[effect.covariate], self.dataset.counts).mean()
                    total += self.values[f"coefficient[{label}]"] * (value - (effect.reference or mean))
        return total

    def compute_prevalence(self, population, covariates):
        base = self.values[f"prevalence[{population}]"]
        return expit(logit(base) + self._sum_covariate_effects("prevalence", None, covariates))

    def _compute_base_accuracies(self, accuracy, j):
        values, test, dataset = self.values, self.dataset.tests[j], self.dataset
        if PopulationEffect(accuracy, test) in self.study.effects and test not in dataset.scales:
            has_result = dataset.cell_results[:, j] != MISSING
            own = [values[f"population_{accuracy}[{test},{dataset.populations[k]}]"] for k in dataset.cell_population]
            return np.array([np.average(own, weights=dataset.counts * has_result)])
        if test not in dataset.scales:
            return np.array([values[f"{accuracy}[{test}]"]])
        scale, sd = dataset.scales[test], values[f"diseased_sd[{test}]"]
        if scale.distribution == "normal":
            thresholds = (np.array(scale.edges) - values[f"healthy_mean[{test}]"]) / values[f"healthy_sd[{test}]"]
            thresholds = -thresholds if scale.direction == "lower" else thresholds
        else:
            thresholds = np.array([values[f"threshold[{test},{t}]"] for t in range(1, scale.level_count)])
        mean = ndtri(values[f"auc[{test}]"]) * np.hypot(1, sd)
        return ndtr((mean - thresholds) / sd) if accuracy == "sensitivity" else ndtr(thresholds)

    def compute_accuracies(self, accuracy, j, population, covariates):
        """Return the subject's accuracy at each threshold."""
        test = self.dataset.tests[j]
        base = self.values.get(
            f"population_{accuracy}[{test},{population}]", self._compute_base_accuracies(accuracy, j)
        )
        shift = self.values.get(f"population_shift[{accuracy},{test},{population}]", 0.0)
        return np.atleast_1d(expit(logit(base) + shift + self._sum_covariate_effects(accuracy, test, covariates)))

    def _sum_levels(self, j, code, exceedances):
        """`exceedances` has a row for each threshold."""
        count = self.dataset.level_counts[j]
        ones = np.ones_like(exceedances[:1])
        probabilities = -np.diff(np.concatenate([ones, exceedances, 0 * ones]), axis=0)
        if code == MISSING:
            return probabilities.sum(axis=0)
        if code < count:
            return probabilities[code]
        levels = slice(code - count + 1, None) if code < 2 * count - 1 else slice(code - 2 * count + 2)
        return probabilities[levels].sum(axis=0)

    def compute_class_probability(self, class_name, pattern, population, covariates):
        accuracy, tests = "sensitivity" if class_name == "diseased" else "specificity", range(len(pattern))
        positive = [self.compute_accuracies(accuracy, j, population, covariates) for j in tests]
        base = [self._compute_base_accuracies(accuracy, j)[0] for j in tests]
        if class_name == "healthy":
            positive, base = [1 - p for p in positive], [1 - p for p in base]
        structure = self.study.structure
        terms = [(t, self.dependence[r]) for t, r in zip(structure.terms, structure.term_rows, strict=True)]
        terms = [(term, values) for term, values in terms if term.class_name == class_name]

        def multiply(tests):
            return prod(self._sum_levels(j, pattern[j], positive[j]) for j in tests)

        def get_bound(p, q, covariance):
            return min(p, q) - p * q if covariance > 0 else -min(p * q, (1 - p) * (1 - q))

        total = multiply(set(tests) - {j for term, _ in terms for j in term.tests})
        for block in find_connected_tests(term.tests for term, _ in terms if isinstance(term, Covariance)):
            probability = multiply(block)
            for term, [covariance] in terms:
                j, k = term.tests
                if j in block and MISSING not in (pattern[j], pattern[k]) and covariance:
                    fraction = covariance / get_bound(base[j], base[k], covariance)
                    own = fraction * get_bound(positive[j][0], positive[k][0], covariance)
                    probability += (1 if pattern[j] == pattern[k] else -1) * own * multiply(set(block) - {j, k})
            total *= probability
        for term, loadings in terms:
            if isinstance(term, RandomEffect):
                total *= _WEIGHTS @ prod(
                    self._sum_levels(j, pattern[j], ndtr(ndtri(positive[j])[:, None] * np.hypot(1, b) + b * _NODES))
                    for j, b in zip(term.tests, np.broadcast_to(loadings, len(term.tests)), strict=True)
                )
        return total

    def iterate_cells(self):
        """Yield each cell's pattern, population and covariates."""
        dataset = self.dataset
        for cell, pattern in enumerate(dataset.cell_results.tolist()):
            covariates = {name: values[cell].item() for name, values in dataset.covariates.items()}
            yield pattern, dataset.populations[dataset.cell_population[cell]], covariates

    def compute_joint_probabilities(self):
        """Return (classes, cells). A negative value shows that the covariances are infeasible."""
        return np.transpose(
            [
                [
                    self.compute_prevalence(*subject) * self.compute_class_probability("diseased", pattern, *subject),
                    (1 - self.compute_prevalence(*subject))
                    * self.compute_class_probability("healthy", pattern, *subject),
                ]
                for pattern, *subject in self.iterate_cells()
            ]
        )

    def is_feasible(self):
        """Return whether every binary pattern has a probability of at least 0 for every subject."""
        return all(
            self.compute_class_probability(name, pattern, *subject) >= -1e-15
            for _, *subject in self.iterate_cells()
            for name in ("diseased", "healthy")
            for pattern in product([0, 1], repeat=len(self.dataset.tests))
        )
