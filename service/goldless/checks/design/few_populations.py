"""Reports a hierarchical accuracy with too few populations to estimate its standard deviation."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.counts import count_tested
from goldless.checks.design.context import DesignContext
from goldless.checks.fields import make_pointer
from goldless.checks.findings import make_finding
from goldless.checks.names import format_target
from goldless.formatting import format_count, format_list
from goldless.results.common import Finding
from goldless.study import PopulationEffect

MIN_HIERARCHY_POPULATIONS = 5


def _find_few_populations(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    descriptions, names, fields = [], [], []
    for index, effect in enumerate(study.effects):
        if isinstance(effect, PopulationEffect) and effect.hierarchical:
            test = study.dataset.tests.index(effect.test)
            if (count := int((count_tested(study.dataset)[:, test] > 0).sum())) < MIN_HIERARCHY_POPULATIONS:
                descriptions.append(f"{format_target(study, effect.on, test)} ({format_count(count, 'population')})")
                names.append(f"{effect.on}_sd[{effect.test}]")
                fields.append(make_pointer("effects", index))
    if descriptions:
        message = (
            f"Fewer than {MIN_HIERARCHY_POPULATIONS} populations inform the hierarchy of {format_list(descriptions)}, "
            "so its standard deviation and the prediction for a new population mostly reflect their priors. Add "
            "populations, or estimate the accuracy separately in each."
        )
        yield make_finding("few_populations", message, names, fields=fields)


CHECK = Check(_find_few_populations)
