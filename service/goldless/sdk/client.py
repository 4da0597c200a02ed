"""Runs analyses on a goldless server."""

import io
import time
import uuid
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
import pandas as pd

from goldless.analyses.outcome import DrawTable
from goldless.progress import Progress, ignore_progress
from goldless.sdk.errors import JobFailedError, ProblemError
from goldless.sdk.outputs import JobOutput, Json
from goldless.sdk.progress_bar import show_progress
from goldless.sdk.result import Result
from goldless.sdk.runner import Runner
from goldless.sdk.transport import Transport

_LONG_POLL_SECONDS, _PROGRESS_POLL_SECONDS, _MIN_POLL_INTERVAL_SECONDS = 25, 1, 0.5


class Client(Runner):
    """Has the functions of `goldless` as methods, with the same arguments and results, and runs them on a server.

    A method waits for its job, and cancels it on Ctrl-C. Only the columns that it names are sent.

    Args:
        url: The server's address, such as "http://127.0.0.1:8000".
        api_key: Needed if the server has API keys.
        retry_seconds: How long to retry a request while the server is unreachable or its queue is full.
    """

    def __init__(self, url: str, api_key: str | None = None, *, retry_seconds: float = 300) -> None:
        self._transport = Transport(url, api_key, retry_seconds)

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def get_result(self, job_id: str, *, population: Hashable | None = None, progress: bool | None = None) -> Result:
        """Wait for an earlier job, which Ctrl-C leaves running. `population` is the column for `Result.predict`."""
        with show_progress(progress) as report_progress:
            return Result(self._wait_for_job(quote(job_id, safe=""), report_progress), population)

    def _run_job(self, document: Json, progress: Progress) -> JobOutput:
        headers = {"Idempotency-Key": str(uuid.uuid4())}

        def submit_job(*, retry: bool) -> str:
            job_id: str = self._transport.send("POST", "/jobs", document, headers, retry=retry).json()["id"]
            return job_id

        job_id = None
        try:
            job_id = submit_job(retry=True)
            return self._wait_for_job(job_id, progress)
        except KeyboardInterrupt:
            with suppress(ProblemError, ConnectionError):
                # An interrupted submission may have been stored, and only repeating it reveals the job's id.
                self._transport.send("POST", f"/jobs/{job_id or submit_job(retry=False)}/cancel", retry=False)
            raise

    def _wait_for_job(self, job_id: str, progress: Progress) -> JobOutput:
        headers = {"Prefer": f"wait={_LONG_POLL_SECONDS if progress is ignore_progress else _PROGRESS_POLL_SECONDS}"}
        with _add_job_id_to_errors(job_id):
            while True:
                next_poll_time = time.monotonic() + _MIN_POLL_INTERVAL_SECONDS
                state = orjson.loads(self._transport.send("GET", f"/jobs/{job_id}", headers=headers).content)
                if state["status"] not in ("queued", "running"):
                    break
                progress(state["progress"], state["stage"] or state["status"])
                # A server that is busy or shutting down ends a long poll immediately.
                time.sleep(max(0, next_poll_time - time.monotonic()))
            if state["status"] != "succeeded":
                raise JobFailedError(**(state["error"] or {"code": "cancelled", "message": "The job was cancelled."}))
            document = orjson.loads(self._transport.send("GET", f"/jobs/{job_id}/request").content)
        return _RemoteOutput(self._transport, document, state)

    def _check_job(self, document: Json) -> Json:
        checks: Json = self._transport.send("POST", "/checks", document).json()
        return checks

    def _compute_reference_bias(self, request: Json) -> Json:
        bias: Json = self._transport.send("POST", "/reference-bias", request).json()
        return bias


@contextmanager
def _add_job_id_to_errors(job_id: str) -> Iterator[None]:
    try:
        yield
    except (ConnectionError, ProblemError, JobFailedError) as error:
        error.add_note(f"The job's id is {job_id}. `Client.get_result` takes it.")
        raise


class _RemoteOutput(JobOutput):
    """The draws are downloaded when they are first needed."""

    def __init__(self, transport: Transport, document: Json, state: Json) -> None:
        super().__init__(document, state["result"], datetime.fromisoformat(state["finished_at"]).date(), state["id"])
        self._transport = transport

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a local output, which holds no API key and outlives the job on the server."""
        return JobOutput, (self.document, self.result, self.finished_on, self.job_id, self.load_draws())

    def load_draws(self) -> DrawTable | None:
        if self.draws is None and self.has_draws:
            content = self._transport.send("GET", f"/jobs/{self.job_id}/draws?unreliable=true").content
            table = pd.read_csv(io.BytesIO(content), index_col=[0, 1], dtype=np.float32)
            chain_count = table.index.get_level_values("chain").nunique()
            values = table.to_numpy(np.float64).T.reshape(len(table.columns), chain_count, -1)
            self.draws = DrawTable(tuple(table.columns), np.ascontiguousarray(values))
        return self.draws

    def predict(self, rows: Sequence[Json]) -> Json:
        response = self._transport.send("POST", f"/jobs/{self.job_id}/predictions", {"data": rows})
        predictions: Json = orjson.loads(response.content)
        return predictions
