"""The endpoint for the probability of disease of new subjects."""

from flask import Response, jsonify
from flask_smorest import Blueprint

from goldless.api.bodies import load_query, read_json_body
from goldless.api.context import load_finished_job
from goldless.api.job_schemas import NoQuerySchema
from goldless.api.problems import Problem
from goldless.results.predictions import Predictions
from goldless.results.serialization import dump_result
from goldless.schemas.requests.predictions import PredictionRequestSchema
from goldless.schemas.responses import make_response_schema

blueprint = Blueprint(
    "predictions", __name__, url_prefix="/v1", description="Apply a fitted model to new subjects. Nothing is stored."
)

_EXAMPLE = {"data": [{"population": "school", "results": {"Mantoux": 1, "Tine": 0}}]}
_BODY = {"required": True, "content": {"application/json": {"schema": PredictionRequestSchema, "example": _EXAMPLE}}}


@blueprint.route("/jobs/<id>/predictions", methods=["POST"])
@blueprint.doc(operationId="predict", requestBody=_BODY)
@blueprint.response(200, make_response_schema(Predictions))
def get_predictions(id: str) -> Response:
    """Compute each row's probability of disease, under a usable fit or the best model of a comparison"""
    from goldless.analyses.predictions import UnusableResultError, predict

    load_query(NoQuerySchema())
    job = load_finished_job(id)
    body = read_json_body()
    try:
        predictions = predict(job.document, job.result, job.load_draws() if job.record.usable else None, body)
    except UnusableResultError as error:
        raise Problem(409, str(error)) from None
    return jsonify(dump_result(predictions))
