"""Logs one JSON object per line to standard error. Each item of `extra` becomes a field."""

import json
import logging
import re
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_SECRET_PATTERN = re.compile(r"(gl_)[\w-]{43}|(whsec_)[A-Za-z0-9+/]{32,}=*")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": record.exc_info and self.formatException(record.exc_info),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        line = json.dumps({name: value for name, value in entry.items() if value is not None}, default=str)
        # Redact secrets, which a client may send by mistake in a logged field such as X-Request-ID.
        return _SECRET_PATTERN.sub(r"\1\2...", line)


def configure_json_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("goldless").setLevel(level.upper())
    logging.captureWarnings(True)
    # cmdstanpy adds a plain-text handler unless its logger already has a handler.
    logging.getLogger("cmdstanpy").addHandler(logging.NullHandler())
