"""Reports a model that fails the posterior predictive checks."""

from collections.abc import Iterator

import numpy as np

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.names import get_accuracy_names
from goldless.checks.parameter_roles import ACCURACY_BLOCKS
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.predictive import PredictiveCheck
from goldless.formatting import format_list, format_p_clause
from goldless.results.common import Finding
from goldless.results.fit import PairCheck
from goldless.study import Study

NEGLIGIBLE_SHIFT = 0.02
"""A change in a prevalence or an accuracy that is too small to matter, however precise the estimate is."""

# A correct model sometimes fails a check at the 5% level, but almost never at this one.
_STRICT_SIGNIFICANCE_LEVEL = 0.002


def _find_poor_fit(context: PosteriorContext) -> Iterator[Finding]:
    study, check = context.study, context.predictive
    if not check.fails:
        return
    failed_tests = {study.dataset.tests.index(name) for pair in check.failed_pairs for name in pair.tests}
    names = get_accuracy_names(study, sorted(failed_tests))
    problem = f"The model does not reproduce the results (overall {format_p_clause(check.p_value)})"
    if check.failed_pairs:
        pairs = format_list([" with ".join(pair.tests) for pair in check.failed_pairs])
        problem = f"The model does not reproduce how often these tests agree, the clearest first: {pairs}"
    excess = check.g_squared_excess * study.dataset.subject_count / check.subject_count
    if not study.is_default_model:
        message = (
            f"{problem}. Its estimates may be biased and their intervals too narrow. {_format_advice(study, check)}"
        )
        yield make_finding("poor_fit", message, names, case="named_model", fields=["/model"])
    elif _is_beyond_chance(check) and can_misfit_bias_estimates(study, context.theta, excess):
        message = (
            f"{problem}. The misfit is large enough to bias the estimates. See which patterns and pairs are far from "
            "their expected counts. Usual causes are a test whose accuracy differs between populations, tests that "
            "detect different conditions, priors that do not suit these subjects, and errors in the data. To use a "
            "model regardless, name it in `model`."
        )
        yield make_finding(
            "poor_fit", message, names, case="default_model_biased", fields=["/data", "/priors", "/model"]
        )
    else:
        message = (
            f"{problem}. The misfit could be due to chance, or is too small to bias the estimates. See which patterns "
            "and pairs are far from their expected counts."
        )
        yield make_finding("poor_fit", message, names, case="default_model_minor")


def _format_advice(study: Study, check: PredictiveCheck) -> str:
    if not check.failed_pairs:
        advice = (
            "No single pair of tests explains the misfit. See which patterns are far from their expected counts, and "
            "consider dependence among several tests, accuracy that differs between populations, or errors in the data."
        )
    elif _is_modelled(study, check.failed_pairs[0]):
        advice = "The model's dependence between them is not enough: try it in both classes, or another form of it."
    else:
        advice = "Tests that work on the same principle often err together: add dependence between them to the model."
    if any(
        study.layout.parameters[row].prior.is_informative
        for row in study.layout.get_rows("prevalence", *ACCURACY_BLOCKS)
    ):
        advice += " Check too that the informative priors and fixed values suit these subjects."
    return advice


def _is_modelled(study: Study, pair: PairCheck) -> bool:
    indices = set(map(study.dataset.tests.index, pair.tests))
    return any(indices <= set(term.tests) for term in study.structure.terms)


def _is_beyond_chance(check: PredictiveCheck) -> bool:
    pair_level = _STRICT_SIGNIFICANCE_LEVEL / max(len(check.pairs), 1)
    return check.p_value < _STRICT_SIGNIFICANCE_LEVEL or any(pair.p_value < pair_level for pair in check.failed_pairs)


def can_misfit_bias_estimates(study: Study, theta: Floats, excess: float) -> bool:
    """Return whether the misfit is large enough to move an estimate, which a tiny one in a huge study is not.

    A departure from the model that adds `excess` to G² would, if it lay along a parameter instead, move that parameter
    by the square root of `excess` in posterior standard deviations.
    """
    # The prevalence of one of several populations can be imprecise without the study being small.
    rows = study.layout.get_rows(*ACCURACY_BLOCKS, *["prevalence"] * (len(study.dataset.populations) == 1))
    return bool(theta[rows].std(axis=1).max() * np.sqrt(max(excess, 1.0)) > NEGLIGIBLE_SHIFT)


CHECK = Check(_find_poor_fit)
