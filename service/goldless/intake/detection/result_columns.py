"""Selects the test columns of a wide table or a table of counts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from goldless.data.patterns import MISSING
from goldless.formatting import format_list
from goldless.intake.column import Column
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import is_number
from goldless.intake.detection import headings
from goldless.intake.detection.roles import Roles
from goldless.intake.errors import FileImportError, Option, quote, quote_list
from goldless.intake.layout import FileLayout, TestLayout
from goldless.intake.normalization import normalize_key, normalize_value
from goldless.intake.raw_table import RawTable
from goldless.intake.vocabulary import (
    AMBIGUOUS_ABBREVIATIONS,
    BOOLEAN_WORDS,
    UNCALCULATED_FORMULA,
    UNKNOWN,
    VOCABULARY,
    YES_OR_NO,
    get_layout_meanings,
    get_meaning,
)

_SEXES = frozenset({"f", "m", "u", "w", "male", "female"})
_MAX_UNKNOWN_WORDS = 8
_MAX_NUMERIC_CODES = 5
_MAX_VALUES_COUNTED = 300


class ColumnSelection(NamedTuple):
    """Both are keyed by column index."""

    tests: dict[int, TestLayout]
    reasons: dict[int, str]
    """A key of COLUMN_REASONS for each unassigned column."""

    def get_unused_indices(self) -> list[int]:
        return [index for index in self.reasons if index not in self.tests]


def classify_columns(table: RawTable, indices: Iterable[int], layout: FileLayout) -> dict[int, str]:
    """Return a key of COLUMN_REASONS for each of `indices`."""
    reasons = {}
    for index in indices:
        meanings = get_layout_meanings(layout, {"name": table.headings[index]})
        reasons[index] = _classify(table.headings[index], _count_values(table.columns[index], meanings), meanings)
    return reasons


def describe_tests(table: RawTable, indices: Iterable[int]) -> list[TestLayout]:
    return [
        {"name": table.headings[index] or table.get_label(index), "column": table.get_column_name(index)}
        for index in sorted(indices)
    ]


def select_test_columns(roles: Roles, context: ReadContext) -> ColumnSelection:
    table, layout = roles.table, context.given_layout
    reasons = classify_columns(table, roles.get_unassigned_indices(), layout)
    if "tests" in layout:
        tests = _find_named_tests(roles, layout)
        reasons = {index: "not_named" if reason == "results" else reason for index, reason in reasons.items()}
        return ColumnSelection(tests, reasons | dict.fromkeys(tests, "named"))

    values = {index: _count_values(table.columns[index], {}).keys() for index in reasons}
    if "results" not in reasons.values():
        # With no known results in the table, columns that share two values, such as 1 and 2, are the tests.
        pairs = {
            n: frozenset(values[n])
            for n in reasons
            if reasons[n] in ("numbers", "doubtful", "text") and len(values[n]) == 2
        }
        occurrences = Counter(pairs.values())
        reasons |= {index: "results" for index, pair in pairs.items() if occurrences[pair] > 1}
    selected = [index for index, reason in reasons.items() if reason == "results"]
    # A data row must not become the headings, which are stored as test names.
    if (
        selected
        and "header_row" not in layout
        and all(normalize_value(table.headings[n]) in VOCABULARY for n in selected)
    ):
        raise FileImportError(
            "no_header", "The file has no row of headings: add one that names each test.", "header_row"
        )
    booleans = [
        index
        for index in selected
        if values[index] <= BOOLEAN_WORDS | {"2"} and not headings.resembles_test_name(table.headings[index])
    ]
    if len(booleans) < len(selected):
        reasons |= dict.fromkeys(booleans, "doubtful")
        # Yes and no, beside tests that use other words, are answers to a question.
        if not any(values[index] <= YES_OR_NO for index in selected if index not in booleans):
            selected = [index for index in selected if index not in booleans or not values[index] <= YES_OR_NO]
    if table.is_cross_table:
        selected = [index for index in reasons if table.headings[index] in table.cross_table_tests]
        reasons = {n: "text" if reason in ("results", "doubtful") else reason for n, reason in reasons.items()}
        reasons |= dict.fromkeys(selected, "results")
    _check_distinct_headings(table, selected)
    if doubtful := [index for index, reason in reasons.items() if reason == "doubtful"]:
        ask_about_columns(table, selected, doubtful, "", context)
    return ColumnSelection(dict(zip(selected, describe_tests(table, selected), strict=True)), reasons)


def ask_about_columns(
    table: RawTable,
    selected: Iterable[int],
    doubtful: list[int],
    evidence: str,
    context: ReadContext,
    code: str = "doubtful_columns",
) -> None:
    """Ask whether the `doubtful` columns are tests. `evidence` is empty or ends with a space."""
    certain = set(selected) - set(doubtful)
    names = quote_list(map(table.get_column_name, doubtful))
    subsets = [doubtful, *([index] for index in doubtful if len(doubtful) > 1), *([[]] if certain else [])]
    options = [
        Option(
            f"Count {'only ' * (subset != doubtful)}{quote_list(map(table.get_column_name, subset))} as "
            f"{'tests' if len(subset) > 1 else 'a test'}"
            if subset
            else f"Leave out {names}",
            {"tests": describe_tests(table, certain.union(subset))},
        )
        for subset in subsets
    ]
    choices = [table.get_column_name(index) for index in sorted(certain.union(doubtful))]
    message = f"{evidence}Is {names} a test or not? Name the tests in `tests`."
    context.add_doubt(
        FileImportError(code, message, "tests", choices, options=options),
        f"Column{'s' * (len(doubtful) > 1)} {format_list([index + 1 for index in doubtful])} "
        "may or may not hold the results of a test.",
    )


def _check_distinct_headings(table: RawTable, indices: list[int]) -> None:
    for key, count in Counter(normalize_key(table.headings[index]) for index in indices).items():
        if count > 1:
            message = (
                f"Several columns of results are headed {quote(key)}. Give each its own heading, or give "
                "`tests` a `name` and the position of a `column` for each."
            )
            tests = [{"name": table.get_label(index), "column": index + 1} for index in indices]
            option = Option("Each column is a separate test", {"tests": tests})
            raise FileImportError("ambiguous_column", message, "tests", [n + 1 for n in indices], options=[option])


def _find_named_tests(roles: Roles, layout: FileLayout) -> dict[int, TestLayout]:
    table, tests = roles.table, {}
    unassigned = set(roles.get_unassigned_indices())
    for test in layout["tests"]:
        index = table.find_column(test.get("column", test["name"]), "tests")
        if "column" in test and index == roles.indices.get("population"):
            continue  # The caller has reassigned a detected test column.
        if index in tests or index not in unassigned:
            message = f"Column {quote(table.get_column_name(index))} has two uses: give {quote(test['name'])} its own."
            raise FileImportError("ambiguous_column", message, "tests")
        tests[index] = test | TestLayout(column=table.get_column_name(index))
    return tests


def _count_values(column: Column, meanings: Mapping[str, int]) -> Counter[str]:
    """Count the normalized values that are not missing. Of many distinct values, only the most frequent are counted."""
    source = column.sample if column.has_high_cardinality else column
    pairs = sorted(zip(source.values, source.frequencies, strict=True), key=lambda pair: -pair[1])
    counts: Counter[str] = Counter()
    remainder_count = sum(n for _, n in pairs[_MAX_VALUES_COUNTED:])
    for value, frequency in pairs[:_MAX_VALUES_COUNTED]:
        if get_meaning(value, meanings) != MISSING:
            counts[normalize_value(value)] += frequency
    if remainder_count:  # One of the remaining values represents them all.
        counts[normalize_value(pairs[_MAX_VALUES_COUNTED][0])] += remainder_count
    return counts


def _classify(heading: str, counts: Counter[str], meanings: Mapping[str, int]) -> str:
    """A selected column with unknown values raises the question `unknown_words` later."""
    if not counts:
        return "empty"
    unknown = {value for value in counts if get_meaning(value, meanings) == UNKNOWN} - AMBIGUOUS_ABBREVIATIONS
    unknown.discard(normalize_value(UNCALCULATED_FORMULA))
    known = counts.keys() - unknown
    known_fraction = sum(counts[value] for value in known) / counts.total()
    has_result_words = any(len(value) > 2 and value not in BOOLEAN_WORDS for value in known)
    if not heading:
        return "doubtful" if known_fraction == 1 and has_result_words and counts.total() > 3 else "no_heading"
    if headings.names_attribute(heading) or headings.names_group(heading):
        if known_fraction > 0.9 and len(known) > 1 and (has_result_words or headings.has_abbreviation(heading)):
            return "doubtful"
        return "grouping" if headings.names_group(heading) else "describes_subject"
    if unknown and counts.keys() <= _SEXES:
        return "describes_subject"
    numbers = [value for value in unknown if is_number(value)]
    if len(numbers) > 2 and headings.names_measurement(heading):
        return "numbers"
    if known_fraction > 0.5 and headings.names_conclusion(heading):
        return "doubtful"
    if numbers and not has_result_words:
        # A few other numbers among ones and zeros are codes, such as 9 for "not done". Many are measurements.
        resembles_test = headings.resembles_test_name(heading)
        if counts.keys() == {"1", "2"}:
            return "results" if headings.names_assay(heading) else "doubtful" if resembles_test else "numbers"
        if len(numbers) <= 2 and known and (known_fraction >= 0.9 or (resembles_test and {"0", "1"} <= known)):
            return "results"
        return "doubtful" if resembles_test and known and len(counts) <= _MAX_NUMERIC_CODES else "numbers"
    if known_fraction > 0.5:
        return "results"
    if sum(counts[value] for value in numbers) > counts.total() / 5:
        return "doubtful"
    is_test = len(unknown) <= _MAX_UNKNOWN_WORDS and (has_result_words or headings.names_assay(heading))
    return "results" if is_test else "text"
