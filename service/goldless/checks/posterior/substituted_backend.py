"""Reports that another backend than the requested one sampled the study."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.posterior.context import PosteriorContext
from goldless.results.common import Finding
from goldless.study.settings import AUTO_BACKEND


def _find_substituted_backend(context: PosteriorContext) -> Iterator[Finding]:
    requested, used = context.settings.backend, context.sample.backend
    if requested in (AUTO_BACKEND, used):
        return
    message = f'The backend "{requested}" does not support this model, so "{used}" sampled this job.'
    if context.study.is_averaged:
        message = (
            f'The backend "{requested}" cannot average over dependence structures, so "{used}" sampled this job. To '
            f'use "{requested}", name a model in `model.type`.'
        )
    yield make_finding(
        "backend_substituted", message, fields=["/model"] * context.study.is_averaged + ["/sampler/backend"]
    )


CHECK = Check(_find_substituted_backend)
