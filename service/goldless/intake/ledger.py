"""The ledger's codes: the disposition of a record, and the reason for a column's use."""

from enum import IntEnum

MAX_ROWS_LISTED = 20
VALUE_SOURCES = ("layout", "vocabulary", "cutoff", "flag", "scale", "unknown")


class RecordDisposition(IntEnum):
    """The lowercase names are JSON keys. A row with several results takes their lowest disposition."""

    USED = 0
    DUPLICATE = 1
    REPLACED = 2
    RETRACTED = 3
    CONFLICTING = 4
    OTHER_VISIT = 5
    PRELIMINARY = 6
    EQUIVOCAL = 7
    NO_POPULATION = 8
    NO_COVARIATE = 9
    NO_RESULT = 10
    OTHER_TEST = 11
    QUESTION = 12
    NOT_A_RESULT = 13
    CONTROL = 14
    FILTERED = 15
    NOT_PRODUCTION = 16


REASONS = tuple(disposition.name.lower() for disposition in RecordDisposition if disposition)

REASON_LABELS = {
    "duplicate": "repeating another record",
    "replaced": "replaced by a later result",
    "retracted": "retracted",
    "conflicting": "in conflict with another result",
    "other_visit": "from another visit",
    "preliminary": "preliminary",
    "equivocal": "equivocal",
    "no_population": "with no population",
    "no_covariate": "with a missing covariate",
    "no_result": "with no result",
    "other_test": "of other tests",
    "question": "answering a question, not a test",
    "not_a_result": "not holding a subject's result",
    "control": "from control or calibration specimens",
    "filtered": "excluded by the row filter",
    "not_production": "from training or debugging messages",
}
"""Each follows a count of records."""

COLUMN_REASONS = {
    "named": "The layout or the job names it.",
    "heading": "Its heading says so.",
    "codes": "It is the first column, and holds a different code in nearly every row.",
    "values": "Its values show it.",
    "results": "It holds test results.",
    "doubtful": "It may or may not be a test: name the tests to settle it.",
    "not_named": "It is not among the tests that were named.",
    "describes_subject": "Its heading or its values describe the subject or the record, not a test.",
    "grouping": "It could divide the subjects into populations: name it as `population` to do so.",
    "numbers": "It holds numbers: it can be a test, as it is or at a cut-off, or a covariate.",
    "text": "It holds no results that are known.",
    "no_heading": "It has no heading.",
    "empty": "It is empty.",
}


def describe_use(use: str, reason: str) -> dict[str, str]:
    return {"use": use, "reason": reason, "why": COLUMN_REASONS[reason]}
