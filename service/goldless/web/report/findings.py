"""Titles and display text for findings."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files

_LABELS = json.loads((files("goldless.web") / "static/lib/terms.js").read_bytes().partition(b"export default")[2])
_KEY_LABELS = _LABELS["keys"] | {
    "estimates.assumption_shifts": "the table of shifts",
    "selection.terms": "the table of dependence terms",
    "under_independence": "the table of estimates under independence",
}

FINDING_TITLES = {
    "identical_tests": "Two tests never or almost never disagree",
    "derived_test": "A test seems to be computed from other tests",
    "nested_results": "A test is never positive without another",
    "not_identified": "This design cannot determine the estimates",
    "no_latent_classes": "The tests show no common condition",
    "similar_prevalences": "The prevalences of the populations are too similar",
    "reversed_test": "A test seems to have positive and negative swapped",
    "not_converged": "The computation did not converge",
    "multiple_modes": "The data allow more than one solution",
    "divergences": "The sampler had divergent transitions",
    "poor_fit": "The model does not fit the data well",
    "model_sensitive": "The estimates depend on the model",
    "prior_driven": "The priors determine part of the result",
    "constant_test": "A test always gave the same result",
    "shape_misfit": "A test's results do not have the assumed distribution",
    "shape_driven": "The estimates rely on an assumed shape",
    "misordered_levels": "The levels of a test seem to be out of order",
    "sparse_levels": "Some levels of a test have few results",
    "coarse_bins": "A continuous test has too few bins where it matters",
    "collinear_covariates": "Some covariates are hard to tell apart",
    "sparse_covariate": "Few subjects inform an effect",
    "separation": "The data do not bound an effect",
    "nonlinear_effect": "An effect is not linear",
    "missing_covariates": "Subjects who lack a covariate were left out",
    "few_populations": "A hierarchy has few populations",
    "below_target_ess": "The effective sample size is below the target",
    "inits_discarded": "The given starting values were discarded",
    "dependence_averaged": "The intervals allow for dependence between tests",
    "dependence_selected": "Dependence between tests was allowed for",
    "dependence_untestable": "The data cannot show whether the tests are independent",
    "backend_substituted": "Another backend sampled this model",
    "small_populations": "The populations are small",
    "undecided_subjects": "Some subjects could not be classified",
    "selective_testing": "Some tests were run selectively",
    "bootstrap_failures": "Some resamples failed",
    "boundary_estimate": "An estimate is exactly 0% or 100%",
    "by_construction": "Some estimates are 100% by definition",
    "priors_adjusted": "The priors were adjusted",
    "priors_unused": "The priors were not used",
    "no_usable_model": "No model gave a usable result",
    "models_not_compared": "Some models could not be compared",
    "unreliable_elpd": "The ranking of the models is unreliable",
    "prior_sensitive": "The result depends on the priors",
    "accuracy_varies": "The accuracy of the tests does not seem to be constant",
    "constancy_untestable": "A refit without part of the data gave no usable result",
    "often_unusable": "Such a study would often be unusable",
    "low_coverage": "The intervals would miss the true values too often",
    "target_not_reached": "None of the simulated sizes is large enough",
}
"""A title is quoted in the methods paragraph, so it must be true of every case that has its code."""


def get_finding_title(code: str) -> str:
    return FINDING_TITLES.get(code, code)


def format_finding_clause(code: str) -> str:
    title = get_finding_title(code)
    return title[0].lower() + title[1:]


def replace_api_names(message: str, parameters: Sequence[str] = ()) -> str:
    """Replace JSON keys and the names in `parameters` with the labels that the web page uses."""
    for name in parameters:
        block_name, _, label = name.partition("[")
        if block_name in _LABELS["parameters"] and label:
            label = re.sub(r",(diseased|healthy)$", r" in the \1", label[:-1])
            message = message.replace(name, f"{_LABELS['parameters'][block_name]} {label}")
    return re.sub(
        r"`([a-z_]+(\.[a-z_]+)?)`",
        lambda key: _KEY_LABELS.get(key[1], key[1] if key[2] else key[1].replace("_", " ")),
        message,
    )
