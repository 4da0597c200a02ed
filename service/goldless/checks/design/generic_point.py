"""A generic point of the parameter space, and outcomes that span all that the design can observe."""

import numpy as np

from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.checks.parameter_roles import list_targets
from goldless.data.reflex import group_rows
from goldless.data.subjects import Subjects
from goldless.models.families.graded import Scores
from goldless.models.simulate import simulate_results
from goldless.study import Study

DIFFERENCE_STEP = 1e-5

# When the outcomes are too many to enumerate, this many simulated subjects span the same space.
_SIMULATED_SUBJECT_COUNT = 1000
_SIMULATED_SUBJECTS_PER_POPULATION = 3
_SIMULATED_SUBJECTS_PER_LOCAL_ACCURACY = 60
_MAX_GRADED_OUTCOMES = 2000
# With covariates, this many strata stand for the whole study, and for each population or level.
_SELECTED_STRATA = 100
_SELECTED_STRATA_PER_GROUP = 6


def draw_generic_point(study: Study, rng: np.random.Generator, equal_prevalences: bool) -> tuple[Floats, Floats]:
    """Return an interior point that respects the fixed values, and each row's finite-difference step."""
    model, layout, structure = study.model, study.layout, study.structure
    fixed, prevalence_rows = layout.fixed_values, layout.get_rows("prevalence")
    point, steps = rng.uniform(0.65, 0.9, len(layout)), np.full(len(layout), DIFFERENCE_STEP)
    # A golden-ratio sequence keeps any few consecutive prevalences well separated.
    prevalence = 0.15 + 0.7 * ((0.11 + 0.618034 * np.arange(len(prevalence_rows))) % 1)
    if equal_prevalences:
        prevalence[:] = next(value for value in (*fixed[prevalence_rows], *prevalence) if 0 < value < 1)
    point[prevalence_rows] = prevalence
    for family in model.graded.values():
        thresholds = np.linspace(-1, 2.4, family.level_count + 1)[1:-1, None] + rng.uniform(-0.2, 0.2)
        family.set_scores(
            Scores(rng.uniform(1.5, 2.2, 1), rng.uniform(1.1, 1.4, 1), thresholds), point[:, None], layout
        )
    for block_name in "healthy_mean", "healthy_sd":
        steps[layout[block_name]] *= point[layout["healthy_sd"]]
    point = np.where(np.isnan(fixed), point, fixed)
    _set_effects(study, point, steps, rng, equal_prevalences)
    dependence, dependence_steps = point[model.dependence_rows], steps[model.dependence_rows]
    for term, rows in zip(structure.terms, structure.term_rows, strict=True):
        positive = model.get_positive_probability(point[:, None], term.class_name)[:, 0]
        dependence[rows], dependence_steps[rows] = term.draw_interior_values(positive, len(structure.terms), rng)
    return np.where(np.isnan(fixed), point, fixed), steps


def _set_effects(study: Study, point: Floats, steps: Floats, rng: np.random.Generator, equal_prevalences: bool) -> None:
    for target in list_targets(study):
        predictor = target.predictor
        point[predictor.shift_rows] = rng.uniform(-0.4, 0.4, len(predictor.shift_rows))
        if target.is_hierarchical:
            # Otherwise the differences, which the hierarchy treats as known, would identify other parameters.
            point[target.local_rows] = point[target.base_rows] if len(target.base_rows) else 0
        for coefficient, row in zip(predictor.coefficients, predictor.coefficient_rows, strict=True):
            column = coefficient.make_column(study.subjects.covariates)
            unit = 1 / (np.sqrt(np.mean(column**2)) or 1) if coefficient.level is None else 1
            is_zero = equal_prevalences and target.on == "prevalence"
            point[row] = 0 if is_zero else unit * rng.uniform(0.3, 0.7) * rng.choice([-1, 1])
            steps[row] *= unit


def list_observable_rows(study: Study, point: Floats, rng: np.random.Generator) -> tuple[Subjects, Patterns]:
    """Return the subjects and pattern of every outcome that the design allows, or of a sample if they are too many."""
    dataset, design, model = study.dataset, study.design, study.model
    strata, selected = design.strata, _select_strata(study, rng)
    is_enumerated = len(selected) == len(strata.size) and not (
        model.graded and design.outcome_count > _MAX_GRADED_OUTCOMES
    )
    if is_enumerated and design.possible is not None:
        stratum, patterns = design.possible.stratum, design.possible.patterns
    else:
        local_accuracy_count = sum(len(target.local_rows) > 0 for target in list_targets(study)[1:])
        per_population = (
            _SIMULATED_SUBJECTS_PER_POPULATION + _SIMULATED_SUBJECTS_PER_LOCAL_ACCURACY * local_accuracy_count
        )
        subject_count = max(_SIMULATED_SUBJECT_COUNT, per_population * len(dataset.populations))
        sizes = np.full(len(selected), subject_count // len(selected) + 1)
        subjects = study.subjects.take(strata.cell[selected])
        index, patterns, _ = simulate_results(
            model, point, subjects, strata.given[selected], strata.run[selected], sizes, rng
        )
        stratum = selected[index]
    cells = strata.cell[stratum]
    if design.unordered.any():
        cells = np.concatenate([cells, np.arange(len(dataset.counts))])
        patterns = np.concatenate([patterns, dataset.cell_results])
    representatives, _ = group_rows(design.cell_profile[cells], patterns)
    return study.subjects.take(cells[representatives]), patterns[representatives]


def _select_strata(study: Study, rng: np.random.Generator) -> Ints:
    """Return all the strata, or with covariates a sample that has every population and level for each test."""
    strata = study.design.strata
    if not study.subjects.covariates:
        return np.arange(len(strata.size))
    order = rng.permutation(len(strata.size))
    subjects, is_run = study.subjects.take(strata.cell[order]), strata.run[order]
    is_selected = np.arange(len(order)) < _SELECTED_STRATA + _SELECTED_STRATA_PER_GROUP * len(study.model.coefficients)
    groups = [subjects.population]
    for values in subjects.covariates.values():
        # A numeric covariate may be 0 for nearly every subject.
        labels = np.sign(values - np.median(values)) if np.issubdtype(values.dtype, np.number) else values
        groups.append(np.unique(labels, return_inverse=True)[1])
    for is_eligible in is_run.T:
        for group in groups:
            is_selected[is_eligible] |= _mark_first_rows(group[is_eligible])
    return np.sort(order[is_selected])


def _mark_first_rows(group: Ints) -> Bools:
    order = np.argsort(group, kind="stable")
    position = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    is_first = np.empty(len(group), dtype=bool)
    is_first[order] = position < _SELECTED_STRATA_PER_GROUP
    return is_first
