"""Posterior draws as a DataFrame, and in the form that ArviZ takes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from goldless.analyses.outcome import DrawTable

if TYPE_CHECKING:
    import xarray


def make_draws_frame(draws: DrawTable) -> pd.DataFrame:
    parameter_count, chain_count, draw_count = draws.values.shape
    index = pd.MultiIndex.from_product([range(1, chain_count + 1), range(1, draw_count + 1)], names=["chain", "draw"])
    return pd.DataFrame(draws.values.reshape(parameter_count, -1).T, index, list(draws.names), copy=True)


def make_data_tree(draws: DrawTable, dimensions: Mapping[str, Sequence[str]]) -> xarray.DataTree:
    """Group parameters such as sensitivity[PCR] into variables. `dimensions` has the labels of the shared ones."""
    try:
        import xarray
    except ModuleNotFoundError as error:
        error.add_note("`to_arviz` needs xarray, which ArviZ and the extra `arviz` of goldless both install.")
        raise

    rows_by_variable: dict[str, dict[str | None, int]] = {}
    for row, name in enumerate(draws.names):
        variable, bracket, label = name.partition("[")
        rows_by_variable.setdefault(variable, {})[label.removesuffix("]") if bracket else None] = row
    _, chain_count, draw_count = draws.values.shape
    posterior = xarray.Dataset(
        coords={"chain": range(chain_count), "draw": range(draw_count)}, attrs={"inference_library": "goldless"}
    )
    for variable, rows in rows_by_variable.items():
        values, labels = draws.values[list(rows.values())].transpose(1, 2, 0), list(rows)
        if labels == [None]:
            posterior[variable] = ("chain", "draw"), values[..., 0]
            continue
        dimension = next((name for name, shared in dimensions.items() if labels == list(shared)), f"{variable}_label")
        posterior[variable] = xarray.DataArray(values, {dimension: labels}, ("chain", "draw", dimension))
    return xarray.DataTree.from_dict({"posterior": posterior})
