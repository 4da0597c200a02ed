"""How results, plots and reports appear in a terminal and in a notebook."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd

from goldless.formatting import format_proportion
from goldless.results.common import Verdict

_MAX_ROWS = 40
_COLUMNS = ("cutoff", "median", "estimate", "lower", "upper", "assumed", "width", "coverage")


@dataclass(frozen=True, repr=False)
class Plot:
    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).expanduser().write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True, repr=False)
class Report:
    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).expanduser().write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the report's style sheet does not apply to the notebook.
        style = "width: 100%; height: 700px; border: 0; background: white"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


@dataclass(frozen=True)
class Overview:
    title: str
    verdict: Verdict
    notes: Sequence[str]
    summary: pd.DataFrame | None
    """None if the estimates are withheld."""

    def format_text(self) -> str:
        table = [] if self.summary is None else ["", self._format_table().to_string(max_rows=_MAX_ROWS)]
        return "\n".join([self._format_heading(), *(f"- {line}" for line in self._list_remarks()), *table])

    def format_html(self) -> str:
        items = "".join(f"<li>{escape(line)}</li>" for line in self._list_remarks())
        table = "" if self.summary is None else self._format_table().to_html(max_rows=_MAX_ROWS, escape=True)
        heading = f"<p><strong>{escape(self._format_heading())}</strong></p>"
        # These classes stop a notebook from typesetting the text between two dollar signs in names.
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}<ul>{items}</ul>{table}</div>'

    def _format_heading(self) -> str:
        return f"{self.title}: {'usable' if self.verdict.usable else 'NOT USABLE, so the estimates are withheld'}"

    def _list_remarks(self) -> list[str]:
        findings = [f"{finding.severity} {finding.code}: {finding.message}" for finding in self.verdict.findings]
        return [*findings, *self.notes]

    def _format_table(self) -> pd.DataFrame:
        assert self.summary is not None
        # The rows of every cut-off of every graded test would crowd out the rest.
        summary = self.summary[~self.summary["quantity"].str.startswith("cutoffs.")]
        table = summary.filter(_COLUMNS).rename_axis(None)
        if "median" in table and table["median"].isna().any():
            # The probability of freedom from disease has only a mean.
            table["mean"] = summary["mean"]
        for name, column in table.items():
            table[name] = column.map(_format_cutoff if name == "cutoff" else _format_number, "ignore")
        return table.fillna("")


def _format_cutoff(cutoff: float | str) -> str:
    return cutoff if isinstance(cutoff, str) else f"{cutoff:.10g}"


def _format_number(value: float) -> str:
    return format_proportion(value) if 0 <= value <= 1 else f"{value:.4g}"
