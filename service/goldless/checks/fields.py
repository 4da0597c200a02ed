"""JSON pointers (RFC 6901) to the settings of a job, for the `fields` of a finding."""

from collections.abc import Iterable

from goldless.models.parameters import Parameter
from goldless.models.priors import HierarchicalPrior
from goldless.study import CovariateEffect, Study

# A finding about thousands of populations links only the first few.
_MAX_PRIOR_POINTERS = 12
_TEST_BLOCKS = ("sensitivity", "specificity", "auc")


def make_pointer(*steps: str | int) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def make_test_pointers(tests: Iterable[int], *keys: str) -> tuple[str, ...]:
    return tuple(make_pointer("tests", test, *keys) for test in tests)


def make_prior_pointers(study: Study, names: Iterable[str]) -> tuple[str, ...]:
    """Return the pointers to the priors of the named parameters, omitting those with no entry in `priors`."""
    parameters = dict(zip(study.layout.names, study.layout.parameters, strict=True))
    settings = dict.fromkeys(filter(None, (get_prior_setting(study, parameters[name]) for name in names)))
    return tuple(make_pointer("priors", *setting) for setting in settings)[:_MAX_PRIOR_POINTERS]


def get_prior_setting(study: Study, parameter: Parameter) -> tuple[str, str] | None:
    """Return the two keys of the parameter's entry in a job's `priors`, if it has one."""
    block_name = parameter.block_name.removeprefix("population_")
    if block_name == "prevalence" and parameter.population is not None:
        return block_name, study.dataset.populations[parameter.population]
    if block_name in _TEST_BLOCKS and parameter.test is not None and not isinstance(parameter.prior, HierarchicalPrior):
        return block_name, study.dataset.tests[parameter.test]
    return None


def make_effect_pointers(study: Study, coefficient_rows: Iterable[int]) -> tuple[str, ...]:
    """Return the pointers to the effects that the coefficients in these rows of the layout belong to."""
    coefficients = (study.model.coefficients[row - study.layout["coefficient"].start] for row in coefficient_rows)
    keys = {(each.on, each.test, each.covariate) for each in coefficients}
    return tuple(
        make_pointer("effects", index)
        for index, effect in enumerate(study.effects)
        if isinstance(effect, CovariateEffect) and (effect.on, effect.test, effect.covariate) in keys
    )
