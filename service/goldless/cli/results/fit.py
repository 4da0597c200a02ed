"""The tables of a fit."""

from rich.text import Text

from goldless.cli.results.effects import render_additions
from goldless.cli.results.tables import (
    Renderables,
    build_table,
    format_heading,
    format_proportion_cell,
    format_provenance,
    join_parts,
    render_estimates,
    replace_dashes,
)
from goldless.formatting import format_count, format_interval_name, format_number, format_p_value
from goldless.presentation.dependence import tabulate_term_probabilities
from goldless.presentation.estimates import (
    format_quantity_parts,
    format_shifts,
    is_averaged,
    iterate_term_parameters,
    label_tests,
)
from goldless.presentation.stored_job import StoredJob
from goldless.results.estimates import Estimates
from goldless.results.fit import FitResult

_MAX_PREDICTIVE_VALUE_POPULATIONS = 5


def render_fit(job: StoredJob, result: FitResult, unreliable: bool) -> Renderables:
    title = f"Posterior medians with {format_interval_name(result.level)}s"
    if is_averaged(result):
        title += ", averaged over dependence structures"
    if estimates := result.estimates or (result.unreliable_estimates if unreliable else None):
        yield format_heading(title) if result.estimates else Text(f"UNRELIABLE, do not report. {title}", "bold red")
        yield from render_estimates(estimates)
        yield from render_additions(estimates)
        yield from _render_predictive_values(estimates)
        yield from _render_dependence(estimates)
        yield from _render_assumption_shifts(estimates)
    else:
        yield "The estimates are withheld. To inspect them, add --unreliable."
    if result.selection and (rows := tabulate_term_probabilities(result.selection, job.mechanisms, decimals=2)):
        yield build_table(("Probability of dependence", "In the diseased", "In the healthy"), rows)
    if result.under_independence:
        yield format_heading("For comparison only: the estimates if the tests were independent")
        yield from render_estimates(result.under_independence)
    for name, refit in (result.alternative_priors or {}).items():
        if refit.estimates:
            yield format_heading(f"Under the alternative priors {name}")
            yield from render_estimates(refit.estimates)
        else:
            yield format_heading(f"Under the alternative priors {name}, there is no usable result")
    if mechanisms := job.format_mechanisms():
        yield f"Mechanisms: {mechanisms}"
    yield replace_dashes(_format_diagnostics(result))


def _format_diagnostics(result: FitResult) -> str:
    fit, diagnostics, design = result.fit, result.diagnostics, result.identifiability
    model = "averaged; without the averaged terms," if is_averaged(result) else f"{result.model.type};"
    return (
        f"Model: {model} "
        f"{format_count(design.parameters, 'parameter')}, rank {design.rank}, "
        f"{design.degrees_of_freedom:,} degrees of freedom\n"
        f"Fit: p {format_p_value(fit.p_value)}, DIC {format_number(fit.dic)}, "
        f"elpd (LOO) {format_number(fit.elpd_loo)}\n"
        f"Sampling: {format_count(diagnostics.chains, 'chain')} of {diagnostics.draws:,} draws, "
        f"R-hat up to {format_number(diagnostics.max_rhat, 3)}, "
        f"bulk ESS from {format_number(diagnostics.min_ess_bulk, 0)}, "
        f"{format_count(diagnostics.divergences, 'divergence')}; {format_provenance(result.provenance)}"
    )


def _render_predictive_values(estimates: Estimates) -> Renderables:
    populations = estimates.prevalence if len(estimates.prevalence) <= _MAX_PREDICTIVE_VALUE_POPULATIONS else ()
    rows = []
    for name, test in zip(label_tests(estimates).values(), estimates.tests.values(), strict=True):
        values = [(population, test.ppv[population], test.npv[population]) for population in populations]
        values += [(f"prevalence {each.prevalence:g}", each.ppv, each.npv) for each in test.at_prevalence]
        rows += [(name, label, format_proportion_cell(ppv), format_proportion_cell(npv)) for label, ppv, npv in values]
    if rows:
        yield build_table(("Test", "In", "PPV", "NPV"), rows, 2)


def _render_dependence(estimates: Estimates) -> Renderables:
    rows = [
        (", ".join(term.tests), term.class_name, label, join_parts(*format_quantity_parts(summary, 3)))
        for term in estimates.dependence
        for label, summary in iterate_term_parameters(term)
    ]
    if rows:
        yield build_table(("Dependent tests", "Class", "Parameter", "Estimate"), rows, 3)


def _render_assumption_shifts(estimates: Estimates) -> Renderables:
    tests = list(estimates.tests)
    if rows := [(each.violation, *format_shifts(each, tests, decimals=3)) for each in estimates.assumption_shifts]:
        accuracies = (f"{measure}\n{test}" for measure in ("Sensitivity", "Specificity") for test in tests)
        yield format_heading("Shift in the estimates if an assumption fails")
        yield build_table(("Violation", *accuracies, "Prevalence\n(largest)"), rows)
