"""Checks that rows which were read as different subjects are different, and that equal ids are one subject."""

import math
import re

import numpy as np
from scipy.special import bdtrc

from goldless.arrays import Ints
from goldless.intake.column import NO_ID, Column, combine_codes, count_distinct
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_sample_values, holds_codes, holds_dates
from goldless.intake.detection.row_filter import get_filtered_indices, get_id_template
from goldless.intake.errors import FileImportError, Option, make_question, quote, quote_list
from goldless.intake.layout import FilterRule
from goldless.intake.limits import MAX_LAYOUT_VALUES
from goldless.intake.validation.evidence import TableEvidence

_MIN_DISTINCT_IDS = 8
_MIN_REPLICATES = 50
_MAX_COMPARED_IDS = 20_000
_MIN_LONG_NUMBER_DIGITS = 6
_MAX_CHANCE_LOG_PROBABILITY = -9
_MIN_AGREEING_FRACTION = 0.95
_MIN_SERIAL_NUMBERS, _MIN_SERIAL_COVERAGE = 20, 0.97
_NEIGHBOR_DISTANCE, _MAX_ID_FREQUENCY, _MIN_TAG_NUMBER = 5, 3, 100
_MAX_TIE_P_VALUE = 1e-4
_MAX_REPLICATE_COUNT = 10
_MAX_RETEST_FRACTION = 0.4
_SUFFIXED_ID = re.compile(r"(.*\d)(?:\D+\d?)")


def check_restarting_ids(evidence: TableEvidence, context: ReadContext) -> None:
    """Ids that repeat only between the groups of an unused column may be numbered within each group."""
    if context.given_layout.keys() & {"population", "conflicts"} or evidence.subjects.has_one_record_each:
        return
    table, selection = evidence.table, max(evidence.records.tests, key=lambda test: len(test.values)).selection
    ids = evidence.subjects.ids[selection]
    repeat_count = len(ids) - count_distinct(ids)
    if repeat_count < max(2, len(ids) / 10):
        return
    if repeat_count >= _MIN_REPLICATES and not any(outcomes.conflict_offsets for outcomes in evidence.subjects.tests):
        return  # So many repeats without a conflict are replicates.
    indices = [
        index
        for index in evidence.selection.get_unused_indices()
        if 1 < len((column := table.columns[index]).sample.values) <= len(column.sample) / 2
        and evidence.selection.reasons[index] != "not_named"
        and not holds_dates(column)
        and len(ids) - count_distinct(combine_codes(ids, column.ids[selection])) <= repeat_count / 20
    ]
    if not indices:
        return
    names = [table.get_column_name(index) for index in indices]
    current = context.layout.get("population")
    question = make_question(
        "ids_restart",
        f"The same ids occur under different values of {quote_list(names)}. Are they different subjects, numbered "
        "within each herd or site? If so, set `population` to that column; if they are the same subjects, set it to "
        f"{'null' if current is None else quote(current)}.",
        "population",
        [
            *((name, f"They are different subjects, and {quote(name)} holds the populations") for name in names),
            (current, "They are the same subjects"),
        ],
    )
    context.add_doubt(
        question, "Ids repeat between the groups of an unused column, and were read as the same subjects."
    )


def check_repeated_subjects(evidence: TableEvidence, context: ReadContext) -> None:
    """If each row was read as a subject, an unused column of ids may show that subjects recur."""
    if "id" in context.given_layout or evidence.roles.shape != "wide" or not evidence.subjects.has_one_record_each:
        return
    table, has_id = evidence.table, "id" in evidence.roles.indices
    candidates = [
        *evidence.selection.get_unused_indices(),
        *(n for role, n in evidence.roles.indices.items() if role == "patient"),
    ]
    for index in candidates:
        column, heading = table.columns[index], table.headings[index]
        is_described = headings.names_group(heading) or headings.names_measurement(heading)
        if is_described or 10 * len(column.sample.values) < len(column.sample) or not _may_hold_ids(column):
            continue
        row_indices = np.flatnonzero(column.ids != NO_ID)
        keys = evidence.roles.combine_with_roles(column.ids, "population")[row_indices]
        if not 0 < count_distinct(keys) < len(keys):
            continue
        if np.bincount(keys).max() > max(len(keys) / 20, _MAX_REPLICATE_COUNT):
            continue  # So frequent a value is a placeholder, such as "undetected" among measurements.
        is_id_like = not has_id and not headings.names_attribute(heading) and _is_distributed_like_ids(column, keys)
        is_compared = keys < _MAX_COMPARED_IDS
        if is_id_like or _are_repeats_identical(keys[is_compared], evidence.results[:, row_indices[is_compared]]):
            _ask_about_repeats(evidence, index, len(keys) - count_distinct(keys), context)
            return


def check_suffixed_ids(evidence: TableEvidence, context: ReadContext) -> None:
    """An id that is another id with a suffix, such as 17-bis or 17R, may be a retest of that subject."""
    table, index = evidence.table, evidence.roles.indices.get("id")
    if index is None or index in get_filtered_indices(table, context.given_layout):
        return
    column = table.columns[index]
    sample = column.sample.values
    if not 0 < sum(bool(_SUFFIXED_ID.fullmatch(value)) for value in sample) <= _MAX_RETEST_FRACTION * len(sample):
        return
    ids = set(column.values)
    stems = {value: match[1] for value in column.values if (match := _SUFFIXED_ID.fullmatch(value.strip()))}
    retests = [value for value, stem in stems.items() if stem in ids]
    templates = list(dict.fromkeys(map(get_id_template, retests)))
    if 2 * len(retests) <= len(stems) or len(templates) > MAX_LAYOUT_VALUES:
        return
    name = table.get_column_name(index)
    rule = FilterRule(column=name)
    # A template would also match the suffixed ids that have no original.
    rule |= (
        FilterRule(exclude_like=templates)
        if len(retests) == len(stems)
        else FilterRule(exclude=retests[:MAX_LAYOUT_VALUES])
    )
    message = (
        f"The ids {quote_list(retests)} in column {quote(name)} are other ids with a suffix. If they are retests, "
        "exclude them with a `filter` rule or give them the original ids; if not, give a rule with only `column`."
    )
    options = [
        Option("They are retests: leave them out", {"filter": [rule]}),
        Option("They are different subjects", {"filter": [{"column": name}]}),
    ]
    question = FileImportError("possible_retests", message, "filter", [rule], options=options)
    context.add_doubt(question, "Some ids are other ids with a suffix, and were counted as different subjects.")


def _may_hold_ids(column: Column) -> bool:
    values = [value.strip() for value in get_sample_values(column)]
    is_decimal = any(
        value.replace(",", ".").count(".") == 1 and value.lstrip("-<>")[:1].isdecimal() for value in values
    )
    # In 24.0017, the constant part is a year.
    prefixes = {(value[: value.find(".") + 1], len(value)) for value in values}
    has_year_prefix = len(prefixes) == 1 and len(prefixes.pop()[0]) > 2 and len(values[0].partition(".")[2]) > 2
    return len(values) >= _MIN_DISTINCT_IDS and (has_year_prefix or not is_decimal) and not holds_dates(column)


def _is_distributed_like_ids(column: Column, keys: Ints) -> bool:
    """Return whether the cells are codes, or numbers whose repeats a measurement would not produce."""
    frequencies = np.bincount(keys)
    frequencies = frequencies[frequencies > 0]
    values = [value.strip() for value in get_sample_values(column)]
    if holds_codes(column) or frequencies.min() == frequencies.max():
        return True
    if not all(value.isdecimal() and len(value) < 19 for value in values):
        return 2 * len(frequencies) > len(keys) and all(any(map(str.isdecimal, value)) for value in values)
    if min(map(len, values)) >= _MIN_LONG_NUMBER_DIGITS and len(set(map(len, values))) == 1:
        return True
    # Random draws that fill this much of their range would collide far more often than serial numbers do.
    numbers = [int(value) for value in column.sample.values if value.strip().isdecimal() and len(value) < 19]
    span = max(numbers) - min(numbers) + 1
    expected_repeats = len(keys) - span * -np.expm1(-len(keys) / span)
    if 2 * len(frequencies) <= len(keys):
        return False
    is_serial = len(numbers) >= max(_MIN_SERIAL_NUMBERS, _MIN_SERIAL_COVERAGE * span, 0.7 * len(column.sample))
    has_few_repeats = len(keys) - len(frequencies) < expected_repeats - 4 * np.sqrt(expected_repeats)
    return bool(is_serial or has_few_repeats or _has_excess_ties(column.sample))


def _has_excess_ties(column: Column) -> bool:
    """Return whether equal integers are far more common than nearly equal ones, which is untrue of a measurement."""
    frequencies = {
        int(value): frequency
        for value, frequency in zip(column.values, column.frequencies, strict=True)
        if value.strip().isdecimal() and len(value) < 19 and frequency <= _MAX_ID_FREQUENCY
    }
    step = math.gcd(*(number - min(frequencies) for number in list(frequencies)[:_MIN_REPLICATES]))
    # Measurements are often rounded to multiples of 5, and small counts are concentrated.
    tie_count = sum(math.comb(n, 2) for number, n in frequencies.items() if number % 5 and number >= _MIN_TAG_NUMBER)
    neighbor_count = sum(
        frequency * frequencies.get(number + step * distance, 0)
        for number, frequency in frequencies.items()
        for distance in range(1, _NEIGHBOR_DISTANCE + 1)
    )
    tie_probability = 1 / (2 * _NEIGHBOR_DISTANCE + 1)
    return bool(tie_count and bdtrc(tie_count - 1, tie_count + neighbor_count, tie_probability) < _MAX_TIE_P_VALUE)


def _are_repeats_identical(keys: Ints, results: np.ndarray) -> bool:
    """Return whether rows with equal keys have equal results far more often than by chance."""
    if len(results) < 2:
        return False
    pattern_codes = results[0].astype(np.int64) + 1
    for row in results[1:]:
        pattern_codes = combine_codes(pattern_codes, row.astype(np.int64))
    first_by_key = np.empty(keys.max() + 1, dtype=np.int64)
    first_by_key[keys[::-1]] = np.arange(len(keys))[::-1]
    repeats = np.flatnonzero(first_by_key[keys] != np.arange(len(keys)))
    if not repeats.size:
        return False
    agrees = pattern_codes[repeats] == pattern_codes[first_by_key[keys[repeats]]]
    probabilities = np.bincount(pattern_codes) / len(keys)
    if agrees.mean() < _MIN_AGREEING_FRACTION or (1 - agrees.mean()) > (1 - (probabilities**2).sum()) / 10:
        return False
    return bool(np.log(probabilities[pattern_codes[repeats[agrees]]]).sum() < _MAX_CHANCE_LOG_PROBABILITY)


def _ask_about_repeats(evidence: TableEvidence, index: int, repeat_count: int, context: ReadContext) -> None:
    name, current = evidence.table.get_column_name(index), context.layout.get("id")
    message = (
        f"Column {quote(name)} resembles an id, and {repeat_count:,} rows repeat one of its values. Are those the same "
        f"subjects? If so, set `id` to it; if each row is a subject, set `id` to "
        f"{'null' if current is None else quote(current)}."
    )
    labels = [(name, f"Rows with the same {quote(name)} are one subject"), (current, "Each row is a different subject")]
    as_population = Option(f"Column {quote(name)} holds the populations", {"id": current, "population": name})
    options = [] if "population" in evidence.roles.indices else [as_population]
    note = f"Column {index + 1} may hold ids that repeat; each row was read as a different subject."
    context.add_doubt(make_question("repeated_subjects", message, "id", labels, *options), note)
