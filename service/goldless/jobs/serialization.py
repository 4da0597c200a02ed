"""The stored form of an outcome: the result as JSON, and each chain's draws as a NumPy .npy file."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import orjson
from numpy.typing import NDArray

from goldless.analyses.outcome import DrawTable, Outcome, SamplingUsage


@dataclass(frozen=True)
class SerializedOutcome:
    result: bytes
    usable: bool
    findings: tuple[tuple[str, str], ...]
    """The code and severity of each finding."""
    usage: tuple[SamplingUsage, ...]
    draw_names: bytes | None
    chains: tuple[bytes, ...]


def _serialize_chain(draws: DrawTable, chain: int) -> bytes:
    # Single precision halves the size, and its rounding error is far below the Monte Carlo error.
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(draws.values[:, chain].T, dtype="<f4"))
    return file.getvalue()


def serialize_outcome(outcome: Outcome) -> SerializedOutcome:
    verdict, draws = outcome.result["verdict"], outcome.draws
    return SerializedOutcome(
        result=orjson.dumps(outcome.result, option=orjson.OPT_SERIALIZE_NUMPY),
        usable=bool(verdict["usable"]),
        findings=tuple((finding["code"], finding["severity"]) for finding in verdict["findings"]),
        usage=outcome.usage,
        draw_names=orjson.dumps(draws.names) if draws else None,
        chains=tuple(_serialize_chain(draws, chain) for chain in range(draws.values.shape[1])) if draws else (),
    )


def deserialize_chain(npy: bytes) -> NDArray[np.float32]:
    """Return an array of shape (draws, parameters)."""
    values: NDArray[np.float32] = np.load(io.BytesIO(npy))
    return values


def deserialize_draws(names: Iterable[str], chains: Iterable[bytes]) -> DrawTable:
    return DrawTable(tuple(names), np.stack([deserialize_chain(npy).T for npy in chains], axis=1, dtype=np.float64))
