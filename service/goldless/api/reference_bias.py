"""The endpoint for the apparent accuracy of a test against an imperfect or composite reference."""

from flask import Response, jsonify
from flask_smorest import Blueprint

from goldless.analyses.reference_bias import compute_reference_bias
from goldless.api.bodies import load_query, read_json_body
from goldless.api.job_schemas import NoQuerySchema
from goldless.results.reference_bias import ReferenceBiasAnswer
from goldless.results.serialization import dump_result
from goldless.schemas.requests.reference_bias import ReferenceBiasSchema, load_reference_bias
from goldless.schemas.responses import make_response_schema

blueprint = Blueprint(
    "reference-bias",
    __name__,
    url_prefix="/v1",
    description="Compute the bias of a reference standard. Nothing is stored.",
)

_EXAMPLE = {
    "prevalence": 0.1,
    "components": [{"sensitivity": 0.7, "specificity": 0.98}] * 3,
    "rule": "any_positive",
    "test": {"sensitivity": 0.9, "specificity": 0.98},
}
REFERENCE_BIAS_BODY = {
    "required": True,
    "content": {"application/json": {"schema": ReferenceBiasSchema, "example": _EXAMPLE}},
}


@blueprint.route("/reference-bias", methods=["POST"])
@blueprint.doc(operationId="referenceBias", requestBody=REFERENCE_BIAS_BODY)
@blueprint.response(200, make_response_schema(ReferenceBiasAnswer))
def get_reference_bias() -> Response:
    """Compute a test's apparent accuracy against a composite of imperfect tests"""
    load_query(NoQuerySchema())
    return jsonify(dump_result(compute_reference_bias(load_reference_bias(read_json_body()))))
