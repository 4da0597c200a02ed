"""The job that fits one model."""

from collections.abc import Mapping
from typing import Any

from goldless.analyses.alternative_priors import build_alternative_priors, make_alternative_priors_field
from goldless.schemas.base import Choice, make_section
from goldless.schemas.errors import nest_errors
from goldless.schemas.requests.common import DataJobSchema, summarize_ledger
from goldless.schemas.requests.model import AUTO, ModelSchema
from goldless.schemas.requests.reporting import ReportingSchema, build_reporting
from goldless.schemas.requests.sampler import SamplerSchema, build_sampler
from goldless.schemas.requests.study import build_study
from goldless.study.requests import FitRequest


class FitJobSchema(DataJobSchema[FitRequest]):
    """Estimate prevalence and each test's accuracy under one latent class model."""

    analysis = Choice(("fit",), load_default="fit")
    model = make_section(ModelSchema, "How the tests depend on each other.")
    alternative_priors = make_alternative_priors_field("the model")
    sampler = make_section(SamplerSchema, "How the posterior is sampled.")
    reporting = make_section(ReportingSchema, "Optional additions to the result.")

    def build_request(self, values: Mapping[str, Any]) -> FitRequest:
        study = build_study(values)
        if values["model"]["type"] == AUTO:
            study = study.with_default_dependence()
        with nest_errors("sampler"):
            sampler = build_sampler(values["sampler"], study)
        reporting = build_reporting(values, study.dataset.tests)
        return FitRequest(
            study, sampler, reporting, summarize_ledger(values), build_alternative_priors(values, [study])
        )
