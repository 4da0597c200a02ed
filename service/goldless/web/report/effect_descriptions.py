"""Sentences that describe the effects of a model, and the values that are reported under them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from goldless.data.dataset import Dataset
from goldless.models.priors.hierarchical import ACCURACY_SD_SCALE, LKJ_SHAPE
from goldless.results.resolved import ResolvedEffect
from goldless.study.effects import COEFFICIENT_SCALE
from goldless.web.report.descriptions import capitalize_first, format_full_list, format_label, format_normal

type Effects = Sequence[ResolvedEffect] | None


def describe_target(effect: ResolvedEffect) -> str:
    return f"the {effect.on}" + (f" of {effect.test}" if effect.test else "")


def _describe_covariate_effect(effect: ResolvedEffect) -> str:
    """A plan's effects lack the defaults that depend on the data."""
    coding = ""
    if isinstance(effect.reference, str):
        coding = f" (categorical, with the reference level {effect.reference})"
    elif effect.reference is not None:
        coding = f" (linearly, centred at {format_label(effect.reference, 6)})"
    prior = f"a {format_normal(*effect.prior.normal)}" if effect.prior else "the default"
    return (
        f"The log odds of {describe_target(effect)} depended on {effect.covariate}{coding}, with {prior} prior on "
        "each coefficient."
    )


def _describe_population_effect(effect: ResolvedEffect, is_graded: bool) -> str:
    target = capitalize_first(describe_target(effect))
    if effect.hierarchical:
        return (
            f"{target} varied between populations as a normal distribution on the logit scale, with a half-normal "
            f"prior of scale {ACCURACY_SD_SCALE:g} on its standard deviation."
        )
    if is_graded:
        return (
            f"{target} was separate in each population, with a {format_normal(0, COEFFICIENT_SCALE)} prior on each log "
            "odds ratio against the first population in which the test was run."
        )
    return f"{target} was separate in each population, and its prior applied to each."


def describe_effects(effects: Effects, graded_tests: Sequence[str] = ()) -> Iterator[str]:
    """Yield a sentence for each effect, and for each assumption that several of them imply."""
    effects = effects or ()
    hierarchical_counts: defaultdict[str | None, int] = defaultdict(int)
    for effect in effects:
        if effect.covariate is not None:
            yield _describe_covariate_effect(effect)
        else:
            hierarchical_counts[effect.test] += bool(effect.hierarchical)
            yield _describe_population_effect(effect, effect.test in graded_tests)
    if bivariate_tests := [str(test) for test, count in hierarchical_counts.items() if count > 1]:
        yield (
            f"For {format_full_list(bivariate_tests)}, logit sensitivity and logit specificity were bivariate normal, "
            f"with an LKJ({LKJ_SHAPE:g}) prior on their correlation."
        )
    if shifted_tests := [test for test in graded_tests if any(effect.test == test for effect in effects)]:
        yield f"Each effect on {format_full_list(shifted_tests)} had the same odds ratio at every cut-off."
    if any(effect.covariate is not None for effect in effects):
        yield "Where a value depended on covariates, its prior applied at their reference values."


def describe_reported_accuracies(effects: Effects) -> Iterator[str]:
    """Yield the sentences that define each reported accuracy that varies."""
    central = {describe_target(effect): None for effect in effects or () if effect.hierarchical}
    means = {describe_target(effect): None for effect in effects or () if effect.test is not None}
    if names := [name for name in means if name not in central]:
        verb = "is a mean" if len(names) == 1 else "are means"
        yield f"As reported, {format_full_list(names)} {verb} over this study's subjects in the relevant class."
    if central:
        verb = "is the central value" if len(central) == 1 else "are the central values"
        has_covariates = any(effect.covariate and describe_target(effect) in central for effect in effects or ())
        scope = ", at the covariates' reference values" if has_covariates else ""
        yield f"As reported, {format_full_list(central)} {verb} of the distribution between populations{scope}."


def describe_reported_prevalences(effects: Effects) -> Iterator[str]:
    if any(effect.on == "prevalence" for effect in effects or ()):
        yield "Each reported prevalence is a mean over the population's subjects."


def describe_constancy(dataset: Dataset, effects: Effects) -> str:
    """Return a clause on the accuracies that the populations share, or "" if there is no such assumption."""
    if len(dataset.populations) == 1:
        return ""
    if any(effect.test is not None for effect in effects or ()):
        return ", with each test's accuracy the same for all subjects except as stated below"
    return ", with each test's accuracy the same in every population"
