"""The endpoints that export a job's estimates and draws as CSV."""

from collections.abc import Iterable

from flask import Response
from flask_smorest import Blueprint

from goldless.analyses.registry import ANALYSES
from goldless.api.bodies import load_query
from goldless.api.context import get_engine, get_succeeded_job, load_finished_job
from goldless.api.job_schemas import make_boolean_parameter
from goldless.api.problems import Problem
from goldless.jobs.draws_csv import INDEX_COLUMNS, stream_draws_csv
from goldless.jobs.record import JobRecord
from goldless.presentation.estimate_table import format_estimates_csv, tabulate_estimates
from goldless.results.serialization import load_result
from goldless.schemas.base import Choice, StrictSchema

blueprint = Blueprint("exports", __name__, url_prefix="/v1", description="Estimates and draws as CSV.")


class EstimatesQuerySchema(StrictSchema):
    unreliable = make_boolean_parameter(
        "Include the estimates that are not usable, and the column `usable`.", load_default=False
    )


class DrawsQuerySchema(StrictSchema):
    unreliable = make_boolean_parameter("Return the draws even if the result is not usable.", load_default=False)
    format = Choice(INDEX_COLUMNS, "`posterior` gives the columns of R's posterior package.", load_default="plain")


_ESTIMATES_QUERY, _DRAWS_QUERY = EstimatesQuerySchema(), DrawsQuerySchema()


def _require_usable(job: JobRecord, subject: str, unreliable: bool) -> None:
    if not (job.usable or unreliable):
        detail = f"The result is not usable: read its verdict. To inspect its {subject}, add ?unreliable=true."
        raise Problem(409, detail)


def _make_csv_response(job: JobRecord, subject: str, content: bytes | Iterable[bytes]) -> Response:
    filename = f"{'' if job.usable else 'unreliable-'}{subject}-{job.id}.csv"
    return Response(content, mimetype="text/csv", headers={"Content-Disposition": f'attachment; filename="{filename}"'})


@blueprint.route("/jobs/<id>/estimates", methods=["GET"])
@blueprint.doc(operationId="getEstimates", parameters=[{"in": "query", "schema": EstimatesQuerySchema}])
@blueprint.response(200, {"type": "string"}, content_type="text/csv")
def get_estimates(id: str) -> Response:
    """Download the estimates as one tidy table

    Each row is an estimated quantity. The columns start with `parameter`, `quantity`, `test` and `population`.
    """
    unreliable = load_query(_ESTIMATES_QUERY)["unreliable"]
    job = load_finished_job(id)
    _require_usable(job.record, "estimates", unreliable)
    result = load_result(ANALYSES[job.record.analysis].result_type, job.result)
    return _make_csv_response(
        job.record, "estimates", format_estimates_csv(tabulate_estimates(result, unreliable=unreliable))
    )


@blueprint.route("/jobs/<id>/draws", methods=["GET"])
@blueprint.doc(operationId="getDraws", parameters=[{"in": "query", "schema": DrawsQuerySchema}])
@blueprint.response(200, {"type": "string"}, content_type="text/csv")
def get_draws(id: str) -> Response:
    """Download the posterior draws

    The columns are `chain` and `draw`, both counted from 1, then one for each parameter. With `format=posterior`, the
    first are `.chain`, `.iteration` and `.draw`.
    """
    query = load_query(_DRAWS_QUERY)
    job, store = get_succeeded_job(id), get_engine().store
    if not (names := store.get_draw_names(job.id)):
        raise Problem(404, f"This {job.analysis} job has no draws. Only `fit` and `compare` jobs store them.")
    _require_usable(job, "draws", query["unreliable"])
    return _make_csv_response(job, "draws", stream_draws_csv(names, store.iterate_chains(job.id), query["format"]))
