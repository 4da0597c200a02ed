"""Fits variants of a fitted study, and measures how far its estimates move."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from scipy.special import ndtri

from goldless.analyses.auto.run import run_auto
from goldless.analyses.fit.sampling import measure_usage, sample_and_check
from goldless.analyses.outcome import SamplingUsage
from goldless.checks.design.runner import check_design
from goldless.checks.findings import build_verdict, is_usable, make_finding
from goldless.checks.posterior.poor_fit import NEGLIGIBLE_SHIFT
from goldless.formatting import format_list
from goldless.progress import Progress, scale_progress
from goldless.results.common import Finding, Verdict
from goldless.results.fields import copy_fields
from goldless.results.fit import FitResult
from goldless.results.refit import Refit, ShiftedEstimates, ShiftedSummary, ShiftedTest
from goldless.results.summary import Summary
from goldless.study import Priors, SamplerSettings, Study
from goldless.study.requests import FitRequest, Reporting
from goldless.summaries.estimands import (
    EstimandKey,
    compute_estimand_summaries,
    group_estimands,
    is_parameter,
    select_estimands,
)
from goldless.summaries.resolved import resolve_priors

_FAMILYWISE_ERROR_RATE = 0.05


class Refitter:
    """`result` is the fit of `study`. `refit_count` is the number of refits that `progress` spans."""

    def __init__(
        self, study: Study, result: FitResult, sampler: SamplerSettings, refit_count: int, progress: Progress
    ) -> None:
        self.usage: list[SamplingUsage] = []
        self._study, self._sampler, self._level = study, replace(sampler, inits={}), result.level
        self._original = select_estimands(study.dataset, result)
        self._progress, self._done_count, self._total_count = progress, 0, refit_count

    def refit_priors(self, alternatives: Mapping[str, Priors]) -> dict[str, Refit]:
        studies = {name: replace(self._study, priors=priors) for name, priors in alternatives.items()}
        return {name: replace(self.refit(study), priors=resolve_priors(study)) for name, study in studies.items()}

    def refit(self, study: Study, comparison_count: int | None = None) -> Refit:
        """For a subset of the data, `comparison_count` is the number of shifts in the Bonferroni correction."""
        done_count, total_count = self._done_count, self._total_count
        self._done_count += 1
        progress = scale_progress(self._progress, done_count / total_count, self._done_count / total_count)
        stage = f"refit {self._done_count} of {total_count}"
        progress(0, stage)
        verdict, summaries = self._estimate(study, lambda fraction, _: progress(fraction, stage))
        if not verdict.usable:
            return Refit(verdict, None, ())

        critical_value = comparison_count and -float(ndtri(_FAMILYWISE_ERROR_RATE / comparison_count / 2))
        shifted, moved = {}, []
        for key, summary in summaries.items():
            original = self._original[key]
            shifted[key] = copy_fields(ShiftedSummary, summary, shift=summary.median - original.median)
            tolerance = original.sd
            if critical_value:
                # The variance of the shift is the increase in posterior variance (Hausman 1978). That increase is
                # itself noisy, because a proportion's variance depends on its value, so it has a floor.
                variance = max(summary.sd**2 - original.sd**2, max(summary.sd, original.sd) ** 2 / 2)
                tolerance = critical_value * variance**0.5
            if abs(shifted[key].shift) > max(tolerance, NEGLIGIBLE_SHIFT) and not self._varies_by_design(study, key):
                moved.append(key.name)
        return Refit(verdict, ShiftedEstimates(*group_estimands(shifted, ShiftedTest)), tuple(moved))

    def _varies_by_design(self, study: Study, key: EstimandKey) -> bool:
        """Return whether the estimand is an accuracy's mean over the subjects, of whom `study` has only some."""
        has_same_subjects = study.dataset.subject_count == self._study.dataset.subject_count
        return not (has_same_subjects or key.quantity == "prevalence" or is_parameter(study, key))

    def _estimate(self, study: Study, progress: Progress) -> tuple[Verdict, Mapping[EstimandKey, Summary]]:
        design = check_design(study)
        if not is_usable(design.findings):
            return build_verdict(design.findings), {}
        if study.is_default_model:
            outcome = run_auto(FitRequest(study, self._sampler, Reporting(self._level, rules=())), progress)
            self.usage.extend(outcome.usage)
            return outcome.result.verdict, select_estimands(study.dataset, outcome.result)
        sample, report = sample_and_check(study, self._sampler, progress, design)
        self.usage.append(measure_usage(study, sample))
        return build_verdict(report.findings), compute_estimand_summaries(study, sample, self._level)


def find_moved(refits: Mapping[str, Refit]) -> tuple[list[str], tuple[str, ...]]:
    """Return the names of the refits in which an estimate moved, and the names of those parameters."""
    parameters = dict.fromkeys(parameter for refit in refits.values() for parameter in refit.moved)
    return [name for name, refit in refits.items() if refit.moved], tuple(parameters)


def find_unusable(refits: Mapping[str, Refit]) -> list[str]:
    return [name for name, refit in refits.items() if not refit.verdict.usable]


def check_prior_sensitivity(refits: Mapping[str, Refit]) -> Iterator[Finding]:
    names, parameters = find_moved(refits)
    if names:
        message = (
            f"Under the alternative priors {format_list(names)}, the estimates of {format_list(parameters)} move by "
            "more than their standard deviation. Report them under each set of priors, and give the source of each "
            "set."
        )
        yield make_finding("prior_sensitive", message, parameters, fields=("/priors",))
    if unusable := find_unusable(refits):
        message = (
            f"Under the alternative priors {format_list(unusable)} there is no usable result, so the estimates depend "
            "on the job's own priors. State this when you report them; the refit's verdict gives the cause."
        )
        yield make_finding("prior_sensitive", message, fields=("/alternative_priors",))
