"""Local identifiability (Goodman 1974; Jones et al. 2010), from the data alone and with the informative priors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from goldless.checks.design.jacobian import Jacobian, RankDeficiency
from goldless.checks.names import get_accuracy_rows, get_masked_names
from goldless.checks.parameter_roles import find_free_likelihood_rows, find_informative_rows, list_targets
from goldless.results.fit import Identifiability
from goldless.study import Study


@dataclass(frozen=True, slots=True)
class RankAnalysis(Identifiability):
    """The reported identifiability, and what only the checks need."""

    unresolved: tuple[str, ...]
    """The parameters that the data and the informative priors together cannot determine."""

    @property
    def is_full_rank(self) -> bool:
        return self.rank == self.parameters


def compute_identifiability(study: Study) -> RankAnalysis:
    """Leave `remedies` empty: finding them takes the ranks of other designs."""
    dataset, jacobian, is_free = study.dataset, Jacobian(study), find_free_likelihood_rows(study)
    without_priors = jacobian.compute_deficiency(is_free)
    with_priors = compute_deficiency_with_priors(study, jacobian) if without_priors.nullity else without_priors
    parameter_count = int(is_free.sum())
    rank = parameter_count - without_priors.nullity
    return RankAnalysis(
        parameters=parameter_count,
        degrees_of_freedom=max(study.design.count_degrees_of_freedom(dataset), rank),
        rank=rank,
        identified=with_priors.nullity == 0,
        undetermined=get_masked_names(study, without_priors.undetermined),
        unresolved=get_masked_names(study, with_priors.undetermined),
        priors_needed=with_priors.nullity,
        remedies=(),
        reflex_tests=tuple(compress(dataset.tests, dataset.design.reflex)),
    )


def compute_deficiency_with_priors(
    study: Study,
    jacobian: Jacobian,
    ignored_tests: Sequence[int] = (),
    *,
    known_rows: Sequence[int] = (),
    unknown_rows: Sequence[int] = (),
) -> RankDeficiency:
    """Return the rank deficiency when the parameters with informative priors count as known.

    The `known_rows` count as informative whatever their priors, and the `unknown_rows` do not.
    """
    layout, dependence_rows = study.layout, study.model.dependence_rows
    is_known = find_informative_rows(study)
    is_known[list(known_rows)], is_known[list(unknown_rows)] = True, False
    is_unknown = find_free_likelihood_rows(study)
    for target in list_targets(study):
        if target.is_hierarchical:
            # The hierarchy bounds the differences between the populations, which leaves their common value.
            is_unknown[target.local_rows], is_unknown[target.base_rows] = False, True
    is_unknown &= ~is_known
    if ignored := set(ignored_tests):
        is_unknown &= [ignored.isdisjoint(p.term.tests if p.term else [p.test]) for p in layout.parameters]
    # The prevalence of a pooled population with no results is determined by the other populations.
    is_unknown[layout["prevalence"]] &= ~study.dataset.untested | ~study.priors.pooled

    deficiency = jacobian.compute_deficiency(is_unknown)
    terms = [term for row in np.flatnonzero(deficiency.undetermined) if (term := layout.parameters[row].term)]
    # The accuracy of one of its tests bounds a dependence term.
    if terms and all(any(is_known[get_accuracy_rows(study, [test])].all() for test in term.tests) for term in terms):
        is_unknown[dependence_rows] &= ~deficiency.undetermined[dependence_rows]
        return jacobian.compute_deficiency(is_unknown)
    return deficiency
