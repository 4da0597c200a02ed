"""The pairwise agreement of the tests."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from goldless.arrays import Floats
from goldless.formatting import format_interval_name
from goldless.results.classical import Agreement
from goldless.web.plots.matrices import plot_agreement
from goldless.web.report.blocks import Block, Plot, Row, Table
from goldless.web.report.cells import make_percentage_cell, make_quantity_cell


def build_pair_matrix(
    tests: Sequence[str], pairs: Sequence[Sequence[str]], upper: Sequence[float], lower: Sequence[float]
) -> Floats:
    """Return (tests, tests) with each pair's values in the upper and lower triangles, and NaN elsewhere."""
    matrix = np.full((len(tests), len(tests)), np.nan)
    for pair, upper_value, lower_value in zip(pairs, upper, lower, strict=True):
        first, second = sorted(map(tests.index, pair))
        matrix[first, second], matrix[second, first] = upper_value, lower_value
    return matrix


def build_agreement_blocks(tests: Sequence[str], pairs: Sequence[Agreement], level: float) -> Iterator[Block]:
    if not pairs:
        return
    make_matrix = partial(build_pair_matrix, tests, [pair.tests for pair in pairs])
    overall, kappa = [pair.overall.estimate for pair in pairs], [pair.kappa.estimate for pair in pairs]
    caption = (
        "Among subjects with both results. Kappa is 1 for full agreement and 0 for no more than chance. "
        "Agreement is not accuracy: two tests can be wrong together."
    )
    draw = partial(plot_agreement, tests, make_matrix(overall, overall), make_matrix(kappa, kappa))
    yield Plot("agreement", "Agreement between tests", caption, draw)
    rows: list[Row] = []
    for pair in pairs:
        rows += [
            [
                *pair.tests,
                *map(make_percentage_cell, (pair.positive, pair.negative, pair.overall)),
                make_quantity_cell(pair.kappa),
            ],
            [*pair.tests[::-1], *map(make_percentage_cell, (pair.positive_reversed, pair.negative_reversed)), "", ""],
        ]
    note = (
        f"With {format_interval_name(level, 'confidence')}s. Positive percent agreement (PPA) is the percentage of the "
        "comparator's positives that the test also calls positive; negative percent agreement (NPA) is the same for "
        "its negatives. Each pair is listed with either test as the comparator."
    )
    columns = ("Test", "Comparator", "PPA, %", "NPA, %", "Overall, %", "Kappa")
    yield Table("Agreement, pair by pair", columns, rows, note, 2, collapse_above=20)
