"""Plots of the bias that a composite reference standard causes."""

from collections.abc import Iterator, Sequence

import numpy as np

from goldless import limits
from goldless.arrays import Floats
from goldless.data.patterns import MISSING
from goldless.draws.quantiles import compute_quantiles, thin_draws
from goldless.formatting import format_list
from goldless.models.likelihood import PatternModel
from goldless.web.plots.canvas import Canvas
from goldless.web.plots.curves import plot_reference_bias
from goldless.web.report.blocks import Paragraph, Plot
from goldless.web.report.choices import ChoiceError, find_choice_index
from goldless.web.report.fit_context import FitContext

BIAS_PLOT_NAME = "reference-bias"
BIAS_PLOT_TITLE = "Bias against the number of tests in a composite reference"

_MAX_DRAWS = 500


def choose_composite(context: FitContext) -> tuple[list[int], int]:
    """Return the components (the reference, then the others by decreasing specificity) and the evaluated test."""
    specificity = np.array([test.specificity.median for test in context.estimates.tests.values()])
    others = [j for j in np.argsort(-specificity, kind="stable").tolist() if j != context.reference_index]
    if context.choices.test is None:
        evaluated = max(others, key=lambda j: context.youden_indices[j])
    else:
        evaluated = find_choice_index("test", context.choices.test, context.dataset.tests)
    return [j for j in (context.reference_index, *others) if j != evaluated][: limits.MAX_COMPONENTS], evaluated


def compute_apparent_values(context: FitContext, theta: Floats, components: Sequence[int], evaluated: int) -> Floats:
    """Return the median apparent sensitivity, specificity and prevalence against each prefix of `components`.

    The shape is (3, components). The composite is positive if any component is, so each value follows from the
    probabilities that the first 0, 1, ... components are all negative, alone and with a positive evaluated test.
    """
    dataset, model = context.dataset, context.study.model
    patterns = np.full((2, len(components) + 1, len(dataset.tests)), MISSING, dtype=np.int8)
    for index, test in enumerate(components):
        patterns[:, index + 1 :, test] = 0
    patterns[1, :, evaluated] = 1
    diseased, healthy = PatternModel(model, np.concatenate(patterns)).compute_class_probabilities(theta)
    prevalence = dataset.population_sizes / dataset.subject_count @ model.get_prevalence(theta)
    negative, discordant = np.split(prevalence * diseased + (1 - prevalence) * healthy, 2)
    test_positive, negative, discordant = discordant[0], negative[1:], discordant[1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        apparent = (test_positive - discordant) / (1 - negative), 1 - discordant / negative, 1 - negative
        return compute_quantiles(np.array(apparent), 0.5)


def select_representative_theta(context: FitContext) -> Floats | None:
    """Return the posterior medians as one column or, if a parameter has no summary, a subsample of the draws."""
    if len(context.summaries) == len(context.study.layout):
        return np.array([[summary.median] for summary in context.summaries.values()])
    return None if context.theta is None else thin_draws(context.theta, _MAX_DRAWS)


def build_composite_bias_plots(context: FitContext) -> Iterator[Plot | Paragraph]:
    """Plot the bias of composites of the study's own tests, under the fitted model."""
    tests = context.dataset.tests
    if len(tests) < 3:
        if context.choices.test is not None:
            raise ChoiceError("test", f"`test` requires at least 3 tests, and the job has {len(tests)}: omit it.")
        return
    if not context.study.model.is_plain:
        reason = "needs binary tests and a model without effects"
        if context.choices.test is not None:
            raise ChoiceError("test", f"`test` chooses a plot that {reason}: omit it.")
        yield Paragraph(f"The plot of the bias of composite references is omitted, because it {reason}.")
        return
    components, evaluated = choose_composite(context)
    theta, prevalence = select_representative_theta(context), context.estimates.overall_prevalence
    if theta is None or prevalence is None:
        return

    def draw() -> Canvas:
        accuracy = context.estimates.tests[tests[evaluated]]
        true_values = accuracy.sensitivity.median, accuracy.specificity.median, prevalence.median
        apparent = compute_apparent_values(context, theta, components, evaluated)
        return plot_reference_bias(range(1, len(components) + 1), apparent, true_values)

    first, *added = (tests[j] for j in components)
    caption = (
        f"How {tests[evaluated]} and the prevalence would appear against {first} alone, then with {format_list(added)} "
        "added in turn to a composite that is positive if any of them is. The fitted model, including its dependence, "
        "is taken as true. The distance from the dashed line is a bias that a larger sample would not reduce."
    )
    yield Plot(BIAS_PLOT_NAME, BIAS_PLOT_TITLE, caption, draw)
