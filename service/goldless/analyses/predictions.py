"""The probability of disease of new subjects, from a stored fit and its draws."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from goldless.analyses.coarse_bins import iterate_coarse_bins
from goldless.analyses.draw_table import restore_sampled_study, select_chains
from goldless.analyses.outcome import DrawTable
from goldless.analyses.stored_data import restore_dataset
from goldless.arrays import Bools, Floats, Ints, iterate_chunks
from goldless.data.patterns import MISSING
from goldless.data.subjects import Subjects
from goldless.draws.quantiles import thin_draws
from goldless.models.likelihood import compute_joint_probabilities
from goldless.randomness import make_rng
from goldless.results.compare import CompareResult
from goldless.results.fit import FitResult
from goldless.results.predictions import Prediction, Predictions
from goldless.results.serialization import load_result
from goldless.results.summary import Summary
from goldless.schemas.errors import format_quoted_list, format_value, make_validation_error
from goldless.schemas.requests.predictions import NewRows, load_new_rows
from goldless.study import PopulationEffect, Study
from goldless.summaries.new_population import draw_accuracy_shifts, draw_prevalence
from goldless.summaries.reported import ACCURACY_CLASS, find_estimated_populations
from goldless.summaries.statistics import summarize

_MAX_DRAWS = 2000
# The limit on parameters times draws.
_MAX_VALUES = 10_000_000
_MIN_PROBABILITY = 1e-80
_NEW = -1


class UnusableResultError(Exception):
    """The job has no result from which to predict. The message says why."""


def predict(document: Mapping[str, Any], result: Mapping[str, Any], draws: DrawTable | None, body: Any) -> Predictions:
    """Predict for the rows in `body`, given a stored job. Raises marshmallow's ValidationError for invalid rows.

    A row's prediction does not depend on the other rows.
    """
    fit = select_usable_fit(document.get("analysis", "fit"), result)
    if draws is None:
        raise UnusableResultError("The job's draws are no longer stored. Run it again.")
    study = restore_sampled_study(restore_dataset(document), fit)
    rows = load_new_rows(body, study.dataset, tuple(study.subjects.covariates))
    population = _index_populations(study, rows)
    chains = select_chains(study, draws)
    theta = thin_draws(chains.reshape(len(chains), -1), min(_MAX_DRAWS, _MAX_VALUES / len(chains)))

    is_new = population == _NEW
    subjects = Subjects(np.maximum(population, 0), rows.covariates)
    # One subject's results say little about a population's parameters, unless it is new or may be free of disease.
    is_informative = is_new | study.priors.may_be_free[population]
    summaries: list[Summary | None] = [None] * len(population)
    for is_selected in ~is_new, is_new:
        if is_selected is is_new and is_new.any():
            theta = _replace_first_population(study, theta, make_rng(fit.provenance.seed, "new population"))
        selected = np.flatnonzero(is_selected)
        for chunk in iterate_chunks(len(selected), theta.shape[1] // 4):
            index = selected[chunk]
            joint = compute_joint_probabilities(study.model, subjects.take(index), rows.results[index], theta)
            probabilities = _compute_disease_probabilities(*joint, is_informative[index])
            for row, summary in zip(index.tolist(), summarize(probabilities, fit.level), strict=True):
                summaries[row] = summary
    notes = _collect_notes(study, fit, rows, is_new)
    return Predictions(fit.level, tuple(map(Prediction, summaries, notes, strict=True)))


def select_usable_fit(analysis: str, result: Mapping[str, Any]) -> FitResult:
    """Return a fit's result, or that of a comparison's best model."""
    if analysis not in ("fit", "compare"):
        raise UnusableResultError(f'Predictions need a job whose `analysis` is "fit" or "compare", not "{analysis}".')
    if not result["verdict"]["usable"]:
        raise UnusableResultError("The job's verdict is not usable, so it gives no predictions. See its findings.")
    if analysis == "fit":
        return load_result(FitResult, result)
    comparison = load_result(CompareResult, result)
    return comparison.models[str(comparison.best)]


def _index_populations(study: Study, rows: NewRows) -> Ints:
    """Return each row's population, or _NEW. Raises a ValidationError for one about which the model says nothing."""
    known = study.dataset.populations
    index_by_name: dict[str | None, int] = {name: index for index, name in enumerate(known)}
    if len(known) == 1:
        index_by_name[None] = 0
    elif None in rows.populations:
        message = f"Give the population, which sets the prevalence: {format_quoted_list(known, 'or')}."
        raise make_validation_error(message, "data", rows.populations.index(None), "population")
    population = np.array([index_by_name.get(name, _NEW) for name in rows.populations], dtype=np.int64)
    if (is_new := population == _NEW).any() and not study.priors.pooled.any():
        row = int(is_new.argmax())
        message = (
            f"The study has no population {format_value(rows.populations[row])}, and its prevalences are not pooled, "
            f"so it says nothing about a new one. Use {format_quoted_list(known, 'or')}."
        )
        raise make_validation_error(message, "data", row, "population")
    for effect in study.effects:
        if isinstance(effect, PopulationEffect) and not effect.hierarchical:
            test = study.dataset.tests.index(effect.test)
            is_unknown = is_new | ~find_estimated_populations(study, effect.on, test)[population]
            if (is_refused := is_unknown & (rows.results[:, test] != MISSING)).any():
                row = int(is_refused.argmax())
                message = (
                    f"The {effect.on} of this test is separate in each population, and the study has no results of it "
                    f"in {format_value(rows.populations[row])}. Leave the result out, or fit a hierarchical effect."
                )
                raise make_validation_error(message, "data", row, "results", effect.test)
    return population


def _replace_first_population(study: Study, theta: Floats, rng: np.random.Generator) -> Floats:
    """Return the draws with those of a new population in place of the first population's."""
    layout, theta = study.layout, theta.copy()
    theta[layout["prevalence"].start] = draw_prevalence(study, theta, rng)
    for test in range(len(study.dataset.tests)):
        for accuracy, shift in draw_accuracy_shifts(study, theta, test, rng).items():
            predictor = study.model.accuracy_predictors[ACCURACY_CLASS[accuracy]][test]
            if test in study.model.graded:
                theta[predictor.shift_rows[0]] = shift
            else:
                central = study.model.family.get_accuracy(theta, layout, accuracy)[test]
                theta[predictor.population_rows[0]] = expit(logit(central) + shift)
    return theta


def _compute_disease_probabilities(diseased: Floats, healthy: Floats, is_informative: Bools) -> Floats:
    """Return (rows, draws). The draws of an informative row are weighted by the likelihood of its results."""
    # Overlapping covariances are feasible for the study's subjects, but need not be for new covariates.
    diseased = np.maximum(diseased, 0)
    likelihood = diseased + np.maximum(healthy, 0)
    is_possible = likelihood > _MIN_PROBABILITY
    probability = np.divide(diseased, likelihood, out=np.full_like(diseased, np.nan), where=is_possible)
    levels = (np.arange(diseased.shape[1]) + 0.5) / diseased.shape[1]
    for row in np.flatnonzero(is_informative):
        order = np.argsort(probability[row])
        cumulative = np.cumsum(likelihood[row, order])
        probability[row] = probability[row, order[np.searchsorted(cumulative, levels * cumulative[-1])]]
    probability[np.isnan(probability).any(axis=1)] = np.nan
    return probability


def _collect_notes(study: Study, fit: FitResult, rows: NewRows, is_new: Bools) -> Iterator[tuple[str, ...] | None]:
    masks = {"The population is not in the study, so it is taken to be like the study's pooled populations.": is_new}
    for name, observed in study.subjects.covariates.items():
        if name not in study.dataset.covariate_levels:
            lowest, highest = observed.min(), observed.max()
            note = f"{format_value(name)} is outside the study's range, {lowest:g} to {highest:g}."
            masks[note] = (rows.covariates[name] < lowest) | (rows.covariates[name] > highest)
    for test, level, label in iterate_coarse_bins(study, fit.estimates) if fit.estimates else ():
        note = (
            f"The result of {format_value(study.dataset.tests[test])} counts only as {label}, a bin that holds both "
            "classes, so this is the mean over that bin. Fit again with `cutoffs` inside it."
        )
        masks[note] = rows.results[:, test] == level
    for flags in zip(*(mask.tolist() for mask in masks.values()), strict=True):
        yield tuple(note for note, flag in zip(masks, flags, strict=True) if flag) or None
