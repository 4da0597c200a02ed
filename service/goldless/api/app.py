"""The Flask application."""

from typing import Any

from flask import Flask
from flask_smorest import Api

from goldless.api import exports, health, jobs, page, predictions, reference_bias, reports, tables, tools
from goldless.api.authorization import authorize_request
from goldless.api.bodies import InMemoryRequest, StrictJSONProvider, release_request_body
from goldless.api.context import Service
from goldless.api.instrumentation import instrument_requests
from goldless.api.openapi import create_api
from goldless.api.problems import register_problem_handlers
from goldless.limits import MAX_BODY_BYTES


def _build_app() -> tuple[Flask, Api]:
    app = Flask("goldless", static_folder=None)
    app.request_class = InMemoryRequest
    app.json = StrictJSONProvider(app)
    app.url_map.merge_slashes = False
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES, MAX_FORM_MEMORY_SIZE=MAX_BODY_BYTES, MAX_FORM_PARTS=20)
    api = create_api(app)
    for module in (jobs, predictions, exports, tools, tables, reference_bias, reports, health):
        api.register_blueprint(module.blueprint)
    app.register_blueprint(page.blueprint)
    instrument_requests(app)
    app.before_request(authorize_request)
    app.teardown_request(release_request_body)
    register_problem_handlers(app)
    return app, api


def create_app(service: Service) -> Flask:
    app, _ = _build_app()
    app.extensions["goldless"] = service
    return app


def build_openapi_document() -> dict[str, Any]:
    """Return the content of /openapi.json, without a server or database."""
    document: dict[str, Any] = _build_app()[1].spec.to_dict()
    return document
