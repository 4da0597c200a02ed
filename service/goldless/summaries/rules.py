"""The accuracy of decision rules over several tests."""

from collections.abc import Sequence

import numpy as np

from goldless.results.estimates import RuleAtPrevalence, RuleEstimates, RuleInPopulation
from goldless.results.fields import copy_fields
from goldless.study import Study
from goldless.study.rules import Rule
from goldless.summaries.classification import compute_misdiagnosis_rates, compute_predictive_values
from goldless.summaries.prevalences import Prevalences
from goldless.summaries.reported import ReportedValues
from goldless.summaries.rule_accuracy import compute_rule_accuracies, count_enumerated_rows
from goldless.summaries.statistics import summarize_by_name

# Limits on patterns times profiles of subjects.
_MAX_ROWS = 512
_MAX_ROWS_ON_REQUEST = 50_000


def make_default_rules(tests: tuple[int, ...]) -> tuple[Rule, ...]:
    """Return the k-of-n rule over all the `tests`, for every k."""
    if len(tests) < 2:
        return ()
    return (
        Rule("any_positive", tests),
        *(Rule("at_least_k", tests, k) for k in range(2, len(tests))),
        Rule("all_positive", tests),
    )


def find_rule_obstacle(study: Study, rules: Sequence[Rule], *, is_requested: bool) -> str | None:
    """Return why `rules` are not evaluated, or None if they are."""
    if (row_count := count_enumerated_rows(study, rules)) <= (_MAX_ROWS_ON_REQUEST if is_requested else _MAX_ROWS):
        return None
    remedy = "Use fewer tests or round the covariates." if is_requested else "Name those you need in `reporting.rules`."
    return (
        f"These rules would have to be evaluated for {row_count:,} combinations of results, population and covariates; "
        f"the limit is {_MAX_ROWS:,} by default and {_MAX_ROWS_ON_REQUEST:,} on request. {remedy}"
    )


def summarize_rules(
    values: ReportedValues, rules: Sequence[Rule], prevalences: Prevalences, level: float
) -> tuple[RuleEstimates, ...]:
    study = values.study
    accuracies = compute_rule_accuracies(study, values.theta, rules, by_population=bool(prevalences.populations))
    sensitivity, specificity = accuracies.overall
    rates = compute_misdiagnosis_rates(sensitivity, specificity, prevalences.overall)
    overall = summarize_by_name({"sensitivity": sensitivity, "specificity": specificity, **rates}, level)
    estimates = []
    for index, rule in enumerate(rules):
        pair = accuracies.overall[:, index]
        if accuracies.by_population is not None:
            pair = np.array(list(map(prevalences.align, accuracies.by_population[:, index], pair, strict=True)))
        arguments = pair[0], pair[1], prevalences.draws
        by_name = summarize_by_name(
            compute_predictive_values(*arguments) | compute_misdiagnosis_rates(*arguments), level
        )
        by_prevalence = list(
            map(
                RuleInPopulation,
                by_name["ppv"],
                by_name["npv"],
                by_name["overdiagnosed"],
                by_name["underdiagnosed"],
                strict=False,
            )
        )
        estimates.append(
            RuleEstimates(
                rule=rule.name,
                k=rule.threshold,
                tests=tuple(study.dataset.tests[j] for j in rule.tests),
                **{name: summaries[index] for name, summaries in overall.items()},
                populations=prevalences.select_by_population(by_prevalence),
                at_prevalence=tuple(
                    copy_fields(RuleAtPrevalence, entry, prevalence=prevalence)
                    for prevalence, entry in prevalences.select_requested(by_prevalence)
                ),
            )
        )
    return tuple(estimates)
