"""Probes and metrics."""

from flask import Response, jsonify
from flask_smorest import Blueprint
from marshmallow import Schema, fields
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from goldless.api.context import get_engine, get_service
from goldless.api.problems import make_unavailable_problem
from goldless.jobs import metrics

blueprint = Blueprint("operations", __name__, description="Probes and metrics. They need no API key.")


class HealthSchema(Schema):
    status = fields.String(required=True)


@blueprint.route("/healthz")
@blueprint.doc(operationId="getHealth", security=[])
@blueprint.response(200, HealthSchema)
def get_health() -> Response:
    """Check that the process responds"""
    return jsonify(status="ok")


@blueprint.route("/readyz")
@blueprint.doc(operationId="getReadiness", security=[])
@blueprint.response(200, HealthSchema)
def get_readiness() -> Response:
    """Check that a job would be accepted"""
    service = get_service()
    service.engine.database.run_probe(service.engine.keys.has_keys)  # Any query verifies the database connection.
    service.engine.database.check_disk_space()
    if service.is_draining:
        raise make_unavailable_problem("The service is shutting down.")
    return jsonify(status="ready")


@blueprint.route("/metrics")
@blueprint.doc(operationId="getMetrics", security=[])
@blueprint.response(200, {"type": "string"}, content_type="text/plain")
def get_metrics() -> Response:
    """Get Prometheus metrics"""
    registry = metrics.create_registry(get_engine().database, is_api=True)
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
