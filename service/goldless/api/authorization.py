"""Authentication by API key, and the Host and Origin checks that reject cross-origin browser requests."""

from urllib.parse import urlsplit

from flask import g, request

from goldless.api.context import get_engine
from goldless.api.problems import Problem
from goldless.jobs.keys import ANONYMOUS_OWNER
from goldless.settings import Settings, is_loopback


def _parse_hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _check_host(settings: Settings) -> None:
    """Prevent DNS rebinding: a page whose hostname resolves to 127.0.0.1 would otherwise pass the Origin check."""
    if not is_loopback(settings.host) or settings.behind_gateway:
        return
    hostname = _parse_hostname(request.headers.get("Host", "localhost"))
    if not is_loopback(hostname) and hostname not in settings.allowed_hosts:
        raise Problem(403, "The Host header is not allowed. Use localhost, or list it in GOLDLESS_ALLOWED_HOSTS.")


def _check_origin(settings: Settings) -> None:
    if (origin := request.headers.get("Origin")) is not None:
        authority = origin.partition("://")[2].lower()
        is_allowed = (
            authority == request.headers.get("Host", "").lower() or _parse_hostname(authority) in settings.allowed_hosts
        )
    else:
        # Browsers send no Origin for an image, a script or a frame. Top-level navigation is allowed.
        is_cross_origin = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        is_allowed = not is_cross_origin or (
            request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        )
    if not is_allowed:
        raise Problem(
            403,
            "A web page from another origin cannot use this service. "
            "If this is the service's public hostname, list it in GOLDLESS_ALLOWED_HOSTS.",
        )


def _authenticate() -> str:
    """Return the owner of the request's API key."""
    engine = get_engine()
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (owner := engine.keys.find_owner(secret.strip())) is not None:
        return owner
    if (is_loopback(engine.settings.host) or engine.settings.behind_gateway) and not engine.keys.has_keys():
        return ANONYMOUS_OWNER
    cause = "This API key is unknown or revoked." if secret else "This service needs an API key."
    raise Problem(
        401,
        f"{cause} Send a key from its operator in the header `Authorization: Bearer KEY`.",
        headers={"WWW-Authenticate": 'Bearer realm="goldless"'},
    )


def authorize_request() -> None:
    """Runs before every view. Paths outside /v1 serve no user data, so they need no API key."""
    settings = get_engine().settings
    _check_host(settings)
    _check_origin(settings)
    if request.path.startswith("/v1/"):
        g.owner = _authenticate()
