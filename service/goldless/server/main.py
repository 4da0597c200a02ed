"""Sets up logging and the environment, which must precede the import of the rest of the service."""

import os
import resource
import tempfile
from pathlib import Path

from goldless.logs import configure_json_logging
from goldless.server.temp_directories import create_locked_temp_directory
from goldless.settings import Settings

_MAX_OPEN_FILES = 8192


def _raise_open_file_limit() -> None:
    """The usual soft limit of 1,024 is too low for the API's connections and for the worker's webhook deliveries."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MAX_OPEN_FILES)), hard))


def run_service(settings: Settings, *, with_api: bool) -> None:
    configure_json_logging(settings.log_level)
    _raise_open_file_limit()
    # Metrics are memory-mapped files, and writing to one on a full disk raises SIGBUS, so they are kept on tmpfs.
    shared_memory = Path("/dev/shm")
    parent = shared_memory if os.access(shared_memory, os.W_OK) else Path(tempfile.gettempdir())
    with create_locked_temp_directory(parent) as runtime_directory:
        os.environ.update(
            PROMETHEUS_MULTIPROC_DIR=str(runtime_directory), OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1"
        )
        # Otherwise a temporary directory that a library creates on import would remain after SIGKILL.
        os.environ["TMPDIR"] = tempfile.tempdir = str(runtime_directory)
        from goldless.server.roles import run_roles

        run_roles(settings, runtime_directory, with_api=with_api)
