"""PostgreSQL's connection string, and connections that time out. Importing this requires the extra `postgres`."""

import re
import time
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from goldless.settings import SetupError

# With TCP's defaults, a server that becomes unreachable would block each calling thread for about 15 minutes.
_TCP_TIMEOUTS = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
_URL_PATTERN = re.compile(
    r"""
    (?:postgres|postgresql|postgresql\+psycopg)://
    (?:(?![^@]*\?\w+=) (?P<user>[^:/@]*) (?::(?P<password>[^@]*))? @)?  # An @ in the query does not end a password.
    (?P<location>[^@?]* (?:\?.*)?)
    """,
    re.VERBOSE,
)
# libpq's own messages quote the URL, or a part of the password that it mistook for a host or a port.
_INVALID_URL_MESSAGE = (
    "GOLDLESS_DATABASE_URL must look like postgresql://user:password@host:5432/name?parameter=value, with libpq's "
    "parameter names. Percent-encode any @, %, ? or space in a value. Leave it unset for SQLite."
)


def build_dsn(url: str) -> str:
    """Return libpq's connection string for `url`. A SetupError never contains any part of `url`."""
    if not (match := _URL_PATTERN.fullmatch(url)):
        raise SetupError(_INVALID_URL_MESSAGE)
    # libpq would misread an unencoded / or % in the password.
    user, password = (quote(unquote_to_bytes(match[name] or ""), safe="") for name in ("user", "password"))
    try:
        parameters = conninfo_to_dict(f"postgresql://{user}:{password}@{match['location']}")
    except psycopg.ProgrammingError, UnicodeError:
        raise SetupError(_INVALID_URL_MESSAGE) from None
    if not re.fullmatch(r"[0-9,]*", str(parameters.get("port", ""))):
        raise SetupError(_INVALID_URL_MESSAGE)
    return make_conninfo("", **{**_TCP_TIMEOUTS, **parameters})


def describe_dsn(dsn: str) -> str:
    """Return the host and the database name, without credentials."""
    parameters = conninfo_to_dict(dsn)
    return f"{parameters.get('host', '')}/{parameters.get('dbname', '')}"


class TimeoutConnection(psycopg.Connection[Any]):
    """Closes itself if the server is silent for too long.

    TCP's timeouts do not detect a paused server, because its kernel still acknowledges every packet.
    """

    autocommit_timeout: float = 5
    """The pool's ping, lease renewals and the queue use autocommit, and each of their statements is short."""
    transaction_timeout: float = 60

    def wait[Result](self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        return super().wait(self._limit_inactivity(gen), *args, **kwargs)

    def _limit_inactivity[Result](self, operation: PQGen[Result]) -> PQGen[Result]:
        timeout = self.autocommit_timeout if self.autocommit else self.transaction_timeout
        last_ready_at = time.monotonic()
        try:
            state = next(operation)
            while True:
                if ready := (yield state):
                    last_ready_at = time.monotonic()
                elif time.monotonic() - last_ready_at > timeout:
                    self.close()
                    raise psycopg.OperationalError(f"PostgreSQL did not respond for {timeout:g} seconds.")
                state = operation.send(ready)
        except StopIteration as stop:
            result: Result = stop.value
            return result
