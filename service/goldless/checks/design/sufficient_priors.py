"""The sets of priors that would identify a study. Not every set of the right size does, so each one is verified."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from goldless.checks.design.identifiability import compute_deficiency_with_priors
from goldless.checks.design.jacobian import Jacobian
from goldless.checks.fields import get_prior_setting
from goldless.formatting import format_list, format_number
from goldless.models.model import ACCURACIES
from goldless.models.priors import DEFAULT_PRIOR, FLAT_PRIOR, INFORMATIVE_SD, POOLED_PRIOR, ProbabilityPrior
from goldless.study import Study

type Setting = tuple[str, str]
"""The two keys of an entry in a job's `priors`."""

_MAX_SETS = 8
_MAX_SET_SIZE = 8
_MAX_RANK_EVALUATIONS = 60
# Each evaluation takes time in proportion to the populations.
_MAX_POPULATION_EVALUATIONS = 100_000


def format_prior_remedy(study: Study) -> str | None:
    """Return the advice on priors for a study that is not identified, or None if no priors would identify it."""
    search = _PriorSearch(study)
    if not (sets := search.find_sufficient_sets()):
        return None
    lists = [format_list([_format_setting(setting) for setting in each]) for each in sets]
    priors = "informative priors" if any(len(each) > 1 for each in sets) else "an informative prior"
    targets = lists[0] if len(sets) == 1 else f"any one of these: {'; '.join(lists)}"
    sentences = [f"Give {priors} (standard deviation under {INFORMATIVE_SD}) or a fixed value to {targets}."]
    if len(sets) > 1 and any(map(_count_unpaired_accuracies, sets)):
        sentences.append(
            "A sensitivity must be clearly above its test's rate of positives, and a specificity above its rate of "
            "negatives."
        )
    if too_wide := list(search.list_wide_priors()):
        sentences.append(f"These priors are too wide to count: {format_list(too_wide)}.")
    return " ".join(sentences)


class _PriorSearch:
    def __init__(self, study: Study) -> None:
        self._study, self._jacobian = study, Jacobian(study)
        rows: dict[Setting, list[int]] = {}
        for row, parameter in enumerate(study.layout.parameters):
            if not parameter.prior.is_informative and (setting := get_prior_setting(study, parameter)):
                rows.setdefault(setting, []).append(row)
        order = {name: index for index, name in enumerate(study.dataset.tests)}
        # A test's two accuracies are adjacent, and prevalences, which are rarely known, come last.
        self._rows = dict(
            sorted(rows.items(), key=lambda item: len(order) if item[0][0] == "prevalence" else order[item[0][1]])
        )
        self._candidates = self._find_candidates(()) or []

    def _find_candidates(self, known: tuple[Setting, ...]) -> list[Setting] | None:
        """Return the settings that are undetermined if the `known` ones are informative; None if that identifies."""
        known_rows = [row for setting in known for row in self._rows[setting]]
        deficiency = compute_deficiency_with_priors(self._study, self._jacobian, known_rows=known_rows)
        if not deficiency.nullity:
            return None
        undetermined = set(np.flatnonzero(deficiency.undetermined).tolist())
        return [setting for setting, rows in self._rows.items() if not undetermined.isdisjoint(rows)]

    def _search(self, known: tuple[Setting, ...], candidates: list[Setting]) -> Iterator[tuple[Setting, ...] | None]:
        """Search depth first. Yield once for each evaluation of a rank: the set if it is sufficient, or else None."""
        for index, setting in enumerate(candidates):
            remaining = self._find_candidates(extended := (*known, setting))
            yield extended if remaining is None else None
            if remaining and len(extended) < _MAX_SET_SIZE:
                earlier = set(candidates[:index])
                yield from self._search(extended, [each for each in remaining if each not in earlier])

    def find_sufficient_sets(self) -> list[tuple[Setting, ...]]:
        """Return the smallest sets found, those of both accuracies of a test first."""
        budget = _MAX_POPULATION_EVALUATIONS // len(self._study.dataset.populations)
        evaluation_count = min(max(budget, _MAX_SET_SIZE), _MAX_RANK_EVALUATIONS)
        sets = list(filter(None, islice(self._search((), self._candidates), evaluation_count)))
        if not sets:
            every_candidate = tuple(self._candidates)
            return [every_candidate] if self._find_candidates(every_candidate) is None else []
        size = min(map(len, sets))
        smallest = [each for each in sets if len(each) == size]
        return sorted(smallest, key=_count_unpaired_accuracies)[:_MAX_SETS]

    def list_wide_priors(self) -> Iterator[str]:
        """Describe each prior that was evidently meant to be informative, and would help if it were."""
        for setting in self._candidates:
            prior = self._study.layout.parameters[self._rows[setting][0]].prior
            if isinstance(prior, ProbabilityPrior) and prior.sampled not in (DEFAULT_PRIOR, FLAT_PRIOR, POOLED_PRIOR):
                yield f"{_format_setting(setting)} (standard deviation {format_number(prior.sd, 3)})"


def _count_unpaired_accuracies(settings: tuple[Setting, ...]) -> int:
    tests = [label for block_name, label in settings if block_name in ACCURACIES]
    return sum(tests.count(test) == 1 for test in tests)


def _format_setting(setting: Setting) -> str:
    return "{}[{}]".format(*setting)
