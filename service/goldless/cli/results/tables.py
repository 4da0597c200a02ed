"""Formats estimates, tables and verdicts for the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from goldless.formatting import isolate_direction
from goldless.presentation.estimates import AnyEstimates, Estimate, format_proportion_parts, get_aucs, label_tests
from goldless.results.common import Provenance, Verdict
from goldless.results.estimates import Estimates

type Renderables = Iterator[RenderableType]

_MAX_ROWS = 70
_ASCII_SIGNS = str.maketrans({"\N{GREATER-THAN OR EQUAL TO}": ">=", "\N{LESS-THAN OR EQUAL TO}": "<="})
_SEVERITY_STYLES = {"error": "bold red", "warning": "yellow", "info": "dim"}


def join_parts(point: str, interval: str) -> str:
    return f"{point} {interval.replace('\N{EN DASH}', ' to ')}".strip()


def format_proportion_cell(estimate: Estimate | None) -> str:
    return join_parts(*format_proportion_parts(estimate))


def replace_dashes(text: str) -> str:
    """Keep undefined values printable on a terminal that is not UTF-8."""
    return text.replace("\N{EN DASH}", "-")


def build_table(headings: Sequence[str], rows: Iterable[Sequence[str]], label_count: int = 1) -> Table:
    """The first `label_count` columns hold names, and the others numbers."""
    # Wrap long cells: a truncated name or number could be misread.
    columns = [Column(isolate_direction(heading), overflow="fold") for heading in headings]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, caption_justify="left")
    remaining = iter(rows)
    for row in islice(remaining, _MAX_ROWS):
        table.add_row(
            *(isolate_direction(label.translate(_ASCII_SIGNS)) for label in row[:label_count]),
            *map(replace_dashes, row[label_count:]),
        )
    if omitted_count := sum(1 for _ in remaining):
        table.caption = f"{omitted_count:,} more with --json"
    return table


def render_estimates(estimates: AnyEstimates) -> Renderables:
    labels = label_tests(estimates) if isinstance(estimates, Estimates) else {}
    accuracies = [
        (labels.get(name, name), format_proportion_cell(test.sensitivity), format_proportion_cell(test.specificity))
        for name, test in estimates.tests.items()
    ]
    if accuracies:
        yield build_table(("Test", "Sensitivity", "Specificity"), accuracies)
    if auc := get_aucs(estimates):
        yield build_table(("Test", "AUC"), ((name, format_proportion_cell(summary)) for name, summary in auc.items()))
    rows = ((name, format_proportion_cell(estimate)) for name, estimate in estimates.prevalence.items())
    yield build_table(("Population", "Prevalence"), rows)


def format_heading(text: str) -> Text:
    return Text(isolate_direction(text), style="bold")


def format_provenance(provenance: Provenance) -> str:
    return f"backend {provenance.backend}, seed {provenance.seed}"


def format_verdict(verdict: Verdict, acknowledged: frozenset[str]) -> Text:
    lines = [Text("Verdict: usable", "bold green") if verdict.usable else Text("Verdict: NOT USABLE", "bold red")]
    for finding in verdict.findings:
        suffix = " (acknowledged)" if finding.severity == "warning" and finding.code in acknowledged else ""
        label = (f"{finding.severity} {finding.code}{suffix}: ", _SEVERITY_STYLES[finding.severity])
        lines.append(Text.assemble("- ", label, finding.message))
    return Text("\n").join(lines)
