"""Ranks models of one dataset by ELPD (Vehtari et al. 2017), and measures how far their estimates differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from goldless.checks.fields import make_pointer
from goldless.checks.findings import make_finding
from goldless.checks.posterior.poor_fit import NEGLIGIBLE_SHIFT
from goldless.formatting import format_count, format_list, format_number
from goldless.results.common import Finding, Verdict
from goldless.results.spread import AccuracySpread, ParameterSpread, Spread
from goldless.results.summary import Summary
from goldless.study import Study
from goldless.summaries.estimands import EstimandKey, group_estimands
from goldless.summaries.information_criteria import PredictiveScores

# A model is supported if its ELPD is within either of these margins of the best model's.
_MIN_ELPD_MARGIN = 4.0
_MARGIN_STANDARD_ERRORS = 2.0


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    study: Study
    estimands: Mapping[EstimandKey, Summary]
    scores: PredictiveScores
    usable: bool

    @property
    def elpd(self) -> float:
        return float(self.study.dataset.counts @ self.scores.elpd)

    @property
    def elpd_bounds(self) -> tuple[float, float]:
        """The range of `elpd` if its unreliable terms take their pessimistic or their optimistic values."""
        lower, upper = self.scores.elpd_bounds
        return float(self.study.dataset.counts @ lower), float(self.study.dataset.counts @ upper)


@dataclass(frozen=True, eq=False)
class RankedCandidate:
    candidate: Candidate
    difference: float
    """Its ELPD minus that of the first candidate."""
    standard_error: float
    """Of `difference`, from the paired differences of all subjects."""
    max_difference: float
    """The highest value of `difference` that the unreliable terms of the two ELPDs allow."""

    @property
    def margin(self) -> float:
        return max(_MIN_ELPD_MARGIN, _MARGIN_STANDARD_ERRORS * self.standard_error)

    @property
    def supported(self) -> bool:
        return self.candidate.usable and -self.max_difference <= self.margin

    @property
    def is_undecided(self) -> bool:
        """Whether the candidate is supported only because the ELPD is too unreliable to exclude it."""
        return self.supported and -self.difference > self.margin


def rank_candidates(candidates: Sequence[Candidate]) -> list[RankedCandidate]:
    """Return the best candidate first, and the unusable ones last."""
    ordered = sorted(
        candidates, key=lambda candidate: (not candidate.usable, -np.nan_to_num(candidate.elpd, nan=-np.inf))
    )
    best = ordered[0]
    counts, subject_count = best.study.dataset.counts, best.study.dataset.subject_count
    ranking = []
    for candidate in ordered:
        differences = candidate.scores.elpd - best.scores.elpd
        total = float(counts @ differences)
        variance = counts @ (differences - total / subject_count) ** 2 / max(subject_count - 1, 1)
        max_difference = candidate.elpd_bounds[1] - best.elpd_bounds[0]
        ranking.append(RankedCandidate(candidate, total, float(np.sqrt(subject_count * variance)), max_difference))
    return ranking


def check_elpd_reliability(ranking: Sequence[RankedCandidate]) -> list[Finding]:
    """Warn if a usable model is ranked against another on an ELPD whose Pareto k is too high."""
    usable = [entry.candidate for entry in ranking if entry.candidate.usable]
    unreliable = [candidate for candidate in usable if candidate.scores.is_unreliable.any()]
    if len(usable) < 2 or not unreliable:
        return []
    pareto_k, threshold = max(
        (candidate.scores.pareto_k[cell], candidate.scores.pareto_k_threshold[cell])
        for candidate in unreliable
        for cell in np.flatnonzero(candidate.scores.is_unreliable)
    )
    is_affected = np.any([candidate.scores.is_unreliable for candidate in unreliable], axis=0)
    affected_subjects = format_count(int(usable[0].study.dataset.counts[is_affected].sum()), "subject")
    if undecided := [entry.candidate.name for entry in ranking if entry.is_undecided]:
        consequence = (
            f"The ranking is not established, so {format_list([usable[0].name, *undecided])} are treated as equally "
            "supported, and `spread` covers them all."
        )
    else:
        consequence = (
            "The order of the supported models is not established. Allowing for the error does not change which "
            "models are supported."
        )
    message = (
        f"`elpd_loo` is unreliable for {format_list([candidate.name for candidate in unreliable])}: the predictions "
        f"for {affected_subjects} have a Pareto k above the limit (up to {format_number(pareto_k, 2)}; the limit is "
        f"{format_number(threshold, 2)}). {consequence} Check the subjects with rare patterns of results for errors, "
        "or raise `sampler.target_ess`."
    )
    return [make_finding("unreliable_elpd", message, fields=("/sampler/target_ess",))]


def check_unusable_models(verdicts: Mapping[str, Verdict]) -> list[Finding]:
    """Warn that the models whose verdicts are not usable are left out of a comparison in which others are usable."""
    unusable = {name: verdict for name, verdict in verdicts.items() if not verdict.usable}
    usable = [name for name in verdicts if name not in unusable]
    if not (unusable and usable):
        return []
    consequence = (
        f"Only {format_list(usable)} can be, so nothing is compared, and its rank is no evidence that it is right."
        if len(usable) == 1
        else f"Only {format_list(usable)} are compared, so the ranking is no evidence against the rest."
    )
    message = (
        f"{format_list(unusable)} cannot be estimated from these data. {consequence} "
        f"{'Its own verdict gives' if len(unusable) == 1 else 'Their own verdicts give'} the cause and the remedy."
    )
    return [make_finding("models_not_compared", message, fields=(make_pointer("models", name) for name in unusable))]


def compute_spread(candidates: Sequence[Candidate]) -> Spread:
    """Return, for each estimand, the extremes of the medians and of the interval limits."""
    spreads = {}
    for key in candidates[0].estimands:
        summaries = {candidate.name: candidate.estimands[key] for candidate in candidates}
        medians = {name: summary.median for name, summary in summaries.items()}
        lowest, highest = min(medians, key=medians.__getitem__), max(medians, key=medians.__getitem__)
        spreads[key] = ParameterSpread(
            lowest=medians[lowest],
            highest=medians[highest],
            range=medians[highest] - medians[lowest],
            lowest_model=lowest,
            highest_model=highest,
            lower=min(summary.lower for summary in summaries.values()),
            upper=max(summary.upper for summary in summaries.values()),
        )
    return Spread(tuple(candidate.name for candidate in candidates), *group_estimands(spreads, AccuracySpread))


def check_model_sensitivity(supported: Sequence[Candidate]) -> list[Finding]:
    """Warn if another supported model moves an estimate by more than its posterior SD under the first, the best."""
    best, *others = supported
    names = [
        key.name
        for key, summary in best.estimands.items()
        if any(
            abs(other.estimands[key].median - summary.median) > max(summary.sd, NEGLIGIBLE_SHIFT) for other in others
        )
    ]
    if not names:
        return []
    message = (
        f"Models that the data support about equally well disagree on {format_list(names)}. Report the range in "
        "`spread`, and choose between the models by what is known of how the tests work."
    )
    return [make_finding("model_sensitive", message, names, case="compared")]
