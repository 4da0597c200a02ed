"""Refits the best model under alternative priors, and without each test and each population."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from goldless.analyses.fit.assembly import Fit
from goldless.analyses.outcome import SamplingUsage
from goldless.analyses.refits import Refitter, check_prior_sensitivity, find_moved, find_unusable
from goldless.checks.findings import make_finding
from goldless.formatting import format_list
from goldless.progress import Progress
from goldless.results.common import Finding
from goldless.results.refit import Refit
from goldless.study.requests import CompareRequest
from goldless.study.subsets import drop_population, drop_test

_HINTS = {
    "test": "The tests may not all detect the same condition, or may depend on each other in another way.",
    "population": "The tests' accuracy may differ between the populations: add an effect by population to `effects`.",
}


@dataclass
class Refits:
    alternative_priors: dict[str, Refit] = field(default_factory=dict)
    without_tests: dict[str, Refit] = field(default_factory=dict)
    without_populations: dict[str, Refit] = field(default_factory=dict)
    usage: list[SamplingUsage] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [
            *check_prior_sensitivity(self.alternative_priors),
            *_check_constancy(self.without_tests, "test"),
            *_check_constancy(self.without_populations, "population"),
        ]


def count_refits(request: CompareRequest) -> int:
    dataset = next(iter(request.models.values())).dataset
    return (
        len(request.alternative_priors)
        + request.leave_out_tests * len(dataset.tests)
        + request.leave_out_populations * len(dataset.populations)
    )


def run_refits(request: CompareRequest, best: Fit, progress: Progress) -> Refits:
    study = best.study
    refitter = Refitter(study, best.result, request.sampler, count_refits(request), progress)
    tests, populations = study.dataset.tests, study.dataset.populations
    refits = Refits(refitter.refit_priors(request.alternative_priors), usage=refitter.usage)
    if request.leave_out_tests:
        comparison_count = len(tests) * (len(populations) + 2 * len(tests) - 2)
        for j, name in enumerate(tests):
            refits.without_tests[name] = refitter.refit(drop_test(study, j), comparison_count)
    if request.leave_out_populations:
        comparison_count = len(populations) * 2 * len(tests)
        for k, name in enumerate(populations):
            refits.without_populations[name] = refitter.refit(drop_population(study, k), comparison_count)
    return refits


def _check_constancy(refits: Mapping[str, Refit], kind: str) -> Iterator[Finding]:
    names, parameters = find_moved(refits)
    if names:
        message = (
            f"The estimates of {format_list(parameters)} move by more than sampling variation explains when a {kind} "
            f"is left out ({format_list(names)}). {_HINTS[kind]}"
        )
        yield make_finding("accuracy_varies", message, parameters, case="other")
    if unusable := find_unusable(refits):
        message = (
            f"With a {kind} left out ({format_list(unusable)}) there is no usable result, so this study cannot show "
            f"that the estimates would hold without it. Another {kind} would allow that check."
        )
        yield make_finding("constancy_untestable", message)
