"""Finds probable control specimens that no known word marks.

A control is positive in every test or negative in every test, and its id or its label differs from the subjects'.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.special import bdtrc

from goldless.arrays import Floats, Ints
from goldless.intake.column import Column, count_distinct
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import is_number
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_sample_values, holds_dates
from goldless.intake.detection.row_filter import get_filtered_indices, get_id_template, is_possible_control
from goldless.intake.errors import FileImportError, Option, quote, quote_list
from goldless.intake.layout import FilterRule
from goldless.intake.limits import MAX_LAYOUT_VALUES
from goldless.intake.validation.evidence import TableEvidence, average_scores, is_unanimous
from goldless.intake.vocabulary import POSITIVE, get_meaning, is_missing

_MAX_GROUPS = 30
_MAX_TEMPLATE_ROWS = 5_000
_MIN_SUBJECT_ROWS = 10
_MAX_GROUP_FRACTION, _MAX_CONTROL_FRACTION = 0.35, 0.5
"""Of the rows: for one label or form of id, and for all controls."""
_MAX_CHECKED_ROWS = 50_000
_MIN_UNANIMOUS_FRACTION, _MIN_LARGE_UNANIMOUS_FRACTION = 0.8, 0.93
_MAX_SMALL_GROUP_SIZE = 10
_MAX_UNIFORM_PROBABILITY, _MAX_MIXED_PROBABILITY = 1e-4, 5e-3
_MAX_SCATTERED_PROBABILITY, _MAX_ADJACENT_PROBABILITY = 0.02, 0.2
_MAX_LABELS = 8
_MAX_SERIAL_GAP = 20


def check_controls(evidence: TableEvidence, context: ReadContext) -> set[int]:
    """Return the indices of the columns that were asked about."""
    table = evidence.table
    filtered_indices = get_filtered_indices(table, context.given_layout)
    asked = set()
    unused_indices, roles = evidence.selection.get_unused_indices(), evidence.roles.indices
    for index in [*unused_indices, *(index for role, index in roles.items() if role == "population")]:
        if index not in filtered_indices and (labels := _find_control_labels(evidence, index)):
            asked.add(index)
            row_indices = np.flatnonzero(table.columns[index].where(labels.__contains__))
            _ask_about_rows(evidence, {"column": table.get_column_name(index), "exclude": labels}, row_indices, context)
    id_indices = [index for role, index in roles.items() if role == "id"]
    id_indices += [index for index in unused_indices if _resembles_ids(table.headings[index], table.columns[index])]
    if len(table) > _MAX_TEMPLATE_ROWS:
        del id_indices[1:]  # Each takes a pass over all the rows.
    for id_index in id_indices if not asked and filtered_indices.isdisjoint(id_indices) else ():
        row_indices = _find_irregular_ids(evidence, table.columns[id_index])
        ids = table.columns[id_index].take(row_indices).values
        templates = list(dict.fromkeys(map(get_id_template, ids)))
        rule: FilterRule = {"column": table.get_column_name(id_index)}
        # The template of a plain number would match every numeric id.
        rule |= FilterRule(exclude=ids) if "#" in templates else FilterRule(exclude_like=templates)
        if 0 < len(rule.get("exclude", templates)) <= MAX_LAYOUT_VALUES:
            _ask_about_rows(evidence, rule, row_indices, context)
            break
    return asked | filtered_indices


def _resembles_ids(heading: str, column: Column) -> bool:
    """True for codes and serial numbers, but not for a measurement, whose words (No Ct) also predict the results."""
    if (
        2 * len(column.sample.values) <= len(column.sample)
        or headings.names_measurement(heading)
        or holds_dates(column)
    ):
        return False
    values = [value.strip() for value in get_sample_values(column)]
    if not values:
        return False
    numbers = sorted(int(value) for value in values if value.isdecimal() and len(value) < 19)
    if 2 * len(numbers) <= len(values):
        return 4 * sum(any(map(str.isdecimal, value)) and not is_number(value) for value in values) > 3 * len(values)
    number_count = np.count_nonzero(column.sample.where(lambda value: value.strip().isdecimal()))
    is_distinct = sum(value.strip().isdecimal() for value in column.sample.values) >= 0.95 * number_count
    is_dense = np.median(np.diff(numbers, prepend=0)) <= _MAX_SERIAL_GAP
    return bool(is_distinct and (is_dense or len(str(numbers[0])) == len(str(numbers[-1]))))


def _get_id_forms(ids: Column) -> Column:
    """Return the template of each id or, in a long column, its prefix. Outlying numbers get a form of their own."""
    if len(ids) > _MAX_TEMPLATE_ROWS:
        return ids.get_prefixes()
    lengths = sorted(len(value) for value in ids.values if value.isdecimal())
    lengths = lengths[len(lengths) // 2 :]  # A gap below the median length would make most ids outliers.
    max_length = next((short for short, long in pairwise(lengths) if long - short > 1), math.inf)
    return ids.map_text(
        lambda value: "outlier" if value.isdecimal() and len(value) > max_length else get_id_template(value)
    )


def _find_irregular_ids(evidence: TableEvidence, ids: Column) -> Ints:
    """Return the rows whose id has an uncommon form, and whose results are unanimous."""
    forms = _get_id_forms(ids)
    groups = [np.zeros(0, dtype=np.int64)]
    if not 1 < len(forms.values) <= _MAX_GROUPS:
        return groups[0]
    population_codes = evidence.subjects.population_codes
    has_shared_form = count_distinct(population_codes[forms.codes == np.argmax(forms.frequencies)]) > 1
    for code, frequency in enumerate(forms.frequencies):
        if frequency > min(_MAX_GROUP_FRACTION * len(ids), _MAX_CHECKED_ROWS):
            continue
        row_indices = np.flatnonzero(forms.codes == code)
        row_indices = row_indices[~ids.take(row_indices).where(is_missing)]
        mean_scores = average_scores(evidence.get_scores(row_indices))
        mean_scores = mean_scores[~np.isnan(mean_scores)]
        # A prefix that covers whole populations is the code of a herd, unless the other herds share one.
        is_population = np.isin(population_codes, population_codes[row_indices]).sum() == len(row_indices)
        is_herd_code = is_population and not (has_shared_form and (mean_scores == 1).any())
        if mean_scores.size and not is_herd_code and _resemble_controls(evidence, row_indices, mean_scores):
            groups.append(row_indices)
    row_indices = np.sort(np.concatenate(groups))
    is_minority = (
        len(row_indices) <= _MAX_CONTROL_FRACTION * len(ids) and len(ids) - len(row_indices) >= _MIN_SUBJECT_ROWS
    )
    return row_indices if is_minority else groups[0]


def _resemble_controls(evidence: TableEvidence, row_indices: Ints, mean_scores: Floats) -> bool:
    """A small group needs mostly unanimous results. A large one could be a cohort, so its fraction must be higher."""
    is_small = count_distinct(evidence.subjects.ids[row_indices]) <= _MAX_SMALL_GROUP_SIZE
    return bool(
        is_unanimous(mean_scores).mean() >= (_MIN_UNANIMOUS_FRACTION if is_small else _MIN_LARGE_UNANIMOUS_FRACTION)
    )


def _find_control_labels(evidence: TableEvidence, index: int) -> list[str]:
    column, heading = evidence.table.columns[index], evidence.table.headings[index]
    if column.has_high_cardinality:
        return []
    if headings.names_exclusion(heading):
        flags = [value for value in column.values if get_meaning(value, {}) == POSITIVE]
        return flags if column.where(flags.__contains__).mean() <= _MAX_CONTROL_FRACTION else []
    has_few_labels = 1 < len(column.sample.values) <= _MAX_LABELS and index in evidence.selection.reasons
    if evidence.selection.reasons.get(index) in ("doubtful", "not_named", "numbers") or not (
        has_few_labels or any(map(is_possible_control, column.values))
    ):
        return []
    sample = evidence.sample_column(index)
    has_score = ~np.isnan(sample.mean_scores)
    if has_score.sum() < _MIN_SUBJECT_ROWS:
        return []
    codes, mean_scores = sample.cells.codes[has_score], sample.mean_scores[has_score]
    labels, is_suspect = [], False
    for code, label in enumerate(sample.cells.values):
        own, others = mean_scores[codes == code], mean_scores[codes != code]
        if not 0 < len(own) <= _MAX_GROUP_FRACTION * len(codes) or is_missing(label):
            continue
        if is_possible_control(label) and is_unanimous(own).mean() >= _MIN_UNANIMOUS_FRACTION:
            labels.append(label)
            is_suspect |= bool(is_unanimous(own).all() or own.max() == 1 or len(own) <= _MAX_SMALL_GROUP_SIZE)
        elif has_few_labels and is_unanimous(own).all():
            labels.append(label)
            is_suspect |= len(sample.scores) > 1 and _is_improbable(own, others)
    # Labels that are too rare to judge alone are judged together, if only the subjects' label remains.
    if has_few_labels and len(sample.scores) > 1 and len(labels) == len(sample.cells.values) - 1:
        is_labelled = sample.cells.where(labels.__contains__)[has_score]
        probability = _compute_control_probability(mean_scores[is_labelled], mean_scores[~is_labelled])
        are_adjacent = np.count_nonzero(np.diff(is_labelled)) <= 2 < np.count_nonzero(is_labelled)
        is_suspect |= probability < (_MAX_ADJACENT_PROBABILITY if are_adjacent else _MAX_SCATTERED_PROBABILITY)
    is_minority = sample.cells.where(labels.__contains__).mean() <= _MAX_CONTROL_FRACTION
    return labels if is_suspect and is_minority else []


def _compute_control_probability(scores: Floats, other_scores: Floats) -> float:
    """Return the probability that as many subjects are all unanimous, with at least as many positive.

    It is 1 unless `scores` has both positive and negative subjects, as a plate's controls do.
    """
    if not ((scores == 0).any() and (scores == 1).any()):
        return 1
    negative, positive = (((other_scores == score).sum() + 1) / (len(other_scores) + 2) for score in (0, 1))
    tail = bdtrc(np.count_nonzero(scores == 1) - 1, len(scores), positive / (negative + positive))
    return float((negative + positive) ** len(scores) * tail)


def _is_improbable(unanimous_scores: Floats, other_scores: Floats) -> bool:
    """A group that is all negative is no evidence of controls, since it may be free of disease."""
    scores = np.unique(unanimous_scores)
    probability = min((np.isin(other_scores, scores).sum() + 1) / (len(other_scores) + 1), 1)
    # Unanimous results of both kinds are common among subjects, so no small group could reach the stricter limit.
    max_probability = _MAX_UNIFORM_PROBABILITY if len(scores) == 1 else _MAX_MIXED_PROBABILITY
    return bool(scores.max() == 1 and probability ** len(unanimous_scores) < max_probability)


def _ask_about_rows(evidence: TableEvidence, rule: FilterRule, row_indices: Ints, context: ReadContext) -> None:
    table = evidence.table
    examples = quote_list(table.columns[table.find_column(rule["column"], "filter")].take(row_indices[:1_000]).values)
    location = table.format_location(row_indices)
    message = (
        f"The rows with {examples} in column {quote(rule['column'])} ({location}) resemble controls and not subjects. "
        "Exclude them with a `filter` rule on that column, or give a rule with only `column` to count them."
    )
    options = [
        Option(f"Leave out these {len(row_indices):,} rows", {"filter": [rule]}),
        Option("They are subjects", {"filter": [{"column": rule["column"]}]}),
    ]
    question = FileImportError("possible_controls", message, "filter", [rule], options=options)
    context.add_doubt(question, f"Some rows resemble controls, and were counted as subjects: {location}.")
