"""The page at `/`: static files only, since it is a client of the public API like any other."""

from flask import Blueprint, Response

blueprint = Blueprint("page", __name__, static_folder="../web/static", static_url_path="/static")

_BASE_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'"
_PAGE_POLICY = (
    f"{_BASE_POLICY}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; frame-ancestors 'none'"
)
_FRAME_POLICY = f"{_BASE_POLICY}; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"


@blueprint.get("/")
def get_page() -> Response:
    return blueprint.send_static_file("index.html")


@blueprint.get("/report-frame")
def get_report_frame() -> Response:
    """Serve an empty document for the report's iframe. A `srcdoc` would inherit the page's ban on inline styles."""
    return Response('<!doctype html><html lang="en"></html>', headers={"Content-Security-Policy": _FRAME_POLICY})


@blueprint.after_request
def _set_content_security_policy(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _PAGE_POLICY)
    return response
