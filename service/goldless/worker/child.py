"""Runs analyses in a child process. It has no database access: it receives documents and sends back results."""

import importlib
import os
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

import orjson
from threadpoolctl import threadpool_limits

from goldless.analyses.dispatch import run_analysis
from goldless.analyses.registry import ANALYSES
from goldless.backends.registry import load_backend
from goldless.errors import AnalysisError
from goldless.jobs.serialization import serialize_outcome
from goldless.schemas.job import get_job_schema, load_job
from goldless.worker.messages import AnalysisFailure, ChildResult, InternalError, ProgressUpdate

_PROGRESS_INTERVAL_SECONDS = 0.1


def warm_up() -> None:
    """Import everything that a job needs. The fork server calls this once, so it must leave no thread running."""
    # Imported here, so that `goldless run` imports numba only for an averaged model.
    from goldless.backends.numpy.averaging.precompile import compile_kernels

    for spec in ANALYSES.values():
        spec.load_runner()
        get_job_schema(spec.name)
    # The analyses access these as `scipy.NAME`, which imports them lazily.
    for name in ("fft", "linalg", "optimize", "sparse", "special"):
        importlib.import_module(f"scipy.{name}")
    # Only the built-in backends are known to be fork-safe. One that fails to load fails its jobs, not the worker.
    for name in ("cmdstan", "numpy"):
        with suppress(Exception):
            load_backend(name)
    compile_kernels()
    threadpool_limits(1)


def serve_jobs(connection: Connection) -> None:
    """Run jobs one at a time until the parent closes `connection`."""
    with suppress(EOFError, ConnectionError):
        while True:
            document, temp_directory = connection.recv()
            _set_temp_directory(temp_directory)
            connection.send(_run_job(document, connection))


def _set_temp_directory(directory: str) -> None:
    """Send all temporary files to `directory`, which the parent removes even if this process is killed."""
    os.environ["TMPDIR"] = tempfile.tempdir = directory
    # cmdstanpy writes initial values to a directory that it chooses on import, and has no public setting for it.
    if filesystem := sys.modules.get("cmdstanpy.utils.filesystem"):
        vars(filesystem)["_TMPDIR"] = directory


def _run_job(document: bytes, connection: Connection) -> ChildResult:
    last_sent_at = time.monotonic()

    def send_progress(fraction: float, stage: str) -> None:
        nonlocal last_sent_at
        if time.monotonic() - last_sent_at >= _PROGRESS_INTERVAL_SECONDS:
            last_sent_at = time.monotonic()
            connection.send(ProgressUpdate(float(fraction), stage))

    try:
        return serialize_outcome(run_analysis(load_job(orjson.loads(document)).request, send_progress))
    except AnalysisError as error:
        return AnalysisFailure(str(error))
    except Exception as error:
        return InternalError(traceback.format_exc(), is_transient=isinstance(error, OSError | MemoryError))
