"""Simulates studies of one size, and fits and checks each one as a real study would be."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from goldless.analyses.fit.sampling import measure_usage
from goldless.analyses.outcome import SamplingUsage
from goldless.analyses.plan.quantities import get_parameter_rows
from goldless.analyses.plan.truth import get_true_parameters, simulate_study
from goldless.arrays import Bools, Floats
from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import check_design
from goldless.checks.posterior.runner import check_usability
from goldless.draws.quantiles import compute_quantiles
from goldless.draws.sample import Sample
from goldless.progress import Progress
from goldless.randomness import make_rng
from goldless.results.common import Finding, FindingCode
from goldless.study import Study
from goldless.study.requests import PlanRequest
from goldless.study.settings import DEFAULT_CHAINS, DEFAULT_TARGET_ESS, SamplerSettings
from goldless.summaries.estimands import compute_estimand_summaries
from goldless.summaries.statistics import summarize_parameters

_SAMPLING_ERRORS = {"not_converged", "below_target_ess", "divergences", "multiple_modes"}
# A credible interval never contains 0 or 1 itself, so one that comes this close counts as covering it.
_BOUNDARY_TOLERANCE = 0.005


@dataclass(frozen=True, eq=False)
class SimulatedStudies:
    size: int
    study_count: int
    lower: Floats
    """(quantities, usable studies), as `median`, `upper` and `truth` are."""
    median: Floats
    upper: Floats
    truth: Floats
    assumed: Floats
    """Each quantity's mean true value over all the studies."""
    errors: Counter[FindingCode]
    """The number of studies that each finding made unusable."""
    usage: tuple[SamplingUsage, ...]

    @property
    def usable_count(self) -> int:
        return int(self.median.shape[1])

    @property
    def usable_fraction(self) -> float:
        return self.usable_count / self.study_count

    @property
    def widths(self) -> Floats:
        return np.asarray(self.upper - self.lower)

    def compute_width_quantile(self, level: float) -> Floats:
        """Return each parameter's quantile of the interval width, or NaN if no study was usable."""
        return compute_quantiles(self.widths, level) if self.usable_count else np.full(len(self.median), np.nan)

    def compute_max_width(self, is_target: Bools) -> float:
        """Return the largest median width among the targets."""
        return float(self.compute_width_quantile(0.5)[is_target].max())

    def count_covering(self) -> Floats:
        """Return, for each parameter, the number of usable studies whose interval contains the true value."""
        truth = self.truth
        tolerance = np.where(np.isin(truth, (0, 1)), _BOUNDARY_TOLERANCE, 1e-12)
        return np.asarray(((self.lower - tolerance <= truth) & (truth <= self.upper + tolerance)).sum(axis=1))


def simulate_studies(request: PlanRequest, size: int, progress: Progress) -> SimulatedStudies:
    intervals, truths, usage = [], [], []
    true_parameters, is_usable = get_true_parameters(request), np.zeros(request.simulations, dtype=bool)
    errors: Counter[FindingCode] = Counter()
    for index in range(request.simulations):
        progress(index / request.simulations, f"size {size:,}: study {index + 1:,} of {request.simulations:,}")
        # Each study has its own stream, so adding sizes or simulations does not change the other studies.
        rng = make_rng(request.sampler.seed, "simulated study", size, index)
        dataset, true_estimands = simulate_study(request, size, rng)
        truths.append(np.concatenate([true_estimands, true_parameters]))
        study = replace(request.study, dataset=dataset)
        # Simulated tests that never disagree were assumed to be perfect; none is a copy of another.
        design = check_design(study, include_values=False)
        error_codes = _get_error_codes(design.findings)
        for sampler in () if error_codes else _list_attempts(replace(request.sampler, seed=int(rng.integers(2**31)))):
            sample = sample_posterior(study, sampler)
            usage.append(measure_usage(study, sample))
            error_codes = _get_error_codes(check_usability(study, sample, sampler, design))
            if not error_codes:
                intervals.append(_compute_intervals(study, sample, request.level))
                is_usable[index] = True
            if not error_codes or error_codes - _SAMPLING_ERRORS:
                break
        errors.update(sorted(error_codes))
    truth = np.array(truths).T
    lower, median, upper = np.reshape(intervals, (-1, len(truth), 3)).T
    # Centring gives a constant exactly its own value as its mean.
    assumed = truth[:, 0] + (truth - truth[:, :1]).mean(axis=1)
    return SimulatedStudies(
        size, request.simulations, lower, median, upper, truth[:, is_usable], assumed, errors, tuple(usage)
    )


def _compute_intervals(study: Study, sample: Sample, level: float) -> list[tuple[float, float, float]]:
    estimands = compute_estimand_summaries(study, sample, level).values()
    parameters = summarize_parameters(study, sample, get_parameter_rows(study), level)
    return [(summary.lower, summary.median, summary.upper) for summary in (*estimands, *parameters)]


def _list_attempts(sampler: SamplerSettings) -> list[SamplerSettings]:
    """A short run that fails is retried at the default length, so that the failure is not attributed to the study."""
    if sampler.draws or sampler.target_ess >= DEFAULT_TARGET_ESS:
        return [sampler]
    return [sampler, replace(sampler, target_ess=DEFAULT_TARGET_ESS, chains=max(sampler.chains, DEFAULT_CHAINS))]


def _get_error_codes(findings: Iterable[Finding]) -> set[FindingCode]:
    return {finding.code for finding in findings if finding.severity == "error"}
