"""The ledger: how a file was read, and the disposition of each of its records."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, pre_load, validates_schema

from goldless import limits
from goldless.intake.layout import COVARIATE_TYPES, EQUIVOCAL_RULES, FORMATS, MEANINGS, ROLES, SHAPES
from goldless.intake.ledger import COLUMN_REASONS, MAX_ROWS_LISTED, REASONS, VALUE_SOURCES
from goldless.intake.limits import MAX_COLUMNS, MAX_RECORDS
from goldless.intake.summary import MAX_SENTENCE_LENGTH, MAX_SENTENCES
from goldless.schemas.base import ByName, Choice, Integer, ListOf, Name, StrictSchema
from goldless.schemas.errors import make_validation_error
from goldless.schemas.files.layout import LayoutSchema, TestLayoutSchema

_MAX_NOTES = 50
_UNSTORED_KEYS = (
    "assays",
    "sheets",
    "layout",
    "values",
    "population_columns",
    "covariate_columns",
    "graded_columns",
    "questions",
)


def _make_count_field(description: str, **options: Any) -> Integer:
    return Integer(0, limits.MAX_SUBJECTS, description, **options)


def _make_rows_field(description: str) -> ListOf:
    return ListOf(Integer(1, 100 * MAX_RECORDS), 0, MAX_ROWS_LISTED, description)


LeftOutSchema = StrictSchema.from_dict({reason: _make_count_field("Records.") for reason in REASONS}, name="LeftOut")
LeftOutRowsSchema = StrictSchema.from_dict(
    {reason: _make_rows_field("The first rows.") for reason in REASONS}, name="LeftOutRows"
)


class TestTallySchema(StrictSchema):
    """Subjects by what the file says of them, before equivocal results are counted as anything else."""

    positive = _make_count_field("Subjects with a positive result.")
    negative = _make_count_field("Subjects with a negative result.")
    equivocal = _make_count_field("Subjects with an equivocal result.")
    graded = _make_count_field("Of an ordinal or continuous test, in place of those: subjects with a result.")
    missing = _make_count_field("Subjects with no result.")
    equivocal_as = Choice(EQUIVOCAL_RULES, "What the equivocal results were counted as.")
    equivocal_rows = _make_rows_field("The first rows with an equivocal result.")


class ColumnUseSchema(StrictSchema):
    position = Integer(1, MAX_COLUMNS + 1, "Counted from 1.", required=True)
    heading = fields.String(metadata={"description": "Not stored with a job."})
    use = Choice(
        (*ROLES, "results", "covariate", "left"),
        "A key of the layout, `results` for a test, `covariate` or `left`.",
        required=True,
    )
    reason = Choice(COLUMN_REASONS, required=True)
    why = Name("The reason, in words.")


class AssaySchema(StrictSchema):
    """A test that a long table or a feed holds, whether or not it was taken."""

    name = fields.String()
    code = fields.String()
    method = fields.String()
    device = fields.String()
    records = _make_count_field("How many records it has.")
    use = Choice(("results", "left"))
    reason = Choice(COLUMN_REASONS)
    why = Name("The reason, in words.")


class NoteSchema(StrictSchema):
    code = Name(required=True)
    message = Name("Never quotes the file.", 1_000, required=True)


class ValueCountSchema(StrictSchema):
    value = fields.String(metadata={"description": 'As in the file; "" is the blank. A key for `test_values`.'})
    count = _make_count_field("Records, or subjects in a table of counts.")
    meaning = Choice((*MEANINGS, "level", "number"), "Null if it is not known.", allow_none=True)
    source = Choice(VALUE_SOURCES, "What gave it that meaning.")


class TestValuesSchema(StrictSchema):
    test = fields.String()
    values = fields.List(fields.Nested(ValueCountSchema), metadata={"description": "The 200 most frequent."})
    omitted = _make_count_field("How many further distinct values there are.")


class PopulationColumnSchema(StrictSchema):
    position = Integer(1, MAX_COLUMNS + 1, "Counted from 1.")
    heading = fields.String()
    levels = _make_count_field("How many distinct values it has.")


class CandidateColumnSchema(StrictSchema):
    """A column with many distinct values is described from a sample of 2,000 rows."""

    position = Integer(1, MAX_COLUMNS + 1, "Counted from 1. Absent for a test of a long table or a feed.")
    heading = fields.String()
    range = fields.List(fields.Float(), metadata={"description": "The smallest and the largest number."})


class CovariateColumnSchema(CandidateColumnSchema):
    type = Choice(COVARIATE_TYPES)
    levels = fields.List(fields.String())
    missing = _make_count_field("Rows with no value.")


class GradedColumnSchema(CandidateColumnSchema):
    type = Choice(("ordinal", "continuous"))
    values = fields.List(fields.String(), metadata={"description": "The levels, in the suggested order."})
    test = fields.Nested(TestLayoutSchema, metadata={"description": "The entry of the layout's `tests` to use it."})


class OptionSchema(StrictSchema):
    label = fields.String(required=True)
    layout = fields.Nested(LayoutSchema, required=True, metadata={"description": "Send it to give this answer."})


class OpenQuestionSchema(Schema):
    """A decision for the sender of a file. It quotes the file, and is never stored or logged."""

    code = fields.String(required=True)
    message = fields.String(required=True)
    setting = fields.String(allow_none=True, metadata={"description": "The key of the layout that answers it."})
    choices = fields.List(fields.Raw(allow_none=True), metadata={"description": "What that key may be set to or hold."})
    options = fields.List(fields.Nested(OptionSchema), metadata={"description": "Answers, each as a complete layout."})


class LedgerSchema(StrictSchema):
    """Loading drops whatever quotes the file, so store the loaded ledger and never the one that was sent."""

    format = Choice(FORMATS)
    shape = Choice(SHAPES)
    read = _make_count_field("Records: rows that are not empty, OBX segments or Observations.", required=True)
    used = _make_count_field("Records that gave the table a result.", required=True)
    left_out = fields.Nested(LeftOutSchema, required=True, metadata={"description": "The other records, by reason."})
    rows = fields.Nested(LeftOutRowsSchema, metadata={"description": "Where the records that were left out are."})
    subjects = _make_count_field("Subjects in the table.")
    tests = ByName(fields.Nested(TestTallySchema), limits.MAX_TESTS)
    summary = ListOf(Name(None, MAX_SENTENCE_LENGTH), 0, MAX_SENTENCES, "How the file was read and what was left out.")
    notes = ListOf(fields.Nested(NoteSchema), 0, _MAX_NOTES, "What to check before relying on the table.")
    columns = ListOf(fields.Nested(ColumnUseSchema), 0, MAX_COLUMNS + 1, "Each column: taken or left, and why.")
    assays = fields.List(fields.Nested(AssaySchema), metadata={"description": "Not stored with a job."})
    sheets = fields.List(fields.String(), metadata={"description": "Of a workbook. Not stored with a job."})
    values = fields.List(fields.Nested(TestValuesSchema), metadata={"description": "Not stored with a job."})
    population_columns = fields.List(
        fields.Nested(PopulationColumnSchema),
        metadata={"description": "The columns that could be the population. Not stored with a job."},
    )
    covariate_columns = fields.List(
        fields.Nested(CovariateColumnSchema),
        metadata={"description": "The columns that could be covariates. Not stored with a job."},
    )
    graded_columns = fields.List(
        fields.Nested(GradedColumnSchema),
        metadata={"description": "The results that could be used with no cut-off. Not stored with a job."},
    )
    questions = fields.List(
        fields.Nested(OpenQuestionSchema),
        metadata={"description": "While there are any, the table is provisional and a job with it is refused."},
    )
    layout = fields.Nested(
        LayoutSchema,
        metadata={"description": "How the file was read: edit it and send it back. Not stored with a job."},
    )

    @pre_load
    def _reject_open_questions(self, ledger: Any, **_: Any) -> Any:
        if isinstance(ledger, dict) and ledger.get("questions"):
            raise make_validation_error(
                "The table is provisional, because `questions` about its file are open. Send the file to "
                "POST /v1/tables again with the `layout` of one of each question's `options`.",
                "questions",
            )
        return ledger

    @validates_schema
    def _validate_totals(self, ledger: dict[str, Any], **_: Any) -> None:
        if ledger["read"] != ledger["used"] + sum(ledger["left_out"].values()):
            raise ValidationError("`read` must be `used` plus all of `left_out`: send the ledger as it was given.")

    @post_load
    def _drop_quotations(self, ledger: dict[str, Any], **_: Any) -> dict[str, Any]:
        for column in ledger.get("columns", ()):
            column.pop("heading", None)
        return {key: value for key, value in ledger.items() if key not in _UNSTORED_KEYS}
