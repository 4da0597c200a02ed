"""Runs the checks that need no sampling."""

from dataclasses import dataclass

from goldless.checks.base import run_checks
from goldless.checks.design import (
    constant_test,
    contradicted_priors,
    covariates,
    dependence_untestable,
    few_populations,
    levels,
    no_latent_classes,
    rank_deficiency,
    reflex_exceptions,
    shape_driven,
    similar_prevalences,
    uninformative_tests,
)
from goldless.checks.design.context import DesignContext
from goldless.checks.design.identifiability import RankAnalysis
from goldless.checks.values import derived_test, graded_copies, identical_tests, nested_results
from goldless.results.common import Finding
from goldless.study import Study

VALUE_CHECKS = (
    identical_tests.CHECK,
    derived_test.CHECK,
    graded_copies.CHECK,
    nested_results.CHECK,
)
DESIGN_CHECKS = (
    rank_deficiency.CHECK,
    no_latent_classes.CHECK,
    similar_prevalences.CHECK,
    uninformative_tests.CHECK,
    reflex_exceptions.CHECK,
    contradicted_priors.CHECK,
    shape_driven.CHECK,
    constant_test.CHECK,
    *covariates.CHECKS,
    few_populations.CHECK,
    *levels.CHECKS,
    dependence_untestable.CHECK,
)


@dataclass(frozen=True)
class DesignReport:
    identifiability: RankAnalysis
    findings: tuple[Finding, ...]


def check_design(study: Study, *, include_values: bool = True) -> DesignReport:
    """Pass `include_values=False` for simulated data, in which no column can have been copied or computed."""
    context = DesignContext.from_study(study)
    findings = run_checks((*DESIGN_CHECKS, *VALUE_CHECKS) if include_values else DESIGN_CHECKS, context)
    return DesignReport(context.identifiability, findings)


def check_values(study: Study) -> tuple[Finding, ...]:
    """Run only the checks on how the results were recorded, which apply whatever the model."""
    return run_checks(VALUE_CHECKS, DesignContext.from_study(study))
