"""Removes the rows that hold no subject: repeated headers, totals and footnotes."""

import re
from collections import Counter

import numpy as np

from goldless.arrays import Ints
from goldless.intake.column import Column
from goldless.intake.cutoffs import is_number
from goldless.intake.ledger import RecordDisposition
from goldless.intake.normalization import normalize_key
from goldless.intake.raw_table import BLOCK_HEADING, RawTable
from goldless.intake.vocabulary import is_result

_TOTAL = re.compile(r"(?:grand |sub ?)?(?:totals?|sum|summe|gesamt)\b[^\d]*|.+ total|mean|average")
_TRAILING_ROWS = 20
_LABEL_COLUMNS = 2


def drop_non_data_rows(table: RawTable) -> RawTable:
    column_count = len(table.columns) - (BLOCK_HEADING in table.headings)
    heading_keys, columns = tuple(map(normalize_key, table.headings[:column_count])), table.columns[:column_count]
    candidates = set(range(len(table))[-_TRAILING_ROWS:])
    for index, (heading, column) in enumerate(zip(heading_keys, columns, strict=True)):
        if index < _LABEL_COLUMNS or (heading and not is_result(heading)):
            candidates.update(_find_candidates(column, heading, is_label=index < _LABEL_COLUMNS).tolist())
    indices = np.array(sorted(candidates), dtype=np.int64)
    rows = list(zip(*(column.take(indices).map(normalize_key, object).tolist() for column in columns), strict=True))
    # "Anti-HBc total" on many rows is the name of a test.
    label_counts = Counter(cell for cells in rows for cell in cells[:_LABEL_COLUMNS])

    def is_non_data(cells: tuple[str, ...]) -> bool:
        first, *others = list(filter(None, cells)) or [""]
        is_sentence = first.startswith(("#", "```")) or ":" in first or first.count(" ") > 2
        is_footnote = is_sentence and not others and column_count > 1 and bool(cells[0])
        has_total_label = _TOTAL.fullmatch(first) and (label_counts[first] <= 1 or first in ("total", "subtotal"))
        return cells == heading_keys or is_footnote or bool(has_total_label and all(map(is_number, others)))

    return table.drop_rows(indices[list(map(is_non_data, rows))], RecordDisposition.NOT_A_RESULT)


def _find_candidates(column: Column, heading_key: str, is_label: bool) -> Ints:
    def is_candidate(value: str) -> object:
        key = normalize_key(value)
        return key and (key == heading_key or (is_label and (_TOTAL.fullmatch(key) or key.startswith("# "))))

    return np.zeros(0, dtype=np.int64) if column.has_high_cardinality else np.flatnonzero(column.where(is_candidate))
