"""The dataset of a stored job, which was validated when it was submitted and is never validated again."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from goldless.arrays import Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import ContinuousScale, Scale, restore_scale, to_bounds


def get_test_entries(document: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the job's `tests`, each as an object."""
    return [{"name": test} if isinstance(test, str) else test for test in document["tests"]]


def restore_dataset(document: Mapping[str, Any]) -> Dataset:
    """Invert `Dataset.to_rows`, which gives the document's `data`."""
    entries, rows = get_test_entries(document), document["data"]
    tests = [entry["name"] for entry in entries]
    scales = {entry["name"]: scale for entry in entries if (scale := restore_scale(entry))}
    populations = {name: index for index, name in enumerate(dict.fromkeys(row["population"] for row in rows))}
    return Dataset.from_rows(
        tests,
        list(populations),
        [populations[row["population"]] for row in rows],
        np.column_stack([_encode([row["results"][test] for row in rows], scales.get(test)) for test in tests]),
        [row["count"] for row in rows],
        scales=scales,
        covariates={name: [row["covariates"][name] for row in rows] for name in rows[0].get("covariates", ())},
    )


def _encode(results: list[Any], scale: Scale | None) -> Patterns:
    if isinstance(scale, ContinuousScale):
        return scale.encode(*to_bounds(results))
    codes = {None: MISSING} | {level: code for code, level in enumerate(scale.levels if scale else (0, 1))}
    return np.array([codes[result] for result in results], dtype=np.int8)
