"""Describes designs, response patterns, rules, priors and dependence terms in text."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from goldless.arrays import Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.formatting import format_count, format_list
from goldless.models.model import ESTIMANDS
from goldless.models.priors.pooled import POOLED_MEAN_SCALE, POOLED_SD_SCALE
from goldless.results.resolved import ResolvedModel, ResolvedPrior, ResolvedPriors, ResolvedTerm
from goldless.results.summary import Label

RESULT_SYMBOLS = {1: "+", 0: "\N{MINUS SIGN}", MISSING: "\N{MIDDLE DOT}"}
POOLED_PRIOR_DESCRIPTION = (
    f"logit-normal, with a Normal(0, SD {POOLED_MEAN_SCALE:g}) prior on its mean and a half-normal prior of scale "
    f"{POOLED_SD_SCALE:g} on its standard deviation"
)
MODEL_NAMES = {
    "averaged": "Averaged over dependence structures",
    "independence": "Conditional independence",
    "fixed_effect": "Fixed-effect dependence",
    "random_effect": "Random-effect dependence",
}
_RESULT_NAMES = {1: "positive", 0: "negative", MISSING: "missing"}


def format_full_list(items: Collection[str]) -> str:
    """A methods paragraph must omit no name."""
    return format_list(items, limit=None)


def format_given_percent(proportion: float) -> str:
    """Format a proportion that the user gave, without rounding it."""
    return f"{100 * proportion:g}%"


def format_label(value: Label, digits: int = 12) -> str:
    """Format a level, or a number with at most `digits` significant digits after any that its integer part needs."""
    return value if isinstance(value, str) else f"{value:z.{digits if abs(value) < 10**digits else 15}g}"


def format_normal(mean: float, sd: float) -> str:
    return f"Normal({mean:.4g}, SD {sd:.4g})"


def capitalize_first(text: str) -> str:
    """Unlike `str.capitalize`, keep the case of names in `text`."""
    return text[:1].upper() + text[1:]


def describe_design(dataset: Dataset) -> str:
    tests, subjects = format_count(len(dataset.tests), "test"), format_count(dataset.subject_count, "subject")
    return f"{tests} on {subjects} from {format_count(len(dataset.populations), 'population')}"


def format_pattern(pattern: Patterns) -> str:
    """Return one symbol for each result, in groups of five if there are more than ten."""
    symbols = "".join(RESULT_SYMBOLS[result] for result in pattern.tolist())
    group_size = 1 if len(symbols) <= 10 else 5
    return "\N{NO-BREAK SPACE}".join(
        symbols[start : start + group_size] for start in range(0, len(symbols), group_size)
    )


def describe_pattern(tests: Sequence[str], pattern: Patterns) -> str:
    clauses = []
    for code, name in _RESULT_NAMES.items():
        if matching := [test for test, result in zip(tests, pattern, strict=True) if result == code]:
            clauses.append(f"{'All tests' if len(matching) == len(tests) > 1 else format_list(matching)} {name}")
    return "; ".join(clauses)


def describe_rule(threshold: int, test_count: int) -> str:
    if threshold == test_count:
        return "Both" if test_count == 2 else f"All {test_count}"
    if threshold == 1:
        return "Either" if test_count == 2 else f"Any of {test_count}"
    return f"At least {threshold} of {test_count}"


def _format_beta(shapes: Sequence[float]) -> str:
    return "Beta({:.6g}, {:.6g})".format(*shapes)


def index_priors(priors: ResolvedPriors) -> dict[str, ResolvedPrior]:
    """Return the priors by parameter name. Prevalences that have `describe_shared_prior` are absent."""
    blocks: dict[str, Mapping[str, ResolvedPrior]] = {
        block: getattr(priors, block) or {} for block in (*ESTIMANDS, "auc")
    }
    indexed = {f"{block}[{label}]": prior for block, by_label in blocks.items() for label, prior in by_label.items()}
    return indexed | ({"herd_prevalence": priors.herd_prevalence} if priors.herd_prevalence else {})


def describe_prior(prior: ResolvedPrior) -> str:
    if prior.fixed is not None:
        return f"fixed at {format_given_percent(prior.fixed)}"
    text = "pooled"
    if prior.logit_normal:
        text = f"{format_normal(*prior.logit_normal)} on the logit scale"
    elif prior.beta:
        limits = "\N{EN DASH}".join(map(format_given_percent, prior.range or ()))
        text = _format_beta(prior.beta) + (f" truncated to {limits}" if limits else "")
    if prior.zero_probability is None:
        return text
    return f"0 with probability {format_given_percent(prior.zero_probability)} and otherwise {text}"


def describe_shared_prior(priors: ResolvedPriors) -> str:
    """Describe the prior of each prevalence that is absent from `priors.prevalence`."""
    text = describe_prior(priors.default or ResolvedPrior())
    return f"{text} if infected, and otherwise 0" if priors.herd_prevalence else text


def describe_herd_prior(priors: ResolvedPriors) -> Iterator[str]:
    if priors.herd_prevalence:
        scope = " with no prior of its own" if priors.prevalence else ""
        share = describe_prior(priors.herd_prevalence)
        share = f"was {share}" if priors.herd_prevalence.fixed is not None else f"had the prior {share}"
        yield (
            f"Each population{scope} was either free of disease or infected, with a common probability of infection "
            f"that {share}."
        )
        if (infected := describe_prior(priors.default or ResolvedPrior())) != "pooled":
            yield f"The prior for the prevalence in such a population, if infected, was {infected}."


def describe_pooling(priors: ResolvedPriors) -> Iterator[str]:
    if priors.pooling:
        subject = "Prevalences with no prior of their own" if priors.prevalence else "Prevalences"
        may_be_free = priors.herd_prevalence or any(each.zero_probability for each in priors.prevalence.values())
        yield f"{subject} were pooled{', where not 0,' if may_be_free else ''} as {POOLED_PRIOR_DESCRIPTION}."


def describe_term(term: ResolvedTerm) -> str:
    """Return a noun phrase without an article."""
    kind = "normal random effect shared by" if term.loadings else "covariance between"
    return f"{kind} {format_full_list(term.tests)} in the {term.class_name}"


def describe_term_prior(term: ResolvedTerm) -> str:
    if term.loadings == "signed":
        return (
            f"normal with mean 0 and SD {term.loading_sd:g} on each test's signed loading, with the first loading that "
            "is estimated constrained to be positive"
        )
    if term.loadings:
        loadings = "each test's loading" if term.loadings == "per_test" else "the shared loading"
        return f"half-normal of scale {term.loading_sd:g} on {loadings}"
    shape = "uniform" if term.beta == (1, 1) else f"a rescaled {_format_beta(term.beta or ())}"
    return f"{shape} {'from 0 to its upper bound' if term.positive else 'between its bounds'}"


def describe_model(model: ResolvedModel) -> str:
    """Return a sentence."""
    if not model.dependence:
        return "The tests were assumed to be independent given the true status."
    terms = format_full_list([f"a {describe_term(term)}" for term in model.dependence])
    return f"Conditional dependence was modelled by {terms}; tests were otherwise independent given the true status."
