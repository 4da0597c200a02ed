"""The methods paragraph. Every sentence is generated from the job and the result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from goldless.formatting import MAX_LISTED, format_count, format_list, format_number, format_p_clause, format_percent
from goldless.presentation.estimates import is_averaged
from goldless.presentation.ledger import describe_edits, describe_record_counts
from goldless.presentation.stored_job import StoredJob
from goldless.results.classical import ClassicalProvenance
from goldless.results.common import Provenance, Verdict
from goldless.results.fit import FitResult
from goldless.results.resolved import ResolvedModel, ResolvedPriors
from goldless.results.selection import Selection
from goldless.web.report.blocks import Paragraph, Section
from goldless.web.report.data import count_incomplete_subjects, get_dropped_count
from goldless.web.report.descriptions import (
    capitalize_first,
    describe_design,
    describe_herd_prior,
    describe_model,
    describe_pooling,
    describe_prior,
    describe_term,
    describe_term_prior,
    format_full_list,
)
from goldless.web.report.effect_descriptions import (
    describe_constancy,
    describe_effects,
    describe_reported_accuracies,
    describe_reported_prevalences,
)
from goldless.web.report.findings import format_finding_clause
from goldless.web.report.refits import describe_prior_refits
from goldless.web.report.scale_descriptions import describe_reported_cutoffs, describe_scales, list_graded_tests
from goldless.web.report.selection import describe_selection

_SAMPLER_NAMES = {"cmdstan": "the No-U-Turn sampler in Stan", "numpy": "Markov chain Monte Carlo in NumPy"}
_SOFTWARE_NAMES = {
    "cmdstan": "CmdStan",
    "cmdstanpy": "CmdStanPy",
    "numba": "Numba",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "python": "Python",
}
_MAX_NAMED_PRIORS = 12


def build_methods_section(
    job: StoredJob, verdict: Verdict, sentences: Iterable[str], provenance: Provenance | ClassicalProvenance
) -> Section:
    """The paragraph includes the warnings, so that they are copied with it."""
    text = [
        *([describe_record_counts(job.ledger), *describe_edits(job)] if job.ledger else ()),
        *_describe_dropped_subjects(job),
        *sentences,
        _describe_software(provenance.versions, provenance.seed),
        *_describe_findings(verdict, job.acknowledged),
    ]
    return Section("methods", "Methods, ready to paste", [Paragraph(" ".join(text), copyable=True)])


def _describe_dropped_subjects(job: StoredJob) -> Iterator[str]:
    if dropped_count := get_dropped_count(job):
        yield f"The analysis excludes {format_count(dropped_count, 'subject')} for whom a covariate was missing."


def _describe_software(versions: Mapping[str, str], seed: int) -> str:
    dependencies = [
        f"{_SOFTWARE_NAMES.get(name, name)} {each}" for name, each in versions.items() if name != "goldless"
    ]
    return f"The analysis used goldless {versions['goldless']} ({', '.join(dependencies)}) with the random seed {seed}."


def _describe_findings(verdict: Verdict, acknowledged: frozenset[str]) -> Iterator[str]:
    openings = {
        ("warning", False): "The software warned",
        ("warning", True): "The software warned, and the analyst acknowledged and chose to proceed",
        ("error", False): "The software's checks failed",
    }
    for key, opening in openings.items():
        codes = dict.fromkeys(
            finding.code
            for finding in verdict.findings
            if (finding.severity, finding.severity == "warning" and finding.code in acknowledged) == key
        )
        if codes:
            yield f"{opening}: {'; '.join(map(format_finding_clause, codes))}."


def _group_by_prior(priors: ResolvedPriors, *, fixed: bool) -> dict[str, list[tuple[str, str]]]:
    """Map each prior's description to the kind and the name of each fixed, or each free, parameter that has it."""
    has_shared_prior = priors.pooling or priors.herd_prevalence
    is_only_prevalence = len(priors.prevalence) == 1 and not has_shared_prior
    templates = (
        (priors.sensitivity, "sensitivity", "the sensitivity of {}"),
        (priors.specificity, "specificity", "the specificity of {}"),
        (priors.auc or {}, "AUC", "the AUC of {}"),
        (
            priors.prevalence,
            "prevalence that had a prior of its own" if has_shared_prior else "prevalence",
            "the prevalence" if is_only_prevalence else "the prevalence in {}",
        ),
    )
    groups = defaultdict(list)
    for block, kind, template in templates:
        for name, prior in block.items():
            if (prior.fixed is not None) == fixed:
                groups[describe_prior(prior)].append((kind, template.format(name)))
    return groups


def _describe_probability_priors(priors: ResolvedPriors) -> Iterator[str]:
    """Name each parameter whose prior is not the most frequent one, and give that one for the rest."""
    fixed, free = _group_by_prior(priors, fixed=True), _group_by_prior(priors, fixed=False)
    default = max(free, key=lambda prior: len(free[prior]), default=None)
    named = {prior: names for prior, names in free.items() if prior != default or len(names) == 1}
    if sum(map(len, [*fixed.values(), *named.values()])) > _MAX_NAMED_PRIORS:
        yield "The priors on prevalence and accuracy are given in the table of priors."
        return
    for prior, entries in fixed.items():
        names = [name for _, name in entries]
        yield f"{capitalize_first(format_full_list(names))} {'was' if len(names) == 1 else 'were'} {prior}."
    clauses = [f"{prior} for {format_full_list([name for _, name in entries])}" for prior, entries in named.items()]
    if default and default not in named:
        kinds = dict(free[default])
        has_exceptions = any(kind in kinds for entries in (*fixed.values(), *named.values()) for kind, _ in entries)
        clauses.append(f"{default} for every {'other ' if has_exceptions else ''}{format_full_list(kinds)}")
    if clauses:
        yield f"Priors were {'; '.join(clauses)}."


def describe_priors(priors: ResolvedPriors, model: ResolvedModel | None = None) -> Iterator[str]:
    yield from _describe_probability_priors(priors)
    yield from describe_herd_prior(priors)
    yield from describe_pooling(priors)
    terms = model.dependence if model else ()
    if len(terms) > 1 and len(descriptions := set(map(describe_term_prior, terms))) == 1:
        kind = "random effect" if terms[0].loadings else "covariance"
        yield f"The prior for each {kind} was {descriptions.pop()}."
    else:
        yield from (f"The prior for the {describe_term(term)} was {describe_term_prior(term)}." for term in terms)


def _describe_averaging(job: StoredJob, selection: Selection) -> Iterator[str]:
    pair, other = ("two binary tests", "any other") if job.dataset.graded_tests else ("two tests", "a larger")
    yield (
        "Conditional dependence was allowed for by Bayesian model averaging, so the intervals include the uncertainty "
        "about its structure. In each class the tests were partitioned into independent groups, under a product "
        f"partition prior that was truncated so that the classes keep their meaning. A group of {pair} had a "
        f"covariance (Dendukuri and Joseph 2001), and {other} group a probit random effect with signed loadings "
        "(Qu et al. 1996)."
    )
    if mechanisms := job.format_mechanisms():
        yield f"The prior used the tests' mechanisms, with tests of one mechanism always in one group: {mechanisms}."
    probable_terms = [
        f"{format_full_list(term.tests)} in the {term.class_name} ({format_percent(term.probability, 0)})"
        for term in selection.terms or ()
        if term.probability > 0.5
    ]
    if len(probable_terms) > MAX_LISTED:
        yield f"The posterior probability exceeded 50% for {len(probable_terms):,} pairwise dependence terms."
    elif probable_terms:
        yield f"The posterior probability of dependence exceeded 50% for {'; '.join(probable_terms)}."
    else:
        yield "No pair of tests had a posterior probability of dependence above 50%."


def _describe_sampling(job: StoredJob, result: FitResult) -> str:
    diagnostics, backend = result.diagnostics, result.provenance.backend
    sampler = _SAMPLER_NAMES.get(backend, f"the {backend} backend")
    if is_averaged(result) and backend == "numpy":
        sampler = "reversible-jump Markov chain Monte Carlo (Green 1995) with Hamiltonian updates, in the NumPy backend"
    thinning = f", thinned by {diagnostics.thin}," if diagnostics.thin > 1 else ""
    warmup = "warm-up" if job.warmup is None else format_count(job.warmup, "warm-up iteration")
    divergences = format_count(diagnostics.divergences, "divergence") if diagnostics.divergences else "no divergences"
    return (
        f"The posterior was sampled by {sampler}, in "
        f"{format_count(diagnostics.chains, 'chain')} of {diagnostics.draws:,} draws{thinning} after {warmup}. "
        f"The largest rank-normalised split R-hat was {format_number(diagnostics.max_rhat, 3)} and the smallest "
        f"effective sample sizes were {format_number(diagnostics.min_ess_bulk, 0)} (bulk) and "
        f"{format_number(diagnostics.min_ess_tail, 0)} (tail), with {divergences}."
    )


def describe_fit(job: StoredJob, result: FitResult, comparison: str = "") -> Iterator[str]:
    """`comparison` is a sentence on the other models, if this one is the best of several."""
    dataset = job.dataset
    constancy = describe_constancy(dataset, result.effects)
    yield (
        f"The results of {describe_design(dataset)} were analysed with a Bayesian latent class model of two classes, "
        f"which needs no reference standard{constancy}."
    )
    if comparison:
        yield comparison
    yield from describe_scales(dataset)
    if result.selection and is_averaged(result):
        yield from _describe_averaging(job, result.selection)
        yield from describe_priors(result.priors)
    else:
        if result.selection:
            yield describe_selection(result.selection, result.model)
        yield describe_model(result.model)
        yield from describe_priors(result.priors, result.model)
    yield from describe_effects(result.effects, list_graded_tests(dataset))
    scope = " at baseline" if any(effect.test for effect in result.effects or ()) else ""
    scope += ", taken as 2 AUC \N{MINUS SIGN} 1 for a test with more than two levels," if dataset.graded_tests else ""
    yield f"To identify the diseased class, the sum of the tests' Youden indices{scope} was constrained to be positive."
    if incomplete_count := count_incomplete_subjects(dataset):
        subjects = format_count(incomplete_count, "subject")
        yield f"Missing results ({subjects}) were treated as missing at random and summed out."
    if reflex_tests := result.identifiability.reflex_tests:
        yield f"The checks allowed for {format_list(reflex_tests)} having been run only after certain other results."
    if result.identifiability.parameters:
        yield _describe_sampling(job, result)
    yield f"Fit was assessed by a posterior predictive check of G² ({format_p_clause(result.fit.p_value)})."
    yield f"Estimates are posterior medians with equal-tailed {100 * result.level:g}% credible intervals."
    yield from describe_reported_prevalences(result.effects)
    yield from describe_reported_accuracies(result.effects)
    if estimates := result.estimates or result.unreliable_estimates:
        yield from describe_reported_cutoffs(job, estimates)
    yield from describe_prior_refits(result.alternative_priors or {})
