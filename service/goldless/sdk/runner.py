"""The functions of the Python API, as methods. A subclass decides where they run."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from goldless.progress import Progress
from goldless.results.precheck import Checks
from goldless.results.reference_bias import ReferenceBiasAnswer
from goldless.results.serialization import load_result
from goldless.sdk.jobs import Data, PreparedJob, attach_data, convert_options, locate_row_errors
from goldless.sdk.outputs import JobOutput, Json
from goldless.sdk.progress_bar import show_progress
from goldless.sdk.result import Result
from goldless.sdk.values import convert_argument

type Tests = Iterable[str | Json]


class Runner(ABC):
    def fit(
        self,
        data: Data,
        tests: Tests | None = None,
        *,
        population: Hashable | None = None,
        count: Hashable | None = None,
        model: str | Json | None = None,
        priors: Json | None = None,
        effects: Sequence[Json] | None = None,
        reporting: Json | None = None,
        seed: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Result:
        """Estimate prevalence and each test's accuracy with a Bayesian latent class model.

        Args:
            data: A DataFrame, or the path of a CSV, Excel, HL7 v2 or FHIR file.
            tests: The columns of results: names, or dicts such as {"name": "Ct", "type": "continuous"}. An ordered
                Categorical is an ordinal test. For a file, they are detected by default.
            population: The column that names each subject's population.
            count: The column of counts, or False if each row is one subject. By default it is detected.
            model: A model's type, or a dict with its `type` and `dependence`. The default averages over dependence.
            priors: As in a job, such as {"specificity": {"culture": {"fixed": 1}}}.
            effects: As in a job, such as [{"on": "prevalence", "covariate": "age"}]. A covariate is a column.
            reporting: As in a job, such as {"at_prevalence": [0.01]}.
            seed: The same data, arguments and seed give the same result.
            progress: Whether to show a progress bar on long work. By default, in a terminal or a notebook.
            options: Any other key of a job, such as `level`, `sampler` or `acknowledge`; for a file, its `layout`.

        Raises:
            InvalidJobError: The data or an argument is invalid.
            JobFailedError: The analysis could not be completed.
        """
        options |= {"tests": tests, "model": model, "priors": priors, "effects": effects, "reporting": reporting}
        job = convert_options("fit", {**options, "seed": seed})
        return self._run_prepared(attach_data(job, data, population, count), progress)

    def compare(
        self,
        data: Data,
        tests: Tests | None = None,
        *,
        models: Mapping[str, str | Json],
        population: Hashable | None = None,
        count: Hashable | None = None,
        seed: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Result:
        """Fit `models`, given by name, and rank them. The other arguments are those of `fit`.

        The result has a `ranking()`. Its summary, draws and predictions are the best model's.
        """
        job = convert_options("compare", {**options, "tests": tests, "models": models, "seed": seed})
        return self._run_prepared(attach_data(job, data, population, count), progress)

    def classical(
        self,
        data: Data,
        tests: Tests | None = None,
        *,
        methods: Sequence[str] | None = None,
        population: Hashable | None = None,
        count: Hashable | None = None,
        seed: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Result:
        """Estimate by maximum likelihood, composite references and agreement. The other arguments are those of `fit`.

        `methods` are such as "latent_class", "majority" or, with the option `reference`, "reference".
        """
        job = convert_options("classical", {**options, "tests": tests, "methods": methods, "seed": seed})
        return self._run_prepared(attach_data(job, data, population, count), progress)

    def plan(
        self,
        tests: Tests,
        *,
        assume: Json,
        sizes: Iterable[int] | None = None,
        target_width: float | None = None,
        seed: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Result:
        """Simulate studies of `sizes` subjects, from the `prevalence`, `sensitivity` and `specificity` in `assume`.

        The result's `details.size_needed` is the smallest size whose intervals are no wider than `target_width`.
        """
        options |= {"tests": tests, "assume": assume, "sizes": sizes, "target_width": target_width, "seed": seed}
        return self._run_prepared(PreparedJob(convert_options("plan", options)), progress)

    def run(self, job: Json, *, progress: bool | None = None) -> Result:
        """Run a job of any analysis, given as the document that POST /v1/jobs accepts."""
        return self._run_prepared(PreparedJob(convert_argument(job, "job")), progress)

    def check(
        self,
        data: Data,
        tests: Tests | None = None,
        *,
        population: Hashable | None = None,
        count: Hashable | None = None,
        **options: Any,
    ) -> Checks:
        """Check without sampling whether the design and priors identify the model. The arguments are `fit`'s."""
        job = attach_data(convert_options("fit", {**options, "tests": tests}), data, population, count)
        with locate_row_errors(job.row_labels):
            return load_result(Checks, self._check_job(job.document))

    def reference_bias(
        self, *, prevalence: float, components: Sequence[Json], rule: str, test: Json, **options: Any
    ) -> ReferenceBiasAnswer:
        """Compute the apparent accuracy of `test` against a composite, by `rule`, of imperfect `components`.

        `test` and each component are dicts with a `sensitivity` and a `specificity`.
        """
        options |= {"prevalence": prevalence, "components": components, "rule": rule, "test": test}
        request = {name: convert_argument(value, name) for name, value in options.items()}
        return load_result(ReferenceBiasAnswer, self._compute_reference_bias(request))

    def _run_prepared(self, job: PreparedJob, progress: bool | None) -> Result:
        with locate_row_errors(job.row_labels), show_progress(progress) as report_progress:
            return Result(self._run_job(job.document, report_progress), job.population_column)

    @abstractmethod
    def _run_job(self, document: Json, progress: Progress) -> JobOutput: ...

    @abstractmethod
    def _check_job(self, document: Json) -> Json: ...

    @abstractmethod
    def _compute_reference_bias(self, request: Json) -> Json: ...
