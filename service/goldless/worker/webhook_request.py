"""One webhook's HTTP request, under a total deadline."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from requests_hardened import Config, HTTPSession
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from goldless.jobs.webhooks import RETRY_DELAYS_SECONDS, DeliveryResult

_CONNECT_TIMEOUT_SECONDS = 3
_RETRY_AFTER_PARSER = Retry(retry_after_max=max(RETRY_DELAYS_SECONDS))


class _WebhookSession(HTTPSession):  # type: ignore[misc]
    def get_redirect_target(self, _response: object) -> None:
        """requests would otherwise read the whole body of a redirect into memory, even with `allow_redirects=False`."""


@contextmanager
def _enforce_deadline(session: Any, deadline: float) -> Iterator[None]:
    """Shut down the session's sockets at `deadline`. urllib3's timeout restarts with every byte that it receives."""

    def shut_down(sock: socket.socket) -> None:
        with suppress(OSError):
            socket.socket.shutdown(sock, socket.SHUT_RDWR)  # SSLSocket's own method is not thread-safe.

    def subclass_pool(pool_class: Any) -> type:
        class Connection(pool_class.ConnectionCls):  # type: ignore[misc]
            def connect(self) -> None:
                super().connect()
                timer = threading.Timer(deadline - time.monotonic(), shut_down, [self.sock])
                timers.callback(timer.cancel)
                timer.start()

        return type(pool_class.__name__, (pool_class,), {"ConnectionCls": Connection})

    with ExitStack() as timers:
        for adapter in session.adapters.values():
            manager = adapter.poolmanager
            manager.pool_classes_by_scheme = {
                scheme: subclass_pool(pool_class) for scheme, pool_class in manager.pool_classes_by_scheme.items()
            }
        yield


def _parse_retry_after(value: str) -> float | None:
    try:
        return _RETRY_AFTER_PARSER.parse_retry_after(value)
    except InvalidHeader, ValueError:
        return None


def post_webhook(
    url: str, body: bytes, headers: Mapping[str, str], *, timeout: float, allow_private_address: bool
) -> DeliveryResult:
    """Send the request, and wait at most `timeout` seconds in total for the response's headers."""
    deadline = time.monotonic() + timeout
    config = Config(
        ip_filter_enable=not allow_private_address,
        ip_filter_allow_loopback_ips=False,
        never_redirect=True,
        default_timeout=(_CONNECT_TIMEOUT_SECONDS, timeout),
        user_agent_override="goldless",
    )
    try:
        with _WebhookSession(config) as session, _enforce_deadline(session, deadline):
            session.trust_env = False
            with session.post(url, data=body, headers=headers, stream=True, allow_redirects=False) as response:
                retry_after_seconds = _parse_retry_after(response.headers.get("Retry-After", ""))
                result = DeliveryResult(response.status_code, retry_after_seconds)
    except Exception as error:
        # The URL and the response are client input, so any exception is a failed delivery.
        result = DeliveryResult(error=type(error).__name__)
    # http.client takes the shutdown for the end of the headers.
    return result if time.monotonic() < deadline else DeliveryResult(error="Timeout")
