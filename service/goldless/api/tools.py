"""The synchronous endpoints, which store nothing."""

import logging

from flask import Response, jsonify
from flask_smorest import Blueprint

from goldless.analyses.checking import precheck_job
from goldless.api.bodies import load_query, read_json_body
from goldless.api.job_schemas import NoQuerySchema
from goldless.api.openapi import JOB_BODY
from goldless.api.problems import Problem
from goldless.api.submission import read_job_document
from goldless.backends import list_backends, load_backend
from goldless.errors import AnalysisError
from goldless.examples import describe_example, list_examples, load_example
from goldless.results.catalogue import Backend, Backends, Examples
from goldless.results.precheck import Checks, ElicitedPrior
from goldless.results.serialization import dump_result
from goldless.schemas.errors import format_unknown_name
from goldless.schemas.job import load_job
from goldless.schemas.requests.statement import StatementSchema, elicit_prior
from goldless.schemas.responses import make_response_schema
from goldless.study.settings import AUTO_BACKEND, DEFAULT_BACKEND

blueprint = Blueprint("tools", __name__, url_prefix="/v1", description="Prepare a job. Nothing here is stored.")

_NO_QUERY, _STATEMENT = NoQuerySchema(), StatementSchema()
_STATEMENT_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": StatementSchema, "example": {"mode": 0.99, "above": 0.98, "confidence": 0.95}}
    },
}

log = logging.getLogger(__name__)


@blueprint.before_request
def _reject_query_parameters() -> None:
    load_query(_NO_QUERY)


@blueprint.route("/priors", methods=["POST"])
@blueprint.doc(operationId="elicitPrior", requestBody=_STATEMENT_BODY)
@blueprint.response(200, make_response_schema(ElicitedPrior))
def convert_statement() -> Response:
    """Convert an expert's statement to a beta prior"""
    return jsonify(dump_result(elicit_prior(_STATEMENT.load(read_json_body()))))


@blueprint.route("/checks", methods=["POST"])
@blueprint.doc(operationId="checkJob", requestBody=JOB_BODY)
@blueprint.response(200, make_response_schema(Checks))
def check_job() -> Response:
    """Resolve a job's priors, and check its design without sampling"""
    return jsonify(dump_result(precheck_job(load_job(read_job_document()))))


@blueprint.route("/backends")
@blueprint.doc(operationId="listBackends")
@blueprint.response(200, make_response_schema(Backends))
def get_backends() -> Response:
    """List the sampler backends that are installed, and `auto`"""
    installed = tuple(map(_describe_backend, list_backends()))
    is_available = any(backend.available for backend in installed)
    description = "Chooses one of the other backends for each job. The result's `provenance` names it."
    problem = None if is_available else "No backend can run."
    auto = Backend(AUTO_BACKEND, DEFAULT_BACKEND == AUTO_BACKEND, description, is_available, problem, {})
    return jsonify(dump_result(Backends((auto, *installed))))


def _describe_backend(name: str) -> Backend:
    description, versions, problem = None, {}, None
    try:
        backend = load_backend(name)
        description = backend.description
        versions = backend.versions()
    except AnalysisError as error:
        problem = str(error)
    except Exception:
        # A plug-in can fail in any way, and must not hide the backends that work.
        log.exception("a backend cannot be loaded", extra={"backend": name})
        problem = "It could not be loaded. The service's log has the cause."
    return Backend(name, name == DEFAULT_BACKEND, description, problem is None, problem, versions)


@blueprint.route("/examples")
@blueprint.doc(operationId="listExamples")
@blueprint.response(200, make_response_schema(Examples))
def get_examples() -> Response:
    """List the example jobs, with their sources"""
    return jsonify(dump_result(Examples(tuple(map(describe_example, list_examples())))))


@blueprint.route("/examples/<name>")
@blueprint.doc(
    operationId="getExample",
    parameters=[{"name": "name", "in": "path", "required": True, "schema": {"enum": list_examples()}}],
)
@blueprint.response(200, {"$ref": "#/components/schemas/Job"})
def get_example(name: str) -> Response:
    """Get one example job, ready to submit"""
    if name not in list_examples():
        raise Problem(404, format_unknown_name("example", name, list_examples()))
    return jsonify(load_example(name))
