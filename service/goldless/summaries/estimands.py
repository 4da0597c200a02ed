"""The quantities that a study sets out to estimate: prevalences, binary tests' accuracies, and graded tests' AUCs.

Every model of a dataset has the same ones, whatever its effects, so they are what models are compared on.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.data.dataset import Dataset
from goldless.draws.quantiles import thin_draws
from goldless.draws.sample import Sample
from goldless.models.dependence import Term
from goldless.models.model import Model
from goldless.results.estimates import AccuracyEstimates, IndependenceEstimates, Summary
from goldless.results.fit import FitResult
from goldless.study import Study
from goldless.summaries.reported import ACCURACY_CLASS, ReportedValues, has_covariate_effects, is_subject_mean
from goldless.summaries.roc_curve import compute_auc
from goldless.summaries.statistics import summarize_defined, summarize_parameters

_MAX_DRAWS = 4000
_MIN_DRAWS = 1000
# The limit on rows times draws in a mean over subjects.
_TARGET_ELEMENTS = 3_000_000
# The limit on parameters times draws, which bounds the memory that the means of many populations take.
_MAX_VALUES = 10_000_000
_FEWEST_DRAWS = 400


class EstimandKey(NamedTuple):
    quantity: Literal["prevalence", "sensitivity", "specificity", "auc"]
    label: str
    """A population or a test."""

    @property
    def name(self) -> str:
        return f"{self.quantity}[{self.label}]"


def list_estimands(dataset: Dataset) -> list[EstimandKey]:
    graded = [dataset.tests[j] for j in dataset.graded_tests]
    return [
        *(EstimandKey("prevalence", population) for population in dataset.populations),
        *(EstimandKey(accuracy, test) for accuracy in ACCURACY_CLASS for test in dataset.tests if test not in graded),
        *(EstimandKey("auc", test) for test in graded),
    ]


def group_estimands[T, Test](
    values: Mapping[EstimandKey, T], make_test: Callable[[T, T], Test]
) -> tuple[dict[str, T], dict[str, Test], dict[str, T] | None]:
    """Return a result's `prevalence`, `tests` and `auc`. `make_test` takes a sensitivity and a specificity."""
    by_quantity: dict[str, dict[str, T]] = {name: {} for name in ("prevalence", *ACCURACY_CLASS, "auc")}
    for (quantity, label), value in values.items():
        by_quantity[quantity][label] = value
    prevalence, sensitivity, specificity, auc = by_quantity.values()
    return prevalence, {test: make_test(sensitivity[test], specificity[test]) for test in sensitivity}, auc or None


def select_estimands(dataset: Dataset, result: FitResult) -> dict[EstimandKey, Summary]:
    """Return the estimands' summaries from a fit's result, whether or not it is usable."""
    estimates = result.estimates or result.unreliable_estimates
    assert estimates is not None
    return {
        key: estimates.prevalence[key.label]
        if key.quantity == "prevalence"
        else getattr(estimates.tests[key.label], key.quantity)
        for key in list_estimands(dataset)
    }


def is_parameter(study: Study, key: EstimandKey) -> bool:
    """Return whether the estimand is the row of `theta` that has its name."""
    if key.quantity == "prevalence":
        return not is_subject_mean(study, "prevalence")
    test = study.dataset.tests.index(key.label)
    return not any(is_subject_mean(study, name, test) for name in ACCURACY_CLASS if key.quantity in (name, "auc"))


def compute_estimand_draws(values: ReportedValues, keys: list[EstimandKey]) -> Floats:
    """Return (keys, draws)."""
    dataset = values.study.dataset
    population_index = {name: index for index, name in enumerate(dataset.populations)}
    draws = np.empty((len(keys), values.theta.shape[1]))
    for index, (quantity, label) in enumerate(keys):
        if quantity == "prevalence":
            draws[index] = values.prevalence[population_index[label]]
        elif quantity == "auc":
            draws[index] = compute_auc(values, dataset.tests.index(label))
        else:
            draws[index] = values.get_accuracy(quantity, dataset.tests.index(label))[0]
    return draws


def select_derived_draws(study: Study, theta: Floats, max_count: float = _MAX_DRAWS) -> Floats:
    """Thin the draws to a number at which means over the subjects are affordable."""
    if not study.effects:
        return thin_draws(theta, np.clip(max_count, _MIN_DRAWS, _MAX_DRAWS))
    varying_tests = {test for tests in study.model.accuracy_predictors.values() for test in tests}
    threshold_count = max((study.dataset.level_counts[test] - 1 for test in varying_tests), default=1)
    if has_covariate_effects(study):
        max_count = min(max_count, _TARGET_ELEMENTS / (threshold_count * len(study.dataset.counts)))
    max_stored_count = max(
        _MAX_VALUES / max(len(theta), threshold_count * len(study.dataset.populations)), _FEWEST_DRAWS
    )
    return thin_draws(theta, min(np.clip(max_count, _MIN_DRAWS, _MAX_DRAWS), max_stored_count))


def compute_estimand_summaries(
    study: Study, sample: Sample, level: float, values: ReportedValues | None = None
) -> dict[EstimandKey, Summary]:
    """Summarize parameters from all the draws, and means over subjects from `values`."""
    keys = list_estimands(study.dataset)
    derived = [key for key in keys if not is_parameter(study, key)] if study.effects else []
    summaries = {}
    if derived:
        values = values or ReportedValues(study, select_derived_draws(study, sample.theta))
        summaries = dict(zip(derived, summarize_defined(compute_estimand_draws(values, derived), level), strict=True))
    parameters = [key for key in keys if key not in summaries]
    row_by_name = {name: row for row, name in enumerate(study.layout.names)}
    rows = np.array([row_by_name[key.name] for key in parameters], dtype=np.int64)
    summaries |= zip(parameters, summarize_parameters(study, sample, rows, level), strict=True)
    return {key: summaries[key] for key in keys}


def summarize_estimands(study: Study, sample: Sample, level: float) -> IndependenceEstimates:
    """Return only the estimands, in the form of a result's `under_independence`."""
    return IndependenceEstimates(*group_estimands(compute_estimand_summaries(study, sample, level), AccuracyEstimates))


def find_baseline_rows(study: Study) -> Ints:
    """Return the rows of `theta` that have an estimand's name, but hold its value at the covariates' references."""
    names = {key.name for key in list_estimands(study.dataset) if study.effects and not is_parameter(study, key)}
    return np.flatnonzero([name in names for name in study.layout.names])


def get_term_rows(model: Model, term: Term) -> Ints:
    """Return the rows of the layout that hold the parameters of `term`."""
    parameters = model.layout.parameters
    return np.array([row for row in model.layout.get_rows(term.block_name) if parameters[row].term == term], np.int64)
