"""What a finished job produced, wherever it ran."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from goldless.analyses.outcome import DrawTable
from goldless.analyses.registry import ANALYSES
from goldless.results.serialization import dump_result
from goldless.sdk.errors import convert_validation_errors

type Json = Mapping[str, Any]


@dataclass(eq=False)
class JobOutput:
    document: Json
    """The job as it is stored, with its seed."""
    result: Json
    finished_on: date
    job_id: str | None = None
    draws: DrawTable | None = None

    @property
    def has_draws(self) -> bool:
        """A comparison has draws only if it has a best model."""
        return ANALYSES[self.document.get("analysis", "fit")].has_draws and self.result.get("best", "") is not None

    def load_draws(self) -> DrawTable | None:
        return self.draws

    def predict(self, rows: Sequence[Json]) -> Json:
        """Return the response of POST /v1/jobs/{id}/predictions."""
        from goldless.analyses.predictions import predict

        with convert_validation_errors():
            return dump_result(predict(self.document, self.result, self.draws, {"data": rows}))
