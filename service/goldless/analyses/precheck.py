"""The checks of a job that need no sampling, as POST /v1/checks reports them."""

from collections.abc import Mapping
from dataclasses import replace

from goldless.analyses.ranking import check_unusable_models
from goldless.checks.design.runner import check_design
from goldless.checks.findings import build_verdict
from goldless.results.fields import copy_fields
from goldless.results.fit import JudgedStudy
from goldless.results.precheck import Checks
from goldless.study import Study
from goldless.summaries.resolved import resolve_effects, resolve_model, resolve_priors, resolve_scales


def precheck_study(study: Study) -> Checks:
    design = check_design(study)
    return Checks(
        verdict=build_verdict(design.findings),
        identifiability=design.identifiability,
        model=resolve_model(study.base.structure, study.dataset.tests),
        priors=resolve_priors(study),
        effects=resolve_effects(study),
        scales=resolve_scales(study.dataset),
    )


def precheck_models(models: Mapping[str, Study]) -> Checks:
    """Report the first usable model at the top level, because a comparison is usable if any of its models is."""
    by_name = {name: precheck_study(study) for name, study in models.items()}
    first_usable = max(by_name.values(), key=lambda checks: checks.verdict.usable)
    warnings = check_unusable_models({name: checks.verdict for name, checks in by_name.items()})
    return replace(
        first_usable,
        verdict=build_verdict([*first_usable.verdict.findings, *warnings]),
        models={name: copy_fields(JudgedStudy, checks) for name, checks in by_name.items()},
    )
