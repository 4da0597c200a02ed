"""The result that the Python API returns."""

import copy
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from goldless.analyses.outcome import DrawTable
from goldless.analyses.registry import ANALYSES
from goldless.formatting import format_interval_name
from goldless.limits import MAX_PREDICTED_ROWS
from goldless.presentation.estimate_table import tabulate_estimates
from goldless.results.classical import ClassicalResult
from goldless.results.common import Finding
from goldless.results.compare import CompareResult
from goldless.results.fit import FitResult
from goldless.results.plan import PlanResult
from goldless.results.serialization import dump_result, load_result
from goldless.sdk import frames
from goldless.sdk.display import Overview, Plot, Report
from goldless.sdk.draws import make_data_tree, make_draws_frame
from goldless.sdk.errors import UnusableResultError, make_argument_error
from goldless.sdk.jobs import locate_row_errors
from goldless.sdk.outputs import JobOutput

if TYPE_CHECKING:
    import xarray

type Details = FitResult | CompareResult | ClassicalResult | PlanResult

_PREDICTION_COLUMNS = ["mean", "median", "lower", "upper", "sd"]


class Result:
    """The result of an analysis.

    If it is not `usable`, a method that would give estimates raises UnusableResultError. For troubleshooting, most
    accept `unreliable=True`.
    """

    def __init__(self, output: JobOutput, population_column: Hashable | None) -> None:
        self._output, self._population_column = output, population_column

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the JSON and not the typed result, so that a later release can load it."""
        return Result, (self._output, self._population_column)

    @property
    def usable(self) -> bool:
        return self.details.verdict.usable

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the checks found, the most severe first. Each has a `code`, a `severity` and a `message`."""
        return self.details.verdict.findings

    @cached_property
    def details(self) -> Details:
        """The whole result, as dataclasses with the keys of its JSON."""
        details: Details = load_result(ANALYSES[self._analysis].result_type, self._output.result)
        return details

    @property
    def job(self) -> dict[str, Any]:
        """The job that was run, with its seed. `run(result.job)` repeats it."""
        return copy.deepcopy(dict(self._output.document))

    @property
    def job_id(self) -> str | None:
        """The job's id on the server, or None if it ran locally."""
        return self._output.job_id

    def to_dict(self) -> dict[str, Any]:
        """Return the result's JSON, as the REST API gives it."""
        return copy.deepcopy(dict(self._output.result))

    def summary(self, *, derived: bool = False, unreliable: bool = False) -> pd.DataFrame:
        """Return a row for each parameter, indexed by names such as "sensitivity[PCR]".

        `derived` adds predictive values, likelihood ratios, differences between tests and decision rules.
        """
        self._require_usable(unreliable)
        table = tabulate_estimates(self.details, unreliable=unreliable, derived=derived)
        return pd.DataFrame(list(table.rows), columns=list(table.columns)).set_index("parameter")

    def ranking(self) -> pd.DataFrame:
        """Return a row for each model of a comparison, the best first."""
        if not isinstance(self.details, CompareResult):
            raise TypeError(f"A {self._analysis} analysis has no ranking: call `compare`.")
        return pd.DataFrame([dump_result(rank) for rank in self.details.ranking]).set_index("name")

    def draws(self, *, unreliable: bool = False) -> pd.DataFrame:
        """Return the posterior draws, with a column for each parameter, indexed by chain and draw from 1."""
        return make_draws_frame(self._load_draws(unreliable))

    def to_arviz(self, *, unreliable: bool = False) -> xarray.DataTree:
        """Return the draws as the `posterior` group of a DataTree, which ArviZ's functions take."""
        draws = self._load_draws(unreliable)
        populations = [name[len("prevalence[") : -1] for name in draws.names if name.startswith("prevalence[")]
        tests = [test if isinstance(test, str) else test["name"] for test in self._output.document["tests"]]
        return make_data_tree(draws, {"test": tests, "population": populations})

    def predict(self, frame: pd.DataFrame, *, population: Hashable | None = None) -> pd.Series:
        """Return each row's probability of disease given its results, on the frame's index: the posterior mean.

        `frame` has a column for each test and for each covariate of an effect. NaN is a test that was not run.
        `population` is the column of populations, by default the one that was fitted.
        """
        return self.predict_intervals(frame, population=population)["mean"].rename("disease_probability")

    def predict_intervals(self, frame: pd.DataFrame, *, population: Hashable | None = None) -> pd.DataFrame:
        """Like `predict`, with each probability's median, interval and sd, and `notes` on rows outside the study."""
        self._require_draws(unreliable=False)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"`frame` is a pandas DataFrame, not a {type(frame).__name__}.")
        tests, population = self._output.document["tests"], self._select_population_column(frame, population)
        table = frames.convert_rows(frame, tests, population, self._get_covariates())
        predictions = []
        for start in range(0, len(table.rows), MAX_PREDICTED_ROWS):
            batch = slice(start, start + MAX_PREDICTED_ROWS)
            with locate_row_errors(table.labels[batch]):
                predictions += self._output.predict(table.rows[batch])["predictions"]
        summaries = [prediction["disease_probability"] or {} for prediction in predictions]
        distinct = pd.DataFrame(summaries, columns=_PREDICTION_COLUMNS, dtype=np.float64)
        distinct["notes"] = [" ".join(prediction.get("notes", ())) for prediction in predictions]
        return distinct.take(table.row_indices).set_axis(frame.index)

    @property
    def plot_names(self) -> tuple[str, ...]:
        """The names that `plot` accepts."""
        from goldless.web.report import list_plots

        return list_plots(self._output.document, self._output.result, self._output.load_draws())

    def plot(self, name: str | None = None, **choices: Any) -> Plot:
        """Return one of `plot_names`, by default the first. It displays in a notebook, and has `svg` and `save(path)`.

        `choices` are those of `report`.
        """
        from goldless.web.report import Choices, WithheldError, render_plot

        output = self._output
        try:
            name = name or next(iter(self.plot_names), "")
            return Plot(render_plot(output.document, output.result, output.load_draws(), name, Choices(**choices)))
        except WithheldError:
            raise self._make_unusable_error() from None

    def report(self, **choices: Any) -> Report:
        """Return the report. It displays in a notebook, and has `html` and `save(path)`.

        `choices` are `reference`, `test`, `pattern`, `population` and `unreliable`, as for GET /v1/jobs/{id}/report.
        """
        from goldless.web.report import Choices, render_report

        output = self._output
        arguments = output.document, output.result, output.load_draws(), Choices(**choices)
        return Report(render_report(*arguments, job_id=output.job_id, finished_on=output.finished_on))

    def __repr__(self) -> str:
        return self._make_overview().format_text()

    def _repr_html_(self) -> str:
        return self._make_overview().format_html()

    @property
    def _analysis(self) -> str:
        analysis: str = self._output.document.get("analysis", "fit")
        return analysis

    def _make_overview(self) -> Overview:
        details, notes = self.details, []
        if isinstance(details, CompareResult) and details.best:
            notes.append(f"The best model is {details.best}.")
        if isinstance(details, PlanResult) and details.size_needed:
            notes.append(f"The size needed is {details.size_needed:,} in each population.")
        if not isinstance(details, PlanResult) and details.ledger:
            notes += [*details.ledger.summary, *(note.message for note in details.ledger.notes)]
        kind = "confidence" if isinstance(details, ClassicalResult) else "credible"
        title = f"goldless {self._analysis}, with {format_interval_name(details.level, kind)}s"
        return Overview(title, details.verdict, notes, self.summary() if self.usable else None)

    def _make_unusable_error(self) -> UnusableResultError:
        return UnusableResultError([finding for finding in self.findings if finding.severity == "error"])

    def _require_usable(self, unreliable: bool) -> None:
        if not (self.usable or unreliable):
            raise self._make_unusable_error()

    def _require_draws(self, unreliable: bool) -> None:
        if not ANALYSES[self._analysis].has_draws:
            raise TypeError(f"A {self._analysis} analysis has no posterior: call `fit` or `compare`.")
        self._require_usable(unreliable)

    def _load_draws(self, unreliable: bool) -> DrawTable:
        self._require_draws(unreliable)
        if (draws := self._output.load_draws()) is None:
            raise self._make_unusable_error()
        return draws

    def _get_covariates(self) -> dict[str, bool]:
        """Return whether each covariate of the model that predicts is categorical."""
        result = self._output.result
        effects = frames.list_effects(result["models"][result["best"]] if "best" in result else result)
        return {
            effect["covariate"]: isinstance(effect["reference"], str) for effect in effects if effect.get("covariate")
        }

    def _select_population_column(self, frame: pd.DataFrame, column: Hashable | None) -> Hashable | None:
        if column is not None:
            return column
        if len({row.get("population") for row in self._output.document["data"]}) == 1:
            # The column is optional, but where it is given it may name a new population.
            return self._population_column if self._population_column in [*frame.columns, *frame.index.names] else None
        if self._population_column is None:
            raise make_argument_error("population", "The study has several populations: name the frame's column.")
        return self._population_column
