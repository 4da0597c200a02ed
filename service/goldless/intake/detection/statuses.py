"""The status column of a table, which must describe the result and not the subject."""

import re

import numpy as np

from goldless.arrays import Ints
from goldless.intake.column import Column
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_sample_values
from goldless.intake.errors import Option, make_question, quote, quote_list
from goldless.intake.normalization import normalize_value, remove_diacritics
from goldless.intake.raw_table import RawTable
from goldless.intake.records import Status
from goldless.intake.vocabulary import is_result

# Only these show that a column holds result statuses; "withdrawn" or "P" may also describe a subject.
_SPECIFIC_WORDS = {
    Status.FINAL: "final|finalized|finalised|verified|validated|authorised|authorized",
    Status.CORRECTED: "corrected|correction|amended",
    Status.RETRACTED: "retracted|entered in error",
    Status.PRELIMINARY: "preliminary|prelim|provisional|unverified",
}
_GENERAL_WORDS = {
    Status.FINAL: "|f|approved|released|reported|complete|completed|resulted",
    Status.CORRECTED: "c|revised|modified",
    Status.RETRACTED: "d|w|deleted|withdrawn|wrong|in error|void|voided",
    Status.PRELIMINARY: "p|r|s|i|pending|partial|registered|in progress",
    Status.CANCELLED: "x|cancelled|canceled|rejected|not done",
}
_SPECIFIC_STATUSES, _GENERAL_STATUSES = (
    {word: status for status, words in groups.items() for word in words.split("|")}
    for groups in (_SPECIFIC_WORDS, _GENERAL_WORDS)
)
_STATUSES = _SPECIFIC_STATUSES | _GENERAL_STATUSES
_UNKNOWN_STATUS = -1
# These stems only raise a question. The first group suggests a withdrawn result under any heading.
_WITHDRAWN_STEM = re.compile(
    r"(?:ge)?an+ul+(?:e|ad|at|iert|ow)|cancel+(?:ad|at)|storn|rejet|rejeit|rechaz|rifiut|respint|abgelehnt|verworfen"
    r"|ungultig|afgekeurd|отмен|аннулир|iptal|取消|作废"
)
_PRELIMINARY_STEM = re.compile(r"provis|prelimin|vorlaufig|voorlopig|en cours|en attente|pendiente|pendente|предварит")
_MAX_EXCLUDED_FRACTION = 0.2
_MAX_STATUS_COUNT = 6


def holds_result_statuses(heading: str, column: Column, is_long: bool) -> bool:
    values = {normalize_value(value) for value in get_sample_values(column)}
    rank = headings.get_role_rank("status", heading)
    if rank == 0:
        return bool(values)
    are_all_known = values <= _STATUSES.keys()
    if values & _SPECIFIC_STATUSES.keys():
        return rank is not None or (are_all_known and "final" in values)
    return rank is not None and is_long and are_all_known and "f" in values


def check_unused_status(table: RawTable, unused_indices: list[int], context: ReadContext) -> None:
    """Ask about a `Status` column whose values would exclude rows if they described the results."""
    for index in unused_indices:
        values = get_sample_values(table.columns[index])
        are_all_known = all(normalize_value(value) in _STATUSES for value in values)
        non_final = _find_non_final_values(table.headings[index], table.columns[index], are_all_known)
        if not non_final or all(map(is_result, values)):
            continue
        name = table.get_column_name(index)
        exclusion = {"status": None, "filter": [{"column": name, "exclude": non_final}]}
        labels = [(name, "It is the status of the result")] if are_all_known else []
        question = make_question(
            "doubtful_status",
            f"Does column {quote(name)}, which holds {quote_list(values)}, describe the subject or the result? Set "
            "`status` to it to count only final results, or to null to count every row.",
            "status",
            [*labels, (None, "It describes the subject: count every row")],
            Option(f"Leave out the rows with {quote_list(non_final)}", exclusion),
        )
        context.add_doubt(question, f"Column {index + 1} may hold the status of each result; every row was counted.")


def _find_non_final_values(heading: str, column: Column, are_all_known: bool) -> list[str]:
    """Return the values that may mark a result as withdrawn or preliminary."""
    keys = {value: normalize_value(value) for value in get_sample_values(column)}
    stems = {value: remove_diacritics(key) for value, key in keys.items()}
    withdrawn = [value for value, stem in stems.items() if _WITHDRAWN_STEM.match(stem)]
    if not headings.names_status(heading):
        return withdrawn if len(keys) <= _MAX_STATUS_COUNT else []
    non_final = [
        value
        for value, key in keys.items()
        if value in withdrawn
        or _PRELIMINARY_STEM.match(stems[value])
        or (_STATUSES.get(key, Status.FINAL) and (are_all_known or len(value.strip()) > 1))
    ]
    if non_final or len(keys) > _MAX_STATUS_COUNT:
        return non_final
    # In any language, most results are final and a few are not.
    sample = column.sample
    frequency, commonest = max(zip(sample.frequencies, sample.values, strict=True))
    is_dominant = frequency >= (1 - _MAX_EXCLUDED_FRACTION) * len(sample)
    return [value for value, key in keys.items() if is_dominant and key != normalize_value(commonest)]


def parse_statuses(table: RawTable, column: Column) -> Ints:
    statuses = column.map(lambda value: _STATUSES.get(normalize_value(value), _UNKNOWN_STATUS), np.int64)
    if (is_unknown := statuses == _UNKNOWN_STATUS).any():
        unknown = quote_list(value for value in column.values if normalize_value(value) not in _STATUSES)
        raise make_question(
            "unknown_status",
            f"The status {unknown} in {table.format_location(is_unknown)} is not known. Write final, corrected, "
            "preliminary, retracted or cancelled, or set `status` to null to count every row as final.",
            "status",
            [(None, "Count every row as final")],
        )
    return statuses
