"""Tabulates the posterior probabilities of the dependence terms of an averaged result."""

from collections import defaultdict
from collections.abc import Mapping

from goldless.formatting import NOT_AVAILABLE, format_draw_fraction
from goldless.models.classes import CLASSES, ClassName
from goldless.results.selection import Selection


def tabulate_term_probabilities(
    selection: Selection, mechanisms: Mapping[str, str], decimals: int, scale: int = 1
) -> list[tuple[str, ...]]:
    """Return each pair of tests with its probability of dependence in each class, the most probable first."""
    by_pair: defaultdict[tuple[str, ...], dict[ClassName, str]] = defaultdict(dict)
    for term in sorted(selection.terms or (), key=lambda term: -term.probability):
        mechanism, *others = map(mechanisms.get, term.tests)
        if mechanism and set(others) == {mechanism} and term.probability == 1:
            text = f"{scale} (same mechanism)"
        else:
            text = format_draw_fraction(term.probability, decimals, scale=scale)
        by_pair[term.tests][term.class_name] = text
    return [
        (", ".join(tests), *(texts.get(class_name, NOT_AVAILABLE) for class_name in CLASSES))
        for tests, texts in by_pair.items()
    ]
