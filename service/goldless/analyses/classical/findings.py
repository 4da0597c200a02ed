"""The findings of the classical methods."""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import chdtrc

from goldless.analyses.classical.agreement import compute_kappa, count_pairs
from goldless.analyses.classical.composite import UNDECIDED, CompositeReference
from goldless.analyses.classical.estimates import EstimateLayout, divide
from goldless.analyses.classical.goodness_of_fit import GoodnessOfFit
from goldless.analyses.classical.intervals import compute_percentile_interval
from goldless.analyses.classical.latent import LatentClassMode, with_bounded_priors, with_flat_priors
from goldless.arrays import Floats, Ints
from goldless.checks.design.association import Association
from goldless.checks.design.runner import check_design, check_values
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.data.dataset import Dataset
from goldless.data.patterns import make_result_indicators
from goldless.formatting import format_list, format_percent
from goldless.randomness import make_rng
from goldless.results.common import Finding
from goldless.study import Priors, Study
from goldless.study.requests import DEFAULT_LEVEL, ClassicalRequest, LatentMethod

_SIGNIFICANCE_LEVEL = 0.01
# Fractions of failed resamples: up to the first are not reported, and more than the second bias the intervals.
_NEGLIGIBLE_FAILURE_FRACTION, _MAX_FAILURE_FRACTION = 0.01, 0.1
_MAX_UNDECIDED_FRACTION = 0.1
_MODERATE_KAPPA = 0.4
_MAX_SQUARED_POPULATIONS_PER_SUBJECT = 10
_MIN_RESAMPLES_FOR_ORIENTATION = 200
_YOUDEN_TOLERANCE = 1e-6


def check_latent_design(study: Study, method: LatentMethod) -> list[Finding]:
    """Return the design's findings. Their remedy may be to give priors, which maximum likelihood does not use."""
    findings = check_design(study, include_values=False).findings
    note = "" if method == "map" else " `latent_class` takes no priors: with priors, use `map` or, better, a `fit`."
    return [replace(each, message=each.message + note) if each.severity == "error" else each for each in findings]


def check_mode(mode: LatentClassMode, layout: EstimateLayout, method: LatentMethod) -> list[Finding]:
    if not mode.oriented:
        message = (
            f"The estimates of `{method}` make the tests, taken together, worse than chance. Check that 1 means "
            "positive for every test, and that the priors describe these tests."
        )
        return [make_finding("reversed_test", message)]
    if names := layout.get_names(mode.undetermined):
        message = (
            f"Different values of {format_list(names)} fit equally well, so `{method}` has no unique estimate. "
            "Test more subjects, or run a `fit` with informative priors, whose intervals cover all of those values."
        )
        return [make_finding("not_identified", message, names)]
    if not mode.converged:
        message = (
            f"The optimization of `{method}` did not converge, because the likelihood is almost flat. Run a `fit`."
        )
        return [make_finding("not_converged", message)]
    return []


def check_data(study: Study, seed: int) -> list[Finding]:
    """Return the findings that apply to every method."""
    return [*check_values(study), *_check_reversed_tests(study, make_rng(seed, "reversed tests"))]


def _check_reversed_tests(study: Study, rng: np.random.Generator) -> list[Finding]:
    """Find pairs with a significant negative association, and identify the reversed test by its Youden index."""
    association = Association.from_dataset(study.dataset)
    p_values = chdtrc(1, np.maximum(-association.statistic, 0)) * association.is_testable.sum() / 2
    is_negative_pair = (p_values < _SIGNIFICANCE_LEVEL) & association.is_testable
    if not is_negative_pair.any():
        return []
    mode = LatentClassMode(with_flat_priors(study), rng)
    is_below_chance = mode.study.model.compute_youden(mode.theta).ravel() < 0
    # A tie-breaker that is run only when two tests differ must disagree with one of them, though neither is reversed.
    is_reversed = (is_negative_pair & (is_below_chance[:, None] != is_below_chance)).any(axis=1)
    fraction_below_chance = is_below_chance.mean()
    is_tied = bool(fraction_below_chance == 0.5)
    if not is_tied:
        is_reversed &= is_below_chance if fraction_below_chance < 0.5 else ~is_below_chance
    return _report_reversed_tests(study, np.flatnonzero(is_reversed), is_tied=is_tied)


def check_resampled_orientation(mode: LatentClassMode, resampled: Floats) -> list[Finding]:
    if resampled.shape[1] < _MIN_RESAMPLES_FOR_ORIENTATION:
        return []
    _, upper = compute_percentile_interval(mode.study.model.compute_youden(resampled), 1 - 2 * _SIGNIFICANCE_LEVEL)
    return _report_reversed_tests(mode.study, np.flatnonzero(upper < -_YOUDEN_TOLERANCE), is_tied=False)


def _report_reversed_tests(study: Study, tests: Ints, *, is_tied: bool) -> list[Finding]:
    """`is_tied` means that `tests` form two opposed groups of equal size, either of which may be the reversed one."""
    if not len(tests):
        return []
    names = format_tests(study, tests.tolist())
    problem = (
        f"{names} disagree more than they would by chance, so the coding of some of them is probably reversed."
        if is_tied
        else f"The results of {names} are worse than chance, so the coding is probably reversed."
    )
    message = f"{problem} Check that 1 means positive for every test, and swap the results where it does not."
    return [make_finding("reversed_test", message, get_accuracy_names(study, tests.tolist()))]


def check_association(dataset: Dataset) -> list[Finding]:
    """Report unrelated tests, unless the dataset is too small to exclude moderate agreement (Landis and Koch 1977)."""
    association = Association.from_dataset(dataset)
    _, (_, upper) = compute_kappa(count_pairs(dataset)[:, association.is_testable], DEFAULT_LEVEL)
    if not association.is_absent or (upper > _MODERATE_KAPPA).any():
        return []
    message = (
        "No two tests agree more than they would by chance, so a composite of them measures nothing, and any accuracy "
        "against it comes from a test agreeing with itself. Check that each row's results belong to one subject and "
        "that the tests detect the same condition, or test more subjects."
    )
    return [make_finding("no_latent_classes", message)]


def check_population_sizes(study: Study, method: LatentMethod) -> list[Finding]:
    """Report the incidental parameter problem (Neyman and Scott 1948) of a prevalence for each small population.

    The bias of the accuracies falls with a population's size, and the standard error with the root of the number of
    subjects, so their ratio grows with the squared number of populations per subject.
    """
    population_count = sum(not prior.is_informative for prior in study.priors.prevalence)
    subject_count = study.dataset.subject_count
    names = study.layout.get_names(np.intersect1d(study.model.accuracy_rows, study.layout.free))
    if not names or population_count**2 <= _MAX_SQUARED_POPULATIONS_PER_SUBJECT * subject_count:
        return []
    message = (
        f"`{method}` estimates a prevalence for each of {population_count:,} populations from {subject_count:,} "
        "subjects in all. With so few in each, its accuracies and their intervals are biased. Run a `fit`, which "
        "pools the prevalences, or merge the populations into a few large ones."
    )
    return [make_finding("small_populations", message, names)]


def check_fit(fit: GoodnessOfFit, method: LatentMethod) -> list[Finding]:
    priors = " The priors may also conflict with the results." if method == "map" else ""
    message = (
        f"The results do not fit the model of `{method}`, in which the tests err independently, so its accuracies are "
        f"probably too high and its intervals too narrow.{priors} Run a `fit`, which allows for dependence."
    )
    return [make_finding("poor_fit", message, case="named_model")] if fit.fails else []


def check_resample_failures(failure_count: int, resample_count: int, method: str) -> list[Finding]:
    if failure_count <= _NEGLIGIBLE_FAILURE_FRACTION * resample_count:
        return []
    message = (
        f"`{method}` had no estimate in {failure_count:,} of {resample_count:,} resamples (the limit is "
        f"{format_percent(_MAX_FAILURE_FRACTION, 0)}), and its intervals use only the others. There are too few "
        "subjects in one of the classes: test more, or run a `fit`."
    )
    is_frequent = failure_count > _MAX_FAILURE_FRACTION * resample_count
    return [make_finding("bootstrap_failures", message, case="frequent" if is_frequent else "occasional")]


def check_boundary(names: tuple[str, ...], method: LatentMethod) -> list[Finding]:
    if not names:
        return []
    message = (
        f"`{method}` estimates {format_list(names)} at exactly 0 or 1, which means only that this study observed "
        "no exception. Report the interval, which extends at least to the exact binomial limit."
    )
    return [make_finding("boundary_estimate", message, names)]


def check_adjusted_priors(study: Study) -> list[Finding]:
    pairs = zip(study.layout.parameters, with_bounded_priors(study).layout.parameters, strict=False)
    names = tuple(given.name for given, used in pairs if given.prior != used.prior)
    if not names:
        return []
    message = (
        f"The priors on {format_list(names)} have no finite maximum, so `map` raises a beta shape below 1 to 1 and "
        "does not pool prevalences. The default prior thus becomes flat. A `fit` uses the priors as they are."
    )
    return [make_finding("priors_adjusted", message, names)]


def check_unused_priors(request: ClassicalRequest) -> list[Finding]:
    dataset = request.study.dataset
    default_priors = Priors.make_default(len(dataset.tests), len(dataset.populations))
    if "map" in request.latent_methods or request.study.priors == default_priors:
        return []
    message = (
        "Only `map` reads `priors`, fixed values included, so they had no effect. Add `map` to `methods` to use them."
    )
    return [make_finding("priors_unused", message)]


def check_reference(reference: CompositeReference, method: str) -> list[Finding]:
    """Return the findings of evaluating tests against a reference that is one of them, or is composed of them."""
    findings = _check_undecided_subjects(reference, method)
    dataset = reference.dataset
    if reflex_tests := list(compress(dataset.tests, dataset.design.reflex)):
        message = (
            f"Whether a subject had {format_list(reflex_tests)} depended on other results, so estimates from direct "
            "counts describe only the subjects who had it. `latent_class` or a `fit` allows for that."
        )
        findings.append(make_finding("selective_testing", message))
    if method != "reference" and (names := reference.layout.get_names(reference.find_perfect_by_construction())):
        message = (
            f"Under `{method}`, {format_list(names)} would be 100% whatever the results, because the test itself "
            "decides the reference. Set `exclude_judged_test` to evaluate each test against the others."
        )
        findings.append(make_finding("by_construction", message, names))
    return findings


def _check_undecided_subjects(reference: CompositeReference, method: str) -> list[Finding]:
    """Excluding subjects biases the estimates if they are many, and their observed results differ from the others'."""
    dataset, subject_count = reference.dataset, reference.dataset.subject_count
    is_undecided = np.vstack([reference.status, reference.status_for_test]) == UNDECIDED
    undecided_counts = is_undecided @ dataset.counts
    if not undecided_counts.any():
        return []
    indicators = make_result_indicators(dataset.patterns)[dataset.cell_pattern]
    positives, negatives = np.hsplit(dataset.counts @ indicators, 2)
    undecided_positives, undecided_negatives = np.hsplit((is_undecided * dataset.counts) @ indicators, 2)
    tested, undecided_tested = positives + negatives, undecided_positives + undecided_negatives
    chi_squared = divide(
        tested * (undecided_positives * negatives - undecided_negatives * positives) ** 2,
        positives * negatives * undecided_tested * (tested - undecided_tested),
    )
    is_atypical = (chdtrc(1, chi_squared) * len(dataset.tests) < _SIGNIFICANCE_LEVEL).any(axis=1)
    is_atypical |= undecided_counts == subject_count
    is_biased = (is_atypical & (undecided_counts > _MAX_UNDECIDED_FRACTION * subject_count)).any()
    message = (
        f"Missing results leave {'up to ' if np.ptp(undecided_counts) else ''}{undecided_counts.max():,} of "
        f"{subject_count:,} subjects undecided under `{method}`, and its estimates exclude them. "
        + ("Their results differ from the other subjects', so the estimates are biased. " if is_biased else "")
        + "`latent_class` or a `fit` uses every subject."
    )
    return [make_finding("undecided_subjects", message, case="biased" if is_biased else "ignorable")]
