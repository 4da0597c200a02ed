"""Reports covariates that carry little information about their effects, and subjects that lack a covariate."""

from collections.abc import Iterator

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.fields import make_effect_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import format_target
from goldless.checks.parameter_roles import Target, list_targets
from goldless.data.patterns import MISSING
from goldless.formatting import format_count, format_list, isolate_direction
from goldless.results.common import Finding
from goldless.study import Study

_MIN_LEVEL_SIZE = 10
# A variance inflation factor of 20.
_MAX_EXPLAINED_FRACTION = 0.95
_EIGENVALUE_TOLERANCE = 1e-10
_CHUNK_ROWS = 4096


def _count_informative_subjects(study: Study, target: Target) -> Ints:
    """Return each cell's subjects that have a result of the target's test, or any result for the prevalence."""
    has_result = study.dataset.cell_results != MISSING
    is_informative = has_result.any(axis=1) if target.test is None else has_result[:, target.test]
    return np.where(is_informative, study.dataset.counts, 0)


def _find_sparse_covariates(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    descriptions: dict[str, None] = {}
    rows: list[int] = []
    for target in list_targets(study):
        coefficients, counts = target.predictor.coefficients, _count_informative_subjects(study, target)
        for name in dict.fromkeys(each.covariate for each in coefficients):
            values, index = np.unique(study.subjects.covariates[name], return_inverse=True)
            sizes = np.bincount(index, counts).astype(np.int64)
            if name in study.dataset.covariate_levels:
                sparse = {f"{name} is {values[i]}": sizes[i] for i in np.flatnonzero(sizes < _MIN_LEVEL_SIZE)}
            else:
                other_count = sizes.sum() - sizes.max()
                sparse = {f"{name} differs from its usual value": other_count} if other_count < _MIN_LEVEL_SIZE else {}
            for text, size in sparse.items():
                descriptions[f"{isolate_direction(text)} in {format_count(size, 'tested subject')}"] = None
            if sparse:
                rows += [
                    row
                    for each, row in zip(coefficients, target.predictor.coefficient_rows, strict=True)
                    if each.covariate == name
                ]
    if rows:
        message = (
            f"Too few subjects inform some effects, whose odds ratios therefore reflect their priors: "
            f"{format_list(descriptions)}. Merge rare levels, or remove the effect."
        )
        yield make_finding(
            "sparse_covariate", message, study.layout.get_names(rows), fields=make_effect_pointers(study, rows)
        )


def _compute_scatter(study: Study, target: Target) -> tuple[Floats, Floats]:
    """Return the cross products of the target's columns about their means, and about those of separate populations."""
    coefficients, counts = target.predictor.coefficients, _count_informative_subjects(study, target)
    is_separate = np.zeros(len(study.dataset.populations), dtype=bool)
    is_separate[: len(target.local_rows)] = ~target.is_shrunk
    group = np.where(is_separate, np.arange(len(is_separate)), len(is_separate))[study.subjects.population]
    products, sums = np.zeros((len(coefficients),) * 2), np.zeros((len(is_separate) + 1, len(coefficients)))
    for start in range(0, len(counts), _CHUNK_ROWS):
        cells = slice(start, start + _CHUNK_ROWS)
        columns = np.column_stack([each.make_column(study.subjects.take(cells).covariates) for each in coefficients])
        weighted = columns * counts[cells, None]
        products += weighted.T @ columns
        np.add.at(sums, group[cells], weighted)
    sizes, total = np.maximum(np.bincount(group, counts, len(sums)), 1), sums.sum(axis=0)
    return products - np.outer(total, total) / max(int(counts.sum()), 1), products - (sums.T / sizes) @ sums


def _find_collinear_covariates(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    descriptions: list[str] = []
    rows: list[int] = []
    for target in list_targets(study):
        if not target.predictor.coefficients:
            continue
        names = np.array([each.covariate for each in target.predictor.coefficients])
        total, within = _compute_scatter(study, target)
        scale = np.sqrt(np.where(np.diag(total) > 0, np.diag(total), 1))
        total, within = total / np.outer(scale, scale), within / np.outer(scale, scale)
        for name in dict.fromkeys(names.tolist()):
            own, other = names == name, names != name
            inverse = np.linalg.pinv(within[np.ix_(other, other)], _EIGENVALUE_TOLERANCE, hermitian=True)
            unexplained = within[np.ix_(own, own)] - within[np.ix_(own, other)] @ inverse @ within[np.ix_(other, own)]
            # The eigenvalues are 1 minus the squared canonical correlations with the other covariates.
            fractions = np.linalg.eigvals(np.linalg.pinv(total[np.ix_(own, own)], hermitian=True) @ unexplained).real
            if fractions.min() < 1 - _MAX_EXPLAINED_FRACTION:
                descriptions.append(f"{name} (on {format_target(study, target.on, target.test)})")
                rows += target.predictor.coefficient_rows[own].tolist()
    if rows:
        message = (
            f"The other covariates and the populations explain over {_MAX_EXPLAINED_FRACTION:.0%} of the variation in "
            f"{format_list(descriptions)}, so each of these odds ratios alone is poorly determined. Keep one of the "
            "covariates that measure the same thing."
        )
        yield make_finding(
            "collinear_covariates", message, study.layout.get_names(rows), fields=make_effect_pointers(study, rows)
        )


def _report_dropped_subjects(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    if study.dropped_subjects:
        message = (
            f"{study.dropped_subjects:,} of {study.dropped_subjects + study.dataset.subject_count:,} subjects lack a "
            "covariate and were left out. The estimates describe the others, and are biased if a covariate is missing "
            "more often in the diseased or in the healthy. Compare them with those of a job without effects."
        )
        yield make_finding("missing_covariates", message, fields=["/missing_covariates", "/effects"])


CHECKS = Check(_find_collinear_covariates), Check(_find_sparse_covariates), Check(_report_dropped_subjects)
