"""The accuracies of stan/general/result_data.stan: a sensitivity or a specificity at one threshold."""

import numpy as np
from scipy.linalg import block_diag

from goldless.arrays import Bools, Ints, Patterns
from goldless.backends.stan_data import StanData
from goldless.backends.stan_general.priors import Parameters
from goldless.backends.stan_general.regressions import Regressions
from goldless.backends.stan_general.values import ONE, ZERO, ValueAllocator, join_indices
from goldless.data.scales import get_level_bounds
from goldless.geometry.target import Target
from goldless.models.classes import CLASS_ACCURACY, CLASSES, ClassName
from goldless.models.families import NormalValues
from goldless.models.priors.link import Logits
from goldless.models.priors.thresholds import ThresholdGroup


def _find_thresholds(codes: Patterns, level_count: int) -> tuple[Ints, Bools]:
    """Return (2, rows): the thresholds below and above each result, and whether they exist."""
    lowest, highest = (bound[codes] for bound in get_level_bounds(level_count))
    thresholds = np.array([lowest - 1, highest])
    return thresholds.clip(0, level_count - 2), (thresholds >= 0) & (thresholds < level_count - 1)


def make_bounds(class_name: ClassName, codes: Patterns, level_count: int, accuracies: Ints) -> Ints:
    """Return (2, rows): the elements whose difference is each result's probability.

    `accuracies` broadcasts to (2, rows), and holds the accuracies at the thresholds below and above each result.
    """
    _, exists = _find_thresholds(codes, level_count)
    if class_name == "diseased":
        return np.where(exists, accuracies, [[ONE], [ZERO]])
    return np.where(exists, accuracies, [[ZERO], [ONE]])[::-1]


class Accuracies:
    """The elements of `values` that hold accuracies, and the `data` that defines them."""

    def __init__(self, target: Target, parameters: Parameters, allocator: ValueAllocator) -> None:
        self._model, self._dataset = target.study.model, target.study.dataset
        self._row_value, self._allocator = parameters.row_value, allocator
        model, layout = self._model, self._model.layout
        self.base: dict[tuple[ClassName, int], Ints] = {
            (name, test): self._row_value[layout.get_test_rows(CLASS_ACCURACY[name], test)]
            for name in CLASSES
            for test in model.binary_tests
        }
        """A test's base values in a class, one for each threshold."""
        self.data: StanData = self._encode_thresholds(target) | self._encode_means()

        varying = [(name, test) for name in CLASSES for test in model.accuracy_predictors[name]]
        rows = layout.get_rows("prevalence", "herd_prevalence", "population_sensitivity", "population_specificity")
        probabilities = join_indices([self._row_value[rows], *(self.base[key] for key in varying)])
        self.regressions = Regressions(self._row_value, probabilities, allocator)
        self._by_cell = {
            (name, test): self._add_regression(name, test)
            for name, test in varying
            if test in model.graded or model.may_covary(test, name)
        }
        self.data["n_accuracy_regressions"] = len(self.regressions)

    def _encode_thresholds(self, target: Target) -> StanData:
        layout, row_value = self._model.layout, self._row_value
        families = sorted(self._model.graded.values(), key=lambda family: isinstance(family, NormalValues))
        inputs, maps, offsets = [], [np.zeros((0, 0))], [np.zeros(0)]
        for group in target.transform.groups:
            if isinstance(group, ThresholdGroup):
                steps = np.eye(len(group.rows))
                inputs.append(row_value[group.rows])
                maps.append(group.accumulate(Logits(steps, steps, steps, -steps))[0])
                offsets.append(np.zeros(len(steps)))
        binormal_count, log_scales = sum(map(len, offsets)), []
        for family in families:
            if isinstance(family, NormalValues):
                inputs.append(row_value[[family.get_row(layout, "healthy_mean")]])
                maps.append(np.full((family.level_count - 1, 1), -float(family.scale.sign)))
                offsets.append(family.scale.sign * np.array(family.scale.edges, dtype=np.float64))
                log_scales.append(row_value[family.get_row(layout, "healthy_sd")])
            else:
                log_scales.append(ZERO)
        for name in CLASSES:
            self.base |= {(name, each.test): self._allocator.allocate(each.level_count - 1) for each in families}
        sizes = [family.level_count - 1 for family in families]
        return {
            "n_thresholds": sum(sizes),
            "n_binormal": binormal_count,
            "n_threshold_inputs": sum(map(len, inputs)),
            "threshold_input": join_indices(inputs),
            "threshold_offset": np.concatenate(offsets),
            "threshold_map": block_diag(*maps),
            "threshold_log_scale": np.repeat(join_indices([log_scales]), sizes),
            "threshold_auc": row_value[[each.get_row(layout, "auc") for each in families]].repeat(sizes),
            "threshold_log_sd": row_value[[each.get_row(layout, "diseased_sd") for each in families]].repeat(sizes),
        }

    def _encode_means(self) -> StanData:
        """Only a covariance needs the base value of an accuracy that is separate by population."""
        model, inputs, weights = self._model, [], []
        for name in CLASSES:
            for (accuracy, test), own_weights in model.family.population_weights.items():
                if accuracy == CLASS_ACCURACY[name] and model.may_covary(test, name):
                    self.base[name, test] = self._allocator.allocate(1)
                    inputs.append(self._row_value[model.layout.get_test_rows(f"population_{accuracy}", test)])
                    weights.append(own_weights)
        return {
            "n_means": len(inputs),
            "n_mean_inputs": sum(map(len, inputs)),
            "mean_input": join_indices(inputs),
            "mean_weights": block_diag(np.zeros((0, 0)), *weights),
        }

    def find_base_values(self, class_name: ClassName, test: int, population: Ints, thresholds: Ints) -> Ints:
        """Return the element to which the effects on a varying accuracy apply, for each row."""
        rows = self._model.accuracy_predictors[class_name][test].population_rows
        return self._row_value[rows[population]] if len(rows) else self.base[class_name, test][thresholds]

    def _add_regression(self, class_name: ClassName, test: int) -> Ints:
        """Allocate an accuracy for each profile of subjects and threshold that some cell needs: (2, cells)."""
        predictor = self._model.accuracy_predictors[class_name][test]
        profiles, profile = predictor.find_profiles(self._dataset.subjects)
        level_count = self._model.level_counts[test]
        thresholds, _ = _find_thresholds(self.get_cell_codes(test), level_count)
        keys, index = np.unique(profile * level_count + thresholds, return_inverse=True)
        subjects = profiles.take(keys // level_count)
        base_values = self.find_base_values(class_name, test, subjects.population, keys % level_count)
        self.regressions.add(predictor, subjects, base_values)
        return np.asarray(self._allocator.allocate(len(keys))[index.reshape(thresholds.shape)])

    def get_cell_codes(self, test: int) -> Patterns:
        return np.asarray(self._dataset.patterns[self._dataset.cell_pattern, test])

    def _find_base_accuracies(self, class_name: ClassName, test: int, codes: Patterns) -> Ints:
        return self.base[class_name, test][_find_thresholds(codes, self._model.level_counts[test])[0]]

    def find_cell_accuracies(self, class_name: ClassName, test: int) -> Ints:
        """Return (2, cells): the accuracies at the thresholds below and above each result. They may be equal."""
        if test in self._model.accuracy_predictors[class_name]:
            return self._by_cell[class_name, test]
        return self._find_base_accuracies(class_name, test, self.get_cell_codes(test))

    def make_base_bounds(self, class_name: ClassName, test: int, codes: Patterns) -> Ints:
        """Return `make_bounds` at the base values."""
        accuracies = self._find_base_accuracies(class_name, test, codes)
        return make_bounds(class_name, codes, self._model.level_counts[test], accuracies)

    def make_cell_bounds(self, class_name: ClassName, test: int) -> Ints:
        """Return `make_bounds` for each cell's result and subjects."""
        accuracies = self.find_cell_accuracies(class_name, test)
        return make_bounds(class_name, self.get_cell_codes(test), self._model.level_counts[test], accuracies)
