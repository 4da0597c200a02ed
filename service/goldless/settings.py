"""The service's configuration. Each field is a command-line option and a GOLDLESS_* environment variable."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

_WEBHOOK_SECRET = re.compile(r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?")


class SetupError(Exception):
    """The service cannot start with this configuration. The message tells the operator what to change."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Settings:
    """See `goldless serve --help` for the meaning of each field."""

    data_dir: Path = field(default_factory=lambda: user_data_path("goldless"))
    database_url: str | None = field(default=None, repr=False)
    redis_url: str | None = field(default=None, repr=False)
    database_pool_size: int = 8
    log_level: str = "info"

    host: str = "127.0.0.1"
    port: int = 8000
    api_processes: int = 2
    behind_gateway: bool = False
    allowed_hosts: tuple[str, ...] = ()
    max_queue: int = 10_000

    workers: int = field(default_factory=lambda: os.process_cpu_count() or 1)
    time_limit: float = 3600
    quick_seconds: float = 3
    max_attempts: int = 5
    drain_seconds: float = 8
    retention_days: float | None = None
    webhook_hosts: tuple[str, ...] = ()
    webhook_secret: str | None = field(default=None, repr=False)

    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None

    def __post_init__(self) -> None:
        if (self.webhook_hosts or self.webhook_secret) and not _WEBHOOK_SECRET.fullmatch(self.webhook_secret or ""):
            raise SetupError(
                "To sign webhooks, GOLDLESS_WEBHOOK_SECRET must be whsec_ and at least 24 random bytes in base64. "
                'Generate one with: echo "whsec_$(openssl rand -base64 32)"'
            )
