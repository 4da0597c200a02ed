"""The section on freedom from disease."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from goldless.formatting import format_count, format_draw_fraction, format_number
from goldless.presentation.estimates import format_proportion_parts
from goldless.web.plots.canvas import PRIMARY
from goldless.web.plots.intervals import plot_intervals, plot_ranked_intervals
from goldless.web.report.blocks import MAX_PLOT_ROWS, Block, DefinitionList, Plot, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import make_percentage_cell
from goldless.web.report.fit_context import FitContext

_TITLE = "Probability of freedom"


def build_freedom_section(context: FitContext) -> Section:
    blocks = mark_unreliable(_build_blocks(context), "The probabilities of freedom", unless=context.is_usable)
    return Section("freedom", "Freedom from disease", blocks)


def _build_blocks(context: FitContext) -> Iterator[Block]:
    estimates, dataset = context.estimates, context.dataset
    if not (freedom := estimates.freedom):
        return
    if estimates.herd_prevalence:
        share = "{}% {}".format(*format_proportion_parts(estimates.herd_prevalence, scale=100))
        infected_count = format_number(len(freedom) - sum(freedom.values()))
        populations = format_count(len(freedom), "population")
        yield DefinitionList(
            [
                ("Share infected", f"{share} of populations like these. {context.estimate_note}"),
                (
                    "In this study",
                    f"An expected {infected_count} of the {populations} that could be free are infected.",
                ),
            ]
        )
    sizes = dict(zip(dataset.populations, dataset.population_sizes.tolist(), strict=True))
    rows: list[Row] = [
        [
            name,
            f"{sizes[name]:,}",
            format_draw_fraction(probability, 1, scale=100),
            make_percentage_cell(estimates.prevalence[name]),
        ]
        for name, probability in freedom.items()
    ]
    note = (
        "The posterior probability that the prevalence is exactly 0. Negative results cannot distinguish 0 from a "
        "prevalence too low for the sample to detect, so it depends on the prior for an infected population."
    )
    columns = ("Population", "Subjects", _TITLE, "Prevalence")
    yield Table(f"{_TITLE}, %", columns, rows, f"{note} Each prevalence allows for the probability of 0.")
    points = np.array([(probability, np.nan, np.nan) for probability in freedom.values()])
    if len(points) > MAX_PLOT_ROWS:
        yield Plot("freedom", _TITLE, note, partial(plot_ranked_intervals, points, _TITLE, _TITLE))
    elif len(points) > 1:
        draw = partial(plot_intervals, list(freedom), {_TITLE: [points]}, [(_TITLE, PRIMARY)], share_rows=False)
        yield Plot("freedom", _TITLE, note, draw)
