"""A request id, a log line, metrics and security headers for every request."""

import logging
import re
import time
import uuid
from http import HTTPMethod

from flask import Flask, Response, g, request

from goldless.jobs import metrics
from goldless.logs import request_id

_REQUEST_ID_PATTERN = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_PROBE_ROUTES = ("/healthz", "/readyz", "/metrics")
_DEFAULT_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

log = logging.getLogger("goldless.api")


def _start_request() -> None:
    client_request_id = request.headers.get("X-Request-ID", "")
    g.request_id = client_request_id if _REQUEST_ID_PATTERN.fullmatch(client_request_id) else uuid.uuid4().hex
    g.started_at = time.perf_counter()
    request_id.set(g.request_id)


def _record_response(response: Response) -> Response:
    seconds = time.perf_counter() - g.started_at
    # The route's pattern, never the path: the path is client input, and may contain an API key.
    route = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", request.url_rule.rule) if request.url_rule else "unknown"
    method = request.method if request.method in HTTPMethod.__members__ else "OTHER"
    metrics.HTTP_REQUESTS.labels(method, route, response.status_code).inc()
    metrics.HTTP_SECONDS.labels(method, route).observe(seconds)
    fields = {
        "method": method,
        "route": route,
        "status": response.status_code,
        "seconds": round(seconds, 4),
        "job_id": g.get("job_id"),
        "owner": g.get("owner") or None,
    }
    log.log(
        logging.DEBUG if route in _PROBE_ROUTES and response.status_code == 200 else logging.INFO,
        "request",
        extra=fields,
    )
    response.headers["X-Request-ID"] = g.request_id
    for name, value in _DEFAULT_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _clear_request_id(_error: BaseException | None) -> None:
    request_id.set(None)


def instrument_requests(app: Flask) -> None:
    app.before_request(_start_request)
    app.after_request(_record_response)
    app.teardown_request(_clear_request_id)
