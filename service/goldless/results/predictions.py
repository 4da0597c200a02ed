"""The response of POST /v1/jobs/{id}/predictions."""

from dataclasses import dataclass
from typing import Annotated

from goldless.results.common import Level
from goldless.results.summary import Summary


@dataclass(frozen=True, slots=True)
class Prediction:
    disease_probability: Annotated[Summary | None, "Null if the model gives the row's results no probability."]
    notes: Annotated[
        tuple[str, ...] | None, "Present if the row is outside the study's data, as a new population is."
    ] = None


@dataclass(frozen=True, slots=True)
class Predictions:
    level: Level
    predictions: Annotated[tuple[Prediction, ...], "One for each row of `data`, in order."]
