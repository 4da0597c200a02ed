"""`goldless serve`, `goldless worker` and `goldless keys`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goldless.settings import Settings, SetupError

if TYPE_CHECKING:
    from goldless.jobs.database import Database
    from goldless.jobs.keys import KeyRecord, KeyStore


def _parse_host_list(text: str | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split()) if isinstance(text, str) else text


_ANONYMOUS_LABEL = "no-key"
_DEFAULT_OVERLAP_HOURS = 24
_POSITIVE = click.FloatRange(0, min_open=True)
_PORT = click.IntRange(0, 65535)

_STORAGE_OPTIONS = {
    "data_dir": (
        click.Path(file_okay=False, resolve_path=True, path_type=Path),
        "The directory for SQLite and temporary files.",
    ),
    "database_url": (str, "PostgreSQL instead of SQLite: postgresql://user:password@host/name."),
}
_JOB_OPTIONS = {
    "database_pool_size": (click.IntRange(2), "The maximum number of pooled PostgreSQL connections per process."),
    "redis_url": (str, "Redis for the queue, instead of the database: redis://host:6379/0."),
    "workers": (click.IntRange(0), "The number of cores for jobs. With 0, `serve` runs only the API."),
    "time_limit": (_POSITIVE, "The maximum run time of a job, in seconds."),
    "quick_seconds": (_POSITIVE, "The run time after which a job in the quick queue is demoted."),
    "max_attempts": (click.IntRange(1), "The number of crashes after which a job fails."),
    "drain_seconds": (click.FloatRange(0), "The grace period for running jobs after SIGTERM."),
    "retention_days": (_POSITIVE, "Delete jobs this many days after they finish. By default they are kept."),
    "webhook_hosts": (_parse_host_list, "Comma-separated webhook hosts, as host or host:port. * is any public host."),
    "webhook_secret": (str, "Signs the webhooks of jobs without a key: whsec_ and 24 or more bytes in base64."),
    "log_level": (click.Choice(["debug", "info", "warning", "error"], case_sensitive=False), "The minimum log level."),
}
_API_OPTIONS = {
    "host": (str, "The address to listen on. A non-loopback address needs API keys or --behind-gateway."),
    "port": (_PORT, "The port to listen on."),
    "api_processes": (click.IntRange(1), "The number of gunicorn worker processes."),
    "behind_gateway": (bool, "A gateway authenticates clients, so no API keys are needed."),
    "allowed_hosts": (_parse_host_list, "Comma-separated public hostnames of the service behind a proxy."),
    "max_queue": (click.IntRange(1), "The number of queued jobs at which a key with its full share gets 429."),
}
_WORKER_METRICS_OPTIONS = {
    "metrics_host": (str, "The address for the worker's /metrics."),
    "metrics_port": (_PORT, "The port for the worker's /metrics. By default it is not served."),
}


def _add_settings_options[Command: Callable[..., Any]](
    option_specs: dict[str, tuple[Any, str]],
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        defaults = Settings()
        for name, (option_type, help_text) in reversed(option_specs.items()):
            default = getattr(defaults, name)
            command = click.option(
                f"--{name.replace('_', '-')}",
                envvar=f"GOLDLESS_{name.upper()}",
                default="" if option_type is _parse_host_list else default,
                show_default=bool(default),
                show_envvar=True,
                help=help_text,
                type=option_type,
                is_flag=option_type is bool,
                metavar="HOSTS" if option_type is _parse_host_list else None,
            )(command)
        return command

    return decorate


@contextmanager
def _convert_setup_errors() -> Iterator[None]:
    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (SetupError, OSError) as error:
        raise click.ClickException(str(error)) from error
    except DBAPIError as error:
        raise click.ClickException(f"Cannot use the database: {error.orig}") from error


def _start_service(options: dict[str, Any], *, with_api: bool) -> None:
    from goldless.server.main import run_service

    with _convert_setup_errors():
        run_service(Settings(**options), with_api=with_api)


@click.command("serve")
@_add_settings_options(_API_OPTIONS | _STORAGE_OPTIONS | _JOB_OPTIONS)
def run_server(**options: Any) -> None:
    """Run the API and its workers until SIGTERM or Ctrl-C."""
    _start_service(options, with_api=True)


@click.command("worker")
@_add_settings_options(_STORAGE_OPTIONS | _JOB_OPTIONS | _WORKER_METRICS_OPTIONS)
def run_worker(**options: Any) -> None:
    """Run only a worker, for scale-out."""
    if not options["workers"]:
        raise click.BadParameter("must be at least 1 for `goldless worker`.", param_hint="--workers")
    _start_service(options, with_api=False)


@click.group("keys")
def manage_keys() -> None:
    """Manage API keys. Once one has been created, every request under /v1 needs one."""


@contextmanager
def _open_database(options: dict[str, Any]) -> Iterator[Database]:
    from goldless.jobs.database import Database

    with _convert_setup_errors():
        database = Database(Settings(**options))
        database.migrate()
        # A key created in a different database from the service's would appear valid but protect nothing.
        click.echo(f"Using the database at {database.display_name}.", err=True)
        yield database
        database.close()


@contextmanager
def _open_key_store(options: dict[str, Any]) -> Iterator[KeyStore]:
    from goldless.jobs.keys import KeyStore

    with _open_database(options) as database:
        yield KeyStore(database)


def _find_key(store: KeyStore, id_or_name: str) -> KeyRecord:
    all_keys = store.list_keys()
    matches = [key for key in all_keys if key.id == id_or_name]
    matches = matches or [key for key in all_keys if key.name == id_or_name and not key.revoked_at]
    if len(matches) != 1:
        raise click.ClickException(
            f"{len(matches) or 'No'} keys have the id or name {id_or_name!r}. Give an id from `goldless keys list`."
        )
    return matches[0]


def _find_owner(store: KeyStore, id_or_name: str) -> str:
    from goldless.jobs.keys import ANONYMOUS_OWNER

    return ANONYMOUS_OWNER if id_or_name == _ANONYMOUS_LABEL else _find_key(store, id_or_name).owner


@manage_keys.command("create")
@click.argument("name", default="unnamed")
@click.option(
    "--replaces",
    metavar="ID_OR_NAME",
    help=f"Give the new key access to this key's jobs; `{_ANONYMOUS_LABEL}` selects jobs submitted without a key.",
)
@_add_settings_options(_STORAGE_OPTIONS)
def create_key(name: str, replaces: str | None, **options: Any) -> None:
    """Create a key and print it. It cannot be shown again."""
    if not name.isprintable() or name == _ANONYMOUS_LABEL:
        raise click.BadParameter(f"Use printable characters only, and not `{_ANONYMOUS_LABEL}`.", param_hint="NAME")
    with _open_key_store(options) as store:
        key_id, secret = store.create_key(name, None if replaces is None else _find_owner(store, replaces))
    click.echo(f"Created key {key_id}. Save it now: only its hash is stored.", err=True)
    click.echo(secret)


@manage_keys.command("list")
@_add_settings_options(_STORAGE_OPTIONS)
def list_keys(**options: Any) -> None:
    """List the keys, without their secrets."""
    from goldless.jobs.record import format_timestamp

    with _open_key_store(options) as store:
        click.echo(f"{'ID':10}{'OWNER':10}{'CREATED':26}{'STATE':9}NAME")
        for key in store.list_keys():
            state = "revoked" if key.revoked_at else "active"
            click.echo(
                f"{key.id:10}{key.owner or _ANONYMOUS_LABEL:10}{format_timestamp(key.created_at):26}{state:9}{key.name}"
            )


@manage_keys.command("revoke")
@click.argument("key", metavar="ID_OR_NAME")
@_add_settings_options(_STORAGE_OPTIONS)
def revoke_key(key: str, **options: Any) -> None:
    """Revoke a key. Its jobs are kept."""
    with _open_key_store(options) as store:
        record = _find_key(store, key)
        store.revoke_key(record.id)
    click.echo(f"Revoked key {record.id}.")


@manage_keys.command("webhook-secret")
@click.argument("key", metavar="ID_OR_NAME")
@click.option("--rotate", is_flag=True, help="Create a new secret, and print that.")
@click.option(
    "--overlap-hours",
    type=click.FloatRange(0, 24 * 365),
    help=f"With --rotate: how long the earlier secrets also sign.  [default: {_DEFAULT_OVERLAP_HOURS}]",
)
@_add_settings_options(_STORAGE_OPTIONS)
def print_webhook_secret(key: str, rotate: bool, overlap_hours: float | None, **options: Any) -> None:
    """Print the secret that signs the webhooks of a key's jobs."""
    from goldless.jobs.keys import KeyStore
    from goldless.jobs.webhook_secrets import WebhookSecretStore

    if overlap_hours is not None and not rotate:
        raise click.UsageError("--overlap-hours requires --rotate.")
    hours = _DEFAULT_OVERLAP_HOURS if overlap_hours is None else overlap_hours
    with _open_database(options) as database:
        owner, store = _find_owner(KeyStore(database), key), WebhookSecretStore(database)
        secret = store.rotate_secret(owner, hours * 3600) if rotate else store.list_secrets(owner)[0]
    if secret is None:
        raise click.ClickException(
            f"The webhooks of {key!r} are signed with GOLDLESS_WEBHOOK_SECRET. Add --rotate to give it its own secret."
        )
    if rotate:
        click.echo(f"The earlier secrets stop signing within {hours:g} hours.", err=True)
    click.echo(secret)
