"""HTTP requests to a goldless server, with retries."""

import random
import time
from collections.abc import Mapping
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from goldless.sdk.errors import InvalidJobError, ProblemError

_RETRIED_STATUSES = (429, 502, 503, 504)
_CONNECTION_ERRORS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS = 10, 120
_INITIAL_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 0.25, 10
# A server that has never responded more probably has another address than it is restarting.
_FIRST_CONTACT_ATTEMPTS = 4


class Transport:
    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError('`url` is the address of a server, such as "http://127.0.0.1:8000", with no credentials.')
        # A key that is read from a file ends with a newline. requests would quote an invalid header in its error.
        key = api_key.strip() if api_key else None
        if key and not (key.isascii() and key.isprintable()):
            raise ValueError("`api_key` has characters that no key has.")
        self.url, self._api_key, self._retry_seconds = url.rstrip("/").removesuffix("/v1"), key, retry_seconds
        self._has_responded = False

    def send(
        self,
        method: str,
        path: str,
        document: Any = None,
        headers: Mapping[str, str] | None = None,
        *,
        retry: bool = True,
    ) -> requests.Response:
        """Return a successful response, or raise ProblemError or ConnectionError. The request must be idempotent."""
        body = None if document is None else orjson.dumps(document)
        headers = {**({} if body is None else {"Content-Type": "application/json"}), **(headers or {})}
        deadline = None
        for attempt in count(1):
            backoff = min(_INITIAL_BACKOFF_SECONDS * 2 ** min(attempt - 1, 10), _MAX_BACKOFF_SECONDS)
            delay = backoff * random.SystemRandom().uniform(0.5, 1)
            try:
                response = requests.request(
                    method,
                    f"{self.url}/v1{path}",
                    data=body,
                    headers=headers,
                    auth=self._authorize,
                    timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS if retry else _CONNECT_TIMEOUT_SECONDS),
                    allow_redirects=False,
                )
            except _CONNECTION_ERRORS as cause:
                error: Exception = ConnectionError(f"{self.url} did not respond: {cause}")
                is_transient = not isinstance(cause, requests.exceptions.SSLError) and (
                    self._has_responded or attempt < _FIRST_CONTACT_ATTEMPTS
                )
            else:
                self._has_responded = True
                if response.status_code < 300:
                    return response
                error, is_transient = _make_problem_error(response), response.status_code in _RETRIED_STATUSES
                delay = max(delay, _parse_retry_after(response))
            deadline = deadline or time.monotonic() + self._retry_seconds
            if not (retry and is_transient) or time.monotonic() + delay > deadline:
                break
            time.sleep(delay)
        raise error

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # Passed as `auth`, because requests would replace a plain header with a password from ~/.netrc.
        if self._api_key:
            request.headers["Authorization"] = f"Bearer {self._api_key}"
        return request


def _parse_retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _make_problem_error(response: requests.Response) -> ProblemError:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        return (InvalidJobError if response.status_code == 422 else ProblemError)(response.json())
    detail = f"{response.url} responded with {response.reason!r}, which is not a response of goldless."
    if response.is_redirect:
        detail = f"{response.url} redirects to {response.headers['Location']}: give that server as `url`."
    problem = {"type": "about:blank", "title": response.reason, "status": response.status_code, "detail": detail}
    return ProblemError(problem)
