"""One fitted model, with the derived values that its sections share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from goldless.analyses.classical.run import run_classical
from goldless.analyses.draw_table import restore_sampled_study, select_chains
from goldless.analyses.outcome import DrawTable
from goldless.arrays import Floats, Ints
from goldless.checks.severities import ACKNOWLEDGEABLE_CODES
from goldless.data.dataset import Dataset
from goldless.formatting import format_interval_name
from goldless.models.dependence.structure import format_term_label
from goldless.models.model import ESTIMANDS
from goldless.models.priors import DEFAULT_PRIOR
from goldless.presentation.estimates import get_aucs, label_tests
from goldless.presentation.stored_job import StoredJob
from goldless.randomness import make_rng
from goldless.results.classical import ClassicalResult
from goldless.results.estimates import Estimates, Summary
from goldless.results.fit import FitResult
from goldless.study import Study
from goldless.study.requests import ClassicalRequest
from goldless.summaries.estimates import MAX_POPULATIONS_IN_DETAIL
from goldless.web.report.choices import Choices, find_choice_index
from goldless.web.report.dichotomization import dichotomize_dataset
from goldless.web.report.parameter_titles import format_parameter_name, iterate_estimands

_MAX_REFERENCE_POPULATIONS = 1000
_MAX_PANELS = 18
_MAX_PREVALENCE_PANELS = 3
_HIERARCHY_BLOCKS = ("sensitivity_sd", "specificity_sd", "accuracy_correlation")
_PROPORTION_BLOCKS = (*ESTIMANDS, "auc", "herd_prevalence", "population_sensitivity", "population_specificity")


@dataclass(frozen=True, eq=False)
class FitContext:
    job: StoredJob
    result: FitResult
    draws: DrawTable | None
    choices: Choices

    @cached_property
    def study(self) -> Study:
        """The study that was sampled. Its model and priors may differ from those in the job."""
        return restore_sampled_study(self.dataset, self.result)

    @property
    def dataset(self) -> Dataset:
        return self.job.dataset

    @property
    def is_usable(self) -> bool:
        return self.result.verdict.usable

    @property
    def estimates(self) -> Estimates:
        """Blocks that show these must pass through `mark_unreliable`."""
        estimates = self.result.estimates or self.result.unreliable_estimates
        assert estimates is not None
        return estimates

    @property
    def interval_name(self) -> str:
        return format_interval_name(self.result.level)

    @property
    def estimate_note(self) -> str:
        return f"Posterior medians with {self.interval_name}s."

    @cached_property
    def chains(self) -> Floats | None:
        """(parameters, chains, draws), with the rows of `study.layout`."""
        return None if self.draws is None else select_chains(self.study, self.draws)

    @cached_property
    def test_labels(self) -> dict[str, str]:
        """Each test's name, with the cut-off that its accuracies refer to if it is graded."""
        return label_tests(self.estimates)

    @cached_property
    def theta(self) -> Floats | None:
        return None if self.chains is None else self.chains.reshape(len(self.chains), -1)

    def make_rng(self, plot_name: str) -> np.random.Generator:
        """Each plot has its own stream, so it is identical alone and in the report."""
        return make_rng(self.result.provenance.seed, plot_name)

    @cached_property
    def youden_indices(self) -> Floats:
        """Each test's Youden index at its median sensitivity and specificity."""
        tests = self.estimates.tests.values()
        return np.array([test.sensitivity.median + test.specificity.median - 1 for test in tests])

    @cached_property
    def reference_index(self) -> int:
        if self.choices.reference is not None:
            return find_choice_index("reference", self.choices.reference, self.dataset.tests)
        # A test with no false positives by assumption, such as culture, is the customary reference.
        is_confirmatory = np.array([prior.fixed == 1 for prior in self.study.priors.specificity])
        is_binary = np.array(self.dataset.level_counts) == 2
        return int((2 * is_confirmatory + 4 * is_binary + self.youden_indices).argmax())

    @property
    def has_reference_prevalences(self) -> bool:
        """If not, `reference_result` combines the populations: its check for reversed tests iterates over them all."""
        return len(self.dataset.populations) <= _MAX_REFERENCE_POPULATIONS

    @cached_property
    def reference_result(self) -> ClassicalResult:
        """The classical analysis that treats the reference test as perfect, with graded tests at their cut-offs."""
        cutoffs = {name: test.cutoff for name, test in self.estimates.tests.items()}
        dataset, priors = dichotomize_dataset(self.dataset, cutoffs), self.study.priors
        if not self.has_reference_prevalences:
            dataset = Dataset.from_rows(dataset.tests, ["all"], 0, dataset.patterns, dataset.pattern_counts)
            priors = replace(priors, prevalence=(DEFAULT_PRIOR,))
        # The fit's own verdict covers the checks on the tests' values.
        study = Study(dataset, priors, acknowledged=frozenset(ACKNOWLEDGEABLE_CODES))
        request = ClassicalRequest(
            study,
            self.result.provenance.seed,
            reference=self.reference_index,
            level=self.result.level,
            predictive=len(self.dataset.populations) <= MAX_POPULATIONS_IN_DETAIL,
        )
        return run_classical(request).result

    @cached_property
    def summaries(self) -> dict[int, Summary]:
        """By row of the layout. The result has none for thresholds, populations' accuracies or averaged dependence."""
        estimates = self.estimates
        by_name: dict[str, Summary] = dict(iterate_estimands(estimates, get_aucs(estimates)))
        # Such a row of the draws holds the baseline value, not the reported mean.
        by_name |= estimates.baseline or {}
        names = self.study.layout.get_names(self.study.layout.get_rows("coefficient"))
        by_name |= zip(names, (effect.coefficient for effect in estimates.effects or ()), strict=True)
        if estimates.herd_prevalence:
            by_name["herd_prevalence"] = estimates.herd_prevalence
        for test, each in ((name, test.heterogeneity) for name, test in estimates.tests.items() if test.heterogeneity):
            summaries = zip(
                _HIERARCHY_BLOCKS, (each.sensitivity_sd, each.specificity_sd, each.correlation), strict=True
            )
            by_name |= {f"{block_name}[{test}]": summary for block_name, summary in summaries if summary}
        if estimates.pooling:
            by_name |= {"pooled_mean": estimates.pooling.mean, "pooled_sd": estimates.pooling.sd}
        for term in estimates.dependence:
            label = format_term_label(term.tests, term.class_name)
            if term.covariance:
                by_name[f"covariance[{label}]"] = term.covariance
            for test, loading in (term.loadings or {}).items():
                # A shared loading is named after the whole term, and the others after their tests.
                by_name[f"loading[{label}]"] = loading
                by_name[f"loading[{format_term_label([test], term.class_name)}]"] = loading
        return {row: by_name[name] for row, name in enumerate(self.study.layout.names) if name in by_name}

    @cached_property
    def reported_rows(self) -> Ints:
        """The free parameters that have a summary."""
        return np.intersect1d(self.study.layout.free, list(self.summaries))

    def format_title(self, row: int) -> str:
        parameter = self.study.layout.parameters[row]
        is_baseline = parameter.name in (self.estimates.baseline or {})
        if parameter.block_name == "prevalence" and len(self.dataset.populations) == 1:
            return format_parameter_name("prevalence", is_baseline=is_baseline)
        if term := parameter.term:
            tests = ", ".join(self.dataset.tests[j] for j in term.tests)
            if len(term.parameter_tests) > 1:
                tests = str(parameter.label).removesuffix(f",{term.class_name}")
            return f"{parameter.block_name.capitalize()}, {term.class_name}: {tests}"
        return format_parameter_name(parameter.name, is_baseline=is_baseline)

    def select_panel_rows(self, priorities: dict[int, float]) -> list[int]:
        """Return the rows to plot: all of them, or those of the highest priority with only a few prevalences."""
        rows = np.array(sorted(priorities, key=lambda row: -priorities[row]), dtype=np.int64)
        if len(rows) > _MAX_PANELS:
            is_prevalence = np.isin(rows, self.study.layout.get_rows("prevalence"))
            rows = rows[~is_prevalence | (np.cumsum(is_prevalence) <= _MAX_PREVALENCE_PANELS)][:_MAX_PANELS]
        return sorted(rows.tolist())

    def is_proportion(self, row: int) -> bool:
        return self.study.layout.parameters[row].block_name in _PROPORTION_BLOCKS
