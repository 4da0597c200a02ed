"""An estimate of the memory that one chain of stan/general.stan needs."""

from goldless.models.classes import CLASSES
from goldless.models.dependence import Covariance, RandomEffect
from goldless.models.dependence.covariance_block import find_connected_tests
from goldless.study import Study

# Autodiff keeps a value and an adjoint for each element of each intermediate vector. These count those elements.
_BYTES_PER_ELEMENT = 16
_ELEMENTS_PER_CELL = 16
_ELEMENTS_PER_VARYING_RESULT = 8
_ELEMENTS_PER_PAIR = 30
# Four matrices, with a column for each of 65 nodes, which suffice for a loading of 3 on each of 4 tests.
_ELEMENTS_PER_INTEGRATED_RESULT = 4 * 65


def estimate_gradient_bytes(study: Study) -> int:
    model, cell_count, pattern_count = study.model, len(study.dataset.counts), len(study.dataset.patterns)
    element_count = cell_count * (_ELEMENTS_PER_CELL + len(model.coefficients))
    for name in CLASSES:
        varying = model.accuracy_predictors[name].keys()
        element_count += cell_count * _ELEMENTS_PER_VARYING_RESULT * len(varying)
        terms = [term for term in study.structure.terms if term.class_name == name]
        for tests in (term.tests for term in terms if isinstance(term, RandomEffect)):
            row_count = pattern_count if varying.isdisjoint(tests) else cell_count
            element_count += row_count * len(tests) * _ELEMENTS_PER_INTEGRATED_RESULT
        pairs = [term.tests for term in terms if isinstance(term, Covariance)]
        for tests in find_connected_tests(pairs):
            pair_count = sum(pair[0] in tests for pair in pairs)
            # Several varying covariances are checked for every complete pattern of every profile of subjects.
            rows_per_cell = 1 + (2 ** len(tests) if pair_count > 1 else 0)
            row_count = pattern_count if varying.isdisjoint(tests) else cell_count * rows_per_cell
            element_count += row_count * pair_count * _ELEMENTS_PER_PAIR
    return _BYTES_PER_ELEMENT * element_count
