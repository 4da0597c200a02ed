"""Reports an accuracy that differs between populations although the model holds it equal."""

import json
from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.counts import count_tested
from goldless.checks.design.few_populations import MIN_HIERARCHY_POPULATIONS
from goldless.checks.findings import make_finding
from goldless.checks.names import format_target, get_accuracy_names
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.heterogeneity import measure_heterogeneity
from goldless.checks.posterior.poor_fit import NEGLIGIBLE_SHIFT
from goldless.formatting import format_p_clause
from goldless.results.common import Finding
from goldless.results.resolved import ResolvedEffect
from goldless.study import PopulationEffect

# Both apply to all the accuracies together.
_SIGNIFICANCE_LEVEL = 0.02
_STRICT_SIGNIFICANCE_LEVEL = 0.005
_DECISIVE_LEVEL = 0.0001
_AVERAGED_FIT_LEVEL = 0.1


def _find_varying_accuracy(context: PosteriorContext) -> Iterator[Finding]:
    study = context.study
    if len(study.dataset.populations) == 1 or len(study.dataset.tests) == 1:
        return
    results = measure_heterogeneity(study, context.theta, context.centre, context.reference)
    # One varying accuracy disturbs the residuals of the others, so only the clearest is named.
    clearest = min(results, key=lambda each: (each.p_value, -each.sd), default=None)
    if clearest is None or (p_value := clearest.p_value * len(results)) >= _SIGNIFICANCE_LEVEL:
        return
    population_count = int((count_tested(study.dataset)[:, clearest.test] > 0).sum())
    # Dependence that the model lacks also makes the residuals differ with the prevalence.
    if not study.is_default_model and any(pair.p_value < clearest.p_value for pair in context.predictive.failed_pairs):
        return
    is_hierarchical = population_count >= MIN_HIERARCHY_POPULATIONS
    entry = PopulationEffect(clearest.accuracy, study.dataset.tests[clearest.test], is_hierarchical).describe()
    is_biased = study.is_default_model and p_value < _STRICT_SIGNIFICANCE_LEVEL and 2 * clearest.sd > NEGLIGIBLE_SHIFT
    if study.is_averaged and p_value >= _DECISIVE_LEVEL:
        # The score test assumes the most probable structure, and another may explain the difference.
        is_biased = is_biased and context.predictive.p_value < _AVERAGED_FIT_LEVEL
    message = (
        "The model assumes that each test is equally accurate in every population, but the results suggest otherwise, "
        f"most clearly for {format_target(study, clearest.accuracy, clearest.test)} ({format_p_clause(p_value)}). That "
        "can bias every estimate, so let this accuracy differ by population. "
        f"The entry for `effects` is `{json.dumps(entry, ensure_ascii=False)}`."
    )
    names = [name for name in get_accuracy_names(study, [clearest.test]) if name.startswith((clearest.accuracy, "auc"))]
    yield make_finding(
        "accuracy_varies",
        message,
        names,
        case="default_model_biased" if is_biased else "other",
        fields=["/effects"],
        suggested_effects=[ResolvedEffect(**entry)],
    )


CHECK = Check(_find_varying_accuracy)
