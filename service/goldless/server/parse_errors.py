"""Problem documents for requests that gunicorn cannot parse.

By default it responds with HTML, sometimes with a 5xx status, and logs the client's input.
"""

import logging
import socket
import uuid
from contextlib import suppress

import orjson
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException

from goldless.api.problems import MEDIA_TYPE, Problem
from goldless.schemas.errors import escape_unprintable

log = logging.getLogger(__name__)


def convert_parse_error(error: ParseException) -> Problem:
    status = {LimitRequestLine: 414, LimitRequestHeaders: 431}.get(type(error), 400)
    hint = "Percent-encode spaces and non-ASCII characters in the URL." if status == 400 else "Shorten it."
    return Problem(status, f"The request cannot be parsed as HTTP: {escape_unprintable(str(error))}. {hint}")


def send_parse_error(client: socket.socket, error: ParseException) -> None:
    """Respond to a request that was rejected before it reached the Flask app."""
    request_id = uuid.uuid4().hex
    document = convert_parse_error(error).to_document(request_id)
    fields = {"request_id": request_id, "status": document["status"], "cause": type(error).__name__}
    log.info("malformed request", extra=fields)
    body = orjson.dumps(document)
    head = (
        f"HTTP/1.1 {document['status']} {document['title']}\r\nConnection: close\r\nX-Request-ID: {request_id}\r\n"
        f"Content-Type: {MEDIA_TYPE}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with suppress(OSError):
        client.sendall(head.encode() + body)
