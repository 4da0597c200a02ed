"""The `estimates` of a fit: its parameters, and the quantities derived from them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from goldless.arrays import Floats, Ints, iterate_chunks
from goldless.data.scales import OrdinalScale, Scale
from goldless.draws.sample import Sample
from goldless.results.estimates import (
    AssumptionShift,
    DependenceEstimates,
    Difference,
    Estimates,
    Pooling,
    PredictiveValuesAt,
    PriorInfluence,
    Summary,
    TestDifferences,
    TestEstimates,
)
from goldless.study import Study
from goldless.study.requests import CutoffCriterion, Reporting
from goldless.summaries.classification import compute_likelihood_ratios, compute_predictive_values
from goldless.summaries.covariate_effects import summarize_coefficients, summarize_curves
from goldless.summaries.cutoffs import CutoffTable, summarize_cutoffs
from goldless.summaries.estimands import (
    EstimandKey,
    compute_estimand_summaries,
    find_baseline_rows,
    get_term_rows,
    select_derived_draws,
)
from goldless.summaries.estimands import summarize_estimands as summarize_estimands
from goldless.summaries.heterogeneity import summarize_population_effects
from goldless.summaries.membership import summarize_by_covariate, summarize_histograms
from goldless.summaries.prevalences import Prevalences
from goldless.summaries.reported import ACCURACY_CLASS, ReportedValues, is_varying
from goldless.summaries.roc_curve import compute_auc, summarize_roc_curve
from goldless.summaries.rules import find_rule_obstacle, make_default_rules, summarize_rules
from goldless.summaries.statistics import compute_statistics, summarize, summarize_by_name, summarize_parameters

MAX_POPULATIONS_IN_DETAIL = 50

# Derived quantities use fewer draws when there are many of them.
_TARGET_ELEMENTS = 2_000_000
# The result key of each block that is reported by test. Any other block has one parameter a term, under its own name.
_BY_TEST_KEYS = {"loading": "loadings"}


def is_reported_by_population(study: Study, is_requested: bool) -> bool:
    """Return whether predictive values and patterns are given for each population."""
    return is_requested or len(study.dataset.populations) <= MAX_POPULATIONS_IN_DETAIL


def summarize_estimates(
    study: Study,
    sample: Sample,
    reporting: Reporting,
    prior_influence: Mapping[str, PriorInfluence],
    assumption_shifts: tuple[AssumptionShift, ...],
) -> Estimates:
    dataset, layout, level = study.dataset, study.layout, reporting.level
    is_by_population = is_reported_by_population(study, reporting.per_population)
    populations = dataset.populations if is_by_population else ()
    test_count = len(dataset.tests)
    quantity_count = test_count * (test_count + 6 * (len(populations) + len(reporting.at_prevalence)))
    theta = select_derived_draws(study, sample.theta, _TARGET_ELEMENTS / quantity_count)
    values = ReportedValues(study, theta)
    prevalences = Prevalences(
        values.overall_prevalence, populations, values.prevalence[: len(populations)], reporting.at_prevalence
    )
    estimands = compute_estimand_summaries(study, sample, level, values)
    tables = {test: _tabulate_cutoffs(values, test, reporting) for test in dataset.graded_tests}
    thresholds = [tables[test].threshold if test in tables else 0 for test in range(test_count)]
    omitted = {
        f"tests.{dataset.tests[test]}.best_cutoff": _explain_no_best_cutoff(dataset.scales[dataset.tests[test]])
        for test, table in tables.items()
        if table.best is None
    }
    rules = make_default_rules(study.model.binary_tests) if reporting.rules is None else reporting.rules
    if obstacle := find_rule_obstacle(study, rules, is_requested=reporting.rules is not None):
        rules, omitted["rules"] = (), obstacle

    def summarize_rows(rows: Ints) -> list[Summary]:
        return summarize_parameters(study, sample, rows, level) if len(rows) else []

    hyperparameters = summarize_rows(layout.get_rows("pooled_mean", "pooled_sd"))
    reported_rows = sample.diagnosed_rows
    if not is_by_population:
        reported_rows = np.setdiff1d(reported_rows, layout.get_rows("prevalence"))
    baseline_rows = find_baseline_rows(study)
    all_values = values if is_varying(study, "prevalence") else ReportedValues(study, sample.theta)
    by_covariate = reporting.by_covariate
    return Estimates(
        prevalence={name: estimands[EstimandKey("prevalence", name)] for name in dataset.populations},
        overall_prevalence=summarize(all_values.overall_prevalence[None], level)[0],
        pooling=Pooling(*hyperparameters) if hyperparameters else None,
        tests=dict(_summarize_tests(values, sample, estimands, tables, prevalences, level)),
        dependence=tuple(_summarize_dependence(study, sample, theta, level)),
        differences=_summarize_differences(values, thresholds, level),
        rules=summarize_rules(values, rules, prevalences, level),
        prior_influence={
            name: prior_influence[name] for name in layout.get_names(reported_rows) if name in prior_influence
        },
        assumption_shifts=assumption_shifts,
        effects=summarize_coefficients(study, sample, level) if study.model.coefficients else None,
        curves=tuple(summarize_curves(study, theta, thresholds, level)) or None,
        baseline=dict(zip(layout.get_names(baseline_rows), summarize_rows(baseline_rows), strict=True)) or None,
        freedom=_compute_freedom(study, sample.theta) or None,
        herd_prevalence=next(iter(summarize_rows(layout.get_rows("herd_prevalence"))), None),
        by_covariate=summarize_by_covariate(study, sample.theta, by_covariate, level) if by_covariate else None,
        omitted=omitted or None,
    )


def _explain_no_best_cutoff(scale: Scale) -> str:
    if isinstance(scale, OrdinalScale):
        return "No cut-off is likely to reach the required accuracy."
    return "No edge of the bins is likely to reach the required accuracy. To try more extreme values, add `cutoffs`."


def _compute_freedom(study: Study, theta: Floats) -> dict[str, float]:
    prevalence = study.model.get_prevalence(theta)
    populations = np.flatnonzero(study.priors.may_be_free).tolist()
    return {study.dataset.populations[k]: float((prevalence[k] == 0).mean()) for k in populations}


def _tabulate_cutoffs(values: ReportedValues, test: int, reporting: Reporting) -> CutoffTable:
    name = values.study.dataset.tests[test]
    return summarize_cutoffs(
        values.study.dataset.scales[name],
        values.get_accuracy("sensitivity", test),
        values.get_accuracy("specificity", test),
        values.overall_prevalence,
        reporting.best_cutoff.get(name, CutoffCriterion()),
        reporting.level,
    )


def _summarize_tests(
    values: ReportedValues,
    sample: Sample,
    estimands: Mapping[EstimandKey, Summary],
    tables: Mapping[int, CutoffTable],
    prevalences: Prevalences,
    level: float,
) -> Iterator[tuple[str, TestEstimates]]:
    dataset, histograms = values.study.dataset, summarize_histograms(values)
    for test, name in enumerate(dataset.tests):
        fields: dict[str, Any]
        if table := tables.get(test):
            threshold, entry = table.threshold, table.cutoffs[table.threshold]
            fields = {
                "sensitivity": entry.sensitivity,
                "specificity": entry.specificity,
                "auc": estimands[EstimandKey("auc", name)],
                "cutoffs": table.cutoffs,
                "best_cutoff": table.best,
                "roc": summarize_roc_curve(values, test, level),
                "histogram": histograms[test],
            }
        else:
            threshold, fields = 0, {accuracy: estimands[EstimandKey(accuracy, name)] for accuracy in ACCURACY_CLASS}
        if scale := dataset.scales.get(name):
            fields["cutoff"] = scale.threshold_cutoffs[threshold]
        fields |= _summarize_classification(values, test, threshold, prevalences, level)
        yield name, TestEstimates(**fields, **summarize_population_effects(values, sample, test, threshold, level))


def _summarize_classification(
    values: ReportedValues, test: int, threshold: int, prevalences: Prevalences, level: float
) -> dict[str, Any]:
    """Return the fields of `TestEstimates` that follow from the sensitivity and the specificity at `threshold`."""
    sensitivity, specificity = accuracies = [
        values.get_accuracy(accuracy, test)[[threshold]] for accuracy in ACCURACY_CLASS
    ]
    derived = {"youden": sensitivity + specificity - 1, **compute_likelihood_ratios(sensitivity, specificity)}
    for index, accuracy in enumerate(ACCURACY_CLASS):
        if prevalences.populations and is_varying(values.study, accuracy, test):
            by_population = values.compute_population_accuracy(accuracy, test, threshold)
            accuracies[index] = prevalences.align(by_population, accuracies[index])
    predictive = summarize_by_name(compute_predictive_values(accuracies[0], accuracies[1], prevalences.draws), level)
    requested = prevalences.select_requested(list(zip(predictive["ppv"], predictive["npv"], strict=True)))
    return {
        **{name: prevalences.select_by_population(summaries) for name, summaries in predictive.items()},
        **{name: summary for name, [summary] in summarize_by_name(derived, level).items()},
        "at_prevalence": tuple(PredictiveValuesAt(prevalence, *pair) for prevalence, pair in requested),
    }


def _summarize_dependence(study: Study, sample: Sample, theta: Floats, level: float) -> Iterator[DependenceEstimates]:
    """Only the terms that are certain to be in the model are reported, so an averaged model has none."""
    model, tests = study.model, study.dataset.tests
    for term in model.dependence.terms:
        rows = get_term_rows(model, term)
        parameters = summarize_parameters(study, sample, rows, level)
        quantities = term.compute_quantities(model.get_positive_probability(theta, term.class_name), theta[rows])
        entries: dict[str, Any] = {name: summarize(values[None], level)[0] for name, values in quantities.items()}
        if term.block_name in _BY_TEST_KEYS:
            pairs = zip(term.parameter_tests, parameters, strict=True)
            entries[_BY_TEST_KEYS[term.block_name]] = {tests[j]: summary for members, summary in pairs for j in members}
        else:
            [entries[term.block_name]] = parameters
        yield DependenceEstimates(tuple(tests[j] for j in term.tests), term.class_name, **entries)


def _summarize_differences(
    values: ReportedValues, thresholds: Sequence[int], level: float
) -> tuple[TestDifferences, ...]:
    """Return each pair's first test minus its second."""
    tests, graded = values.study.dataset.tests, values.study.dataset.graded_tests
    sensitivity, specificity = (
        _summarize_pairs(np.array([values.get_accuracy(accuracy, j)[t] for j, t in enumerate(thresholds)]), level)
        for accuracy in ACCURACY_CLASS
    )
    pairs = list(combinations(range(len(tests)), 2))
    auc = {}
    if len(graded) > 1:
        draws = np.array([compute_auc(values, test) for test in graded])
        auc = dict(zip(combinations(graded, 2), _summarize_pairs(draws, level), strict=True))
    names = ((tests[j], tests[k]) for j, k in pairs)
    return tuple(map(TestDifferences, names, sensitivity, specificity, map(auc.get, pairs), strict=True))


def _summarize_pairs(draws: Floats, level: float) -> Iterator[Difference]:
    """Yield the difference of each pair of rows, in the order of `combinations`."""
    first, second = np.triu_indices(len(draws), 1)
    for pairs in iterate_chunks(len(first), draws.shape[1]):
        difference = draws[first[pairs]] - draws[second[pairs]]
        probabilities = (difference > 0).mean(axis=1).tolist()
        for (median, lower, upper, mean, sd), probability in zip(
            compute_statistics(difference, level), probabilities, strict=True
        ):
            yield Difference(median, lower, upper, mean, sd, probability_first_better=probability)
