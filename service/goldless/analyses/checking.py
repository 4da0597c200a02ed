"""Checks a loaded job without sampling, for POST /v1/checks and the Python API."""

from dataclasses import replace

from goldless.analyses.registry import ANALYSES
from goldless.results.fields import copy_fields
from goldless.results.precheck import Checks, StatedPrior
from goldless.schemas.errors import make_validation_error
from goldless.schemas.job import Job
from goldless.schemas.requests.priors import PriorsSchema, iterate_statements
from goldless.schemas.requests.statement import elicit_prior

_PRIORS = PriorsSchema()


def precheck_job(job: Job) -> Checks:
    if not (precheck := ANALYSES[job.analysis].precheck):
        raise make_validation_error(
            f"A {job.analysis} has no data to check. Submit it as a job: its verdict includes the design checks.",
            "analysis",
        )
    stated_priors = tuple(
        copy_fields(StatedPrior, elicit_prior(entry), at=path)
        for path, entry in iterate_statements(_PRIORS.load(job.document.get("priors", {})))
    )
    return replace(precheck(job.request), statements=stated_priors)
