"""The likelihood: the probabilities of the results in the two classes, mixed by the prevalence."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from goldless.arrays import TINY, Floats, Ints, Patterns, iterate_chunks
from goldless.data.dataset import Dataset
from goldless.data.patterns import find_distinct_patterns
from goldless.data.subjects import Subjects, as_subjects
from goldless.models.class_rows import ClassRows
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence.class_model import ClassModel
from goldless.models.indexing import Gather, Matrix, make_sum_matrix
from goldless.models.model import Model
from goldless.models.predictors import Regression

# With effects, cells are evaluated in blocks of at most this many, so that a block's arrays stay in the CPU cache.
_MAX_BLOCK_CELLS = 2048
_PRODUCT_LENGTH = 16
_MIN_PRODUCT_CELLS = 256


class PatternModel:
    """A model whose accuracies are the same for every subject, prepared for a set of patterns, observed or not."""

    def __init__(self, model: Model, patterns: Patterns) -> None:
        if model.has_varying_accuracy:
            raise ValueError(
                "The model's accuracies vary, so a pattern's probability needs the subjects: use RowModel."
            )
        self.model = model
        no_subjects = Subjects(np.zeros(0, dtype=np.int64))
        self._classes = [ClassRows(model, name, no_subjects, patterns, None) for name in CLASSES]
        self.class_models = {name: each.class_model for name, each in zip(CLASSES, self._classes, strict=True)}

    def evaluate_classes(self, theta: Floats) -> tuple[Floats, Floats, Callable[[Floats, Floats], Floats]]:
        """Return each pattern's probability (patterns, draws) in the diseased and in the healthy, and a pullback.

        It maps the gradients of a total by their logarithms, which are expected counts, to the gradient by `theta`.
        """
        (diseased, pull_back_diseased), (healthy, pull_back_healthy) = (each.evaluate(theta) for each in self._classes)

        def pull_back(expected_diseased: Floats, expected_healthy: Floats) -> Floats:
            grad_theta = np.zeros(theta.shape)
            pull_back_diseased(expected_diseased, grad_theta)
            pull_back_healthy(expected_healthy, grad_theta)
            return grad_theta

        return diseased, healthy, pull_back

    def compute_class_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        return self.evaluate_classes(theta)[:2]


class RowModel:
    """A model prepared for rows of subjects and their results, observed or not. Results are shaped (rows, draws).

    `merge` evaluates equal rows once, which costs more than it saves for a single draw.
    """

    def __init__(self, model: Model, subjects: Subjects | Ints, patterns: Patterns, *, merge: bool = True) -> None:
        self.model, subjects = model, as_subjects(subjects)
        distinct, pattern_index = find_distinct_patterns(patterns) if merge else (patterns, None)
        if len(distinct) == len(patterns):
            distinct, pattern_index = patterns, None
        self._classes = [ClassRows(model, name, subjects, distinct, pattern_index) for name in CLASSES]
        self._regression, self._profile = None, subjects.population
        self._is_aligned = len(model.prevalences) == 1
        """Whether the profiles' prevalences broadcast against the rows."""
        if (predictor := model.prevalence_predictor).coefficients:
            profiles, self._profile = predictor.find_profiles(subjects)
            self._regression = Regression(predictor, profiles, predictor.population_rows[profiles.population])
            self._is_aligned = len(profiles) == len(subjects)

    def _compute_profile_prevalence(self, theta: Floats) -> Floats:
        if self._regression is None:
            return self.model.get_prevalence(theta)
        return self._regression.evaluate(theta[self._regression.base.used], theta)

    def _mix_classes(self, prevalence: Floats, diseased: Floats, healthy: Floats) -> tuple[Floats, Floats]:
        """Multiply `diseased` and `healthy`, in place, by the probabilities of their classes."""
        if not self._is_aligned:
            prevalence = prevalence.take(self._profile, axis=0)
        diseased *= prevalence
        healthy *= np.subtract(1, prevalence, out=None if self._is_aligned else prevalence)
        return diseased, healthy

    def compute_prevalence(self, theta: Floats) -> Floats:
        return self._compute_profile_prevalence(theta)[self._profile]

    def compute_class_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return P(results | diseased) and P(results | healthy), floored at TINY."""
        diseased, healthy = (np.maximum(each.evaluate(theta)[0], TINY) for each in self._classes)
        return diseased, healthy

    def compute_joint_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return P(results, diseased) and P(results, healthy)."""
        diseased, healthy = self._classes[0].evaluate(theta)[0], self._classes[1].evaluate(theta)[0]
        return self._mix_classes(self._compute_profile_prevalence(theta), diseased, healthy)

    def compute_probabilities(self, theta: Floats) -> Floats:
        """Return P(results), floored at TINY."""
        return _add_classes(*self.compute_joint_probabilities(theta))


def compute_joint_probabilities(
    model: Model, subjects: Subjects | Ints, patterns: Patterns, theta: Floats
) -> tuple[Floats, Floats]:
    """Return P(results, diseased) and P(results, healthy) for any rows: (rows, draws)."""
    return RowModel(model, subjects, patterns, merge=theta.shape[1] > 1).compute_joint_probabilities(theta)


def compute_row_probabilities(model: Model, subjects: Subjects | Ints, patterns: Patterns, theta: Floats) -> Floats:
    """Return the probability of each row's results, floored at TINY: (rows, draws)."""
    return _add_classes(*compute_joint_probabilities(model, subjects, patterns, theta))


def _add_classes(diseased: Floats, healthy: Floats) -> Floats:
    healthy += diseased
    return np.maximum(healthy, TINY, out=healthy)


class _CellBlock(RowModel):
    """Consecutive cells of a dataset."""

    def __init__(self, model: Model, dataset: Dataset, cells: slice) -> None:
        self.subjects, self.counts = dataset.subjects.take(cells), dataset.counts[cells].astype(np.float64)
        super().__init__(model, self.subjects, dataset.patterns[dataset.cell_pattern[cells]])
        self._constrained = [each for each in self._classes if each.class_model.constraints]
        self._repeated = np.flatnonzero(self.counts > 1)
        self._has_single_subjects = len(self.counts) >= _MIN_PRODUCT_CELLS and 2 * len(self._repeated) < len(
            self.counts
        )

    @cached_property
    def populations(self) -> Gather:
        return Gather(self.subjects.population)

    @cached_property
    def _profiles(self) -> Gather:
        return self.populations if self._regression is None else Gather(self._profile)

    @cached_property
    def _population_matrix(self) -> Matrix:
        shape = self.populations.used_count, len(self.counts)
        return make_sum_matrix(self.populations.inverse, np.arange(shape[1]), self.counts, shape)

    def sum_logarithms(self, probability: Floats, theta: Floats) -> Floats:
        """Return the log likelihood: (draws,)."""
        if self._has_single_subjects:
            # A logarithm costs as much as a dozen products, so it is taken of products, unless one underflows.
            end = len(probability) - len(probability) % _PRODUCT_LENGTH
            products = probability[:end].reshape(_PRODUCT_LENGTH, -1, probability.shape[1]).prod(axis=0)
            if products.min() > TINY:
                total = np.log(np.concatenate([products, probability[end:]])).sum(axis=0)
                total += (self.counts[self._repeated] - 1) @ np.log(probability[self._repeated])
                return self._apply_constraints(total, theta)
        return self._apply_constraints(self.counts @ np.log(probability), theta)

    def sum_population_logarithms(self, probability: Floats, theta: Floats) -> Floats:
        """Return the log likelihood of each of `populations.used`."""
        return self._apply_constraints(np.asarray(self._population_matrix @ np.log(probability)), theta)

    def _apply_constraints(self, log_likelihood: Floats, theta: Floats) -> Floats:
        """Set the log likelihood to minus infinity where the covariances are infeasible for some subject."""
        for each in self._constrained:
            log_likelihood[..., ~each.is_feasible(theta)] = -np.inf
        return log_likelihood

    def evaluate(
        self, theta: Floats, healthy_out: Floats | None = None
    ) -> tuple[Floats, Callable[[Floats, Floats | None], None]]:
        """Return the cells' probabilities and a pullback, and write P(results | healthy) to `healthy_out`.

        The pullback adds the gradient of the log likelihood to its first argument. Its second is each cell's posterior
        probability that its population is infected, if that is not 1.
        """
        prevalence = self._compute_profile_prevalence(theta)
        (diseased, pull_back_diseased), (healthy, pull_back_healthy) = (each.evaluate(theta) for each in self._classes)
        if healthy_out is not None:
            np.maximum(healthy, TINY, out=healthy_out)
        self._mix_classes(prevalence, diseased, healthy)
        probability = diseased + healthy
        np.maximum(probability, TINY, out=probability)

        def pull_back(grad_theta: Floats, infected: Floats | None) -> None:
            counts = self.counts[:, None]
            weights = (counts if infected is None else counts * infected) / probability
            for joint in diseased, healthy:
                joint *= weights
            pull_back_diseased(diseased, grad_theta)
            pull_back_healthy(healthy if infected is None else healthy + counts * (1 - infected), grad_theta)
            self._pull_back_prevalence(
                prevalence, self._profiles.sum(diseased), self._profiles.sum(healthy), theta, grad_theta
            )

        return probability, pull_back

    def _pull_back_prevalence(
        self, prevalence: Floats, diseased: Floats, healthy: Floats, theta: Floats, grad_theta: Floats
    ) -> None:
        """`diseased` and `healthy` are each profile's expected counts."""
        if self._regression is None:
            prevalence = prevalence[self._profiles.used]
            gradient = diseased / np.maximum(prevalence, TINY) - healthy / np.maximum(1 - prevalence, TINY)
            grad_theta[self.model.layout["prevalence"]][self._profiles.used] += gradient
        else:
            rows, grad_log_odds = self._regression.base.used, diseased * (1 - prevalence) - healthy * prevalence
            gradient = self._regression.pull_back(grad_log_odds, theta[rows], grad_theta)
            grad_theta[rows] += gradient


class Likelihood:
    """A model's likelihood for a dataset, without the multinomial constant."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self.model, self.dataset = model, dataset
        cell_count = max(len(dataset.counts), 1)
        has_effects = model.has_varying_accuracy or bool(model.coefficients)
        self._block_size = -(-cell_count // -(-cell_count // _MAX_BLOCK_CELLS)) if has_effects else cell_count
        starts = range(0, cell_count, self._block_size)
        self._blocks = [_CellBlock(model, dataset, slice(start, start + self._block_size)) for start in starts]

    @cached_property
    def _pattern_model(self) -> PatternModel:
        return PatternModel(self.model, self.dataset.patterns)

    @property
    def class_models(self) -> dict[ClassName, ClassModel]:
        return self._pattern_model.class_models

    def compute_class_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the probabilities of the dataset's distinct patterns, as `PatternModel` does."""
        return self._pattern_model.compute_class_probabilities(theta)

    def compute_joint_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return P(results, diseased) and P(results, healthy) for each cell: (cells, draws)."""
        if len(self._blocks) == 1:
            return self._blocks[0].compute_joint_probabilities(theta)
        diseased, healthy = np.concatenate([block.compute_joint_probabilities(theta) for block in self._blocks], axis=1)
        return diseased, healthy

    def compute_cell_probabilities(self, theta: Floats) -> Floats:
        """Return the probability of each cell's results: (cells, draws)."""
        return _add_classes(*self.compute_joint_probabilities(theta))

    def _iterate_blocks(self, theta: Floats) -> Iterator[tuple[_CellBlock, slice]]:
        return ((block, draws) for block in self._blocks for draws in iterate_chunks(theta.shape[1], self._block_size))

    def compute_log_likelihood(self, theta: Floats) -> Floats:
        """Return the sum over subjects, for each draw."""
        total = np.zeros(theta.shape[1])
        for block, draws in self._iterate_blocks(theta):
            total[draws] += block.sum_logarithms(block.compute_probabilities(theta[:, draws]), theta[:, draws])
        return total

    def compute_profile_log_likelihoods(self, theta: Floats) -> Floats:
        """Return the log likelihood of the subjects in each population: (populations, draws)."""
        total = np.zeros((len(self.dataset.populations), theta.shape[1]))
        for block in self._blocks:
            total[block.populations.used] += block.sum_population_logarithms(block.compute_probabilities(theta), theta)
        return total

    def compute_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the log likelihood and its gradient by `theta`, which is undefined in fixed rows."""
        total, grad_theta = np.zeros(theta.shape[1]), np.zeros(theta.shape)
        for block in self._blocks:
            probability, pull_back = block.evaluate(theta)
            pull_back(grad_theta, None)
            total += block.sum_logarithms(probability, theta)
        return total, grad_theta

    def evaluate_freedom(self, theta: Floats) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """Return each population's log likelihood (populations, draws) at its prevalence, and at a prevalence of 0.

        The pullback takes each population's posterior probability of being infected, and returns the gradient by
        `theta` of the log likelihood with the indicators summed out. It may be called once.
        """
        infected, free = np.zeros((2, len(self.dataset.populations), theta.shape[1]))
        pullbacks = []
        for block in self._blocks:
            healthy = np.empty((len(block.counts), theta.shape[1]))
            probability, pull_back_block = block.evaluate(theta, healthy)
            infected[block.populations.used] += block.sum_population_logarithms(probability, theta)
            free[block.populations.used] += block.sum_population_logarithms(healthy, theta)
            pullbacks.append(pull_back_block)

        def pull_back(infected_probability: Floats) -> Floats:
            grad_theta = np.zeros(theta.shape)
            for block, pull_back_block in zip(self._blocks, pullbacks, strict=True):
                pull_back_block(grad_theta, infected_probability[block.subjects.population])
            return grad_theta

        return infected, free, pull_back
