"""The report of a fit."""

from goldless.presentation.estimates import is_averaged
from goldless.web.report.assumptions import build_assumptions_section
from goldless.web.report.blocks import ChecklistItem, Report, Section
from goldless.web.report.data import build_data_section
from goldless.web.report.decisions import build_decisions_section
from goldless.web.report.descriptions import MODEL_NAMES, describe_design
from goldless.web.report.diagnostics import build_convergence_section, build_fit_section
from goldless.web.report.effects import build_effects_section
from goldless.web.report.estimates import build_estimates_section
from goldless.web.report.fit_context import FitContext
from goldless.web.report.freedom import build_freedom_section
from goldless.web.report.graded import build_graded_section
from goldless.web.report.heterogeneity import build_heterogeneity_section
from goldless.web.report.methods import build_methods_section, describe_fit
from goldless.web.report.model import build_model_section
from goldless.web.report.refits import build_prior_refit_blocks


def make_checklist(*, has_alternative_priors: bool = False) -> list[ChecklistItem]:
    """Return the items of STARD-BLCM (Kostoulas et al. 2017) that the report of a fit covers."""
    prior_task = "" if has_alternative_priors else "For estimates under other priors, add a set of alternative priors."
    return [
        ChecklistItem("14a", "The latent class model", "model", "Define the latent condition."),
        ChecklistItem("14b", "Priors, and sensitivity to them", "model", "Give the source of each informative prior."),
        ChecklistItem("15", "Indeterminate results", "data", "Add any that were recoded before the data were sent."),
        ChecklistItem("16", "Missing results", "data", "Say why they are missing."),
        ChecklistItem("19", "Flow of subjects", "data", "Add those who were excluded before the data were sent."),
        ChecklistItem("23", "Cross-classified results", "data"),
        ChecklistItem("24", "Accuracy and its precision", "estimates", prior_task),
        *([ChecklistItem("24", "Estimates under other priors", "robustness")] if has_alternative_priors else ()),
    ]


def build_fit_sections(context: FitContext) -> list[Section]:
    # The reported cut-offs of graded tests are estimates, which the section on the data must not use.
    agreement = None if context.dataset.graded_tests else context.reference_result.agreement
    return [
        build_estimates_section(context),
        build_graded_section(context),
        build_effects_section(context),
        build_heterogeneity_section(context),
        build_freedom_section(context),
        build_assumptions_section(context),
        build_decisions_section(context),
        build_data_section(context.job, agreement, context.result.level, context.result.fit),
        build_model_section(context),
        build_fit_section(context),
        build_convergence_section(context),
    ]


def build_fit_report(context: FitContext) -> Report:
    job, result = context.job, context.result
    model_name = MODEL_NAMES["averaged" if is_averaged(result) else result.model.type]
    methods = build_methods_section(job, result.verdict, describe_fit(job, result), result.provenance)
    refits = result.alternative_priors or {}
    robustness = build_prior_refit_blocks(job, result.priors, refits, "The model refitted under other priors")
    return Report(
        "Diagnostic accuracy without a gold standard",
        f"{describe_design(job.dataset)}. Bayesian latent class model: {model_name.lower()}.",
        result.verdict,
        [*build_fit_sections(context), Section("robustness", "Sensitivity to the priors", list(robustness)), methods],
        checklist=make_checklist(has_alternative_priors=bool(refits)),
    )
