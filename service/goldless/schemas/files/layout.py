"""The layout: the caller's settings for reading a file."""

from typing import Any

from marshmallow import ValidationError, fields, pre_load, validates_schema

from goldless import limits
from goldless.intake import layout
from goldless.intake.cutoffs import Cutoff
from goldless.intake.limits import MAX_COLUMNS, MAX_FILTER_RULES, MAX_HEADER_ROW, MAX_LAYOUT_VALUES
from goldless.schemas.base import ByName, Choice, Flag, Integer, ListOf, Name, NameOrInteger, StrictSchema
from goldless.schemas.errors import format_value, nest_errors
from goldless.schemas.requests.tests import ScaleSchema, validate_scale
from goldless.schemas.shapes import unbox


class NameOrPosition(fields.Field[str | int]):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(metadata={"description": description, "type": ["string", "integer"]}, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str | int:
        return Name().deserialize(value) if isinstance(value, str) else Integer(1, MAX_COLUMNS).deserialize(value)


class OneOrSeveral(NameOrPosition):
    def __init__(self, description: str, *, allow_none: bool = False) -> None:
        super().__init__(description, allow_none=allow_none)
        self.metadata = {**self.metadata, "type": ["string", "integer", "array"]}

    def normalize(self, value: Any) -> Any:
        return unbox(value)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, list):
            return ListOf(NameOrPosition("A name or a position."), 1, MAX_COLUMNS).deserialize(value)
        return super()._deserialize(value)


class Meanings(fields.Dict):
    """The empty string is a valid key, for laboratories that leave negative results blank."""

    def __init__(self, description: str) -> None:
        super().__init__(
            keys=fields.String(), values=Choice(layout.LAYOUT_MEANINGS), metadata={"description": description}
        )

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        if not isinstance(value, dict) or len(value) > MAX_LAYOUT_VALUES:
            raise ValidationError(
                f'Give up to {MAX_LAYOUT_VALUES:,} words and their meanings, as in {{"weak": "positive"}}.'
            )
        for word, meaning in value.items():
            with nest_errors(word):
                Choice(layout.LAYOUT_MEANINGS).deserialize(meaning)
        return dict(value)


def _make_values_field(description: str) -> ListOf:
    return ListOf(fields.String(), 1, MAX_LAYOUT_VALUES, description)


def _make_column_field(contents: str) -> NameOrPosition:
    return NameOrPosition(f"The column of {contents}: a heading, a position from 1, or null for none.", allow_none=True)


class CutoffSchema(StrictSchema):
    positive = Name('Which numbers are positive, such as "<= 35" or ">= 1:160".', required=True)
    negative = Name("Which are negative; those between are equivocal. By default, all that are not positive.")

    @validates_schema
    def _validate_bounds(self, cutoff: layout.CutoffLayout, **_: Any) -> None:
        try:
            Cutoff.parse(cutoff)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class NamedEntrySchema(StrictSchema):
    """A bare string stands for an object with only a `name`."""

    @pre_load
    def _expand_name(self, entry: Any, **_: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry


class CovariateLayoutSchema(NamedEntrySchema):
    name = Name("What the job calls the covariate. A bare string stands for an object with only this.", required=True)
    column = NameOrPosition("In a table: its heading or position. By default, the name.")
    code = Name("In a feed: the code or text of an observation. Without it, sex and age are the patient's.")
    type = Choice(layout.COVARIATE_TYPES, "By default, numeric if its values are numbers.")
    missing = _make_values_field("Values that mean missing, beside a blank and NA.")


class TestLayoutSchema(ScaleSchema, NamedEntrySchema):
    name = Name("What the job calls the test. A bare string stands for an object with only this.", required=True)
    column = NameOrPosition("In a wide table or counts: its heading or position. By default, the name.")
    code = fields.String(metadata={"description": "In a long table or a feed: its code or text. By default, the name."})
    method = fields.String(metadata={"description": 'Only results by this method; "" for those that state none.'})
    device = fields.String(metadata={"description": 'Only results from this device; "" for those that state none.'})
    pool = Flag("Count several methods or devices as this one test.")
    values = Meanings("The meaning of words, for this test alone.")
    cutoff = fields.Nested(CutoffSchema, metadata={"description": "For numeric results."})
    unit_cutoffs = ByName(
        fields.Nested(CutoffSchema, allow_none=True),
        MAX_LAYOUT_VALUES,
        "By unit: the cut-off that replaces `cutoff` for results in that unit, or null to leave them out.",
    )
    equivocal = Choice(layout.EQUIVOCAL_RULES, "What this test's equivocal results count as.")

    @validates_schema
    def _validate_type(self, test: layout.TestLayout, **_: Any) -> None:
        validate_scale(test)
        if test.get("type") == "continuous" and ("cutoff" in test or any(test.get("unit_cutoffs", {}).values())):
            raise ValidationError(
                "A continuous test keeps its numbers, so it takes no cut-off here: remove it, and give the test "
                "`cutoffs` in the job.",
                "cutoff",
            )


class FilterRuleSchema(StrictSchema):
    """A rule with only `column` keeps every row, including those that this column marks as controls."""

    column = NameOrPosition("A heading, or a position from 1.", required=True)
    include = _make_values_field("Keep only the rows with one of these values.")
    exclude = _make_values_field("Leave out the rows with one of these values.")  # type: ignore[assignment]
    exclude_like = _make_values_field('Like `exclude`, with # for any run of digits, as in "PC#".')


class LayoutSchema(StrictSchema):
    shape = Choice(
        layout.SHAPES,
        "A row is a subject (wide), a result (long) or a pattern (counts); or the headings hold results (cross_table).",
    )
    sheet = OneOrSeveral("A workbook's sheet, by name or position from 1; or a list of sheets to read as one table.")
    header_row = Integer(1, MAX_HEADER_ROW, "The row of headings, counted from 1.")
    header_rows = Integer(1, 2, "How many rows the headings take, from `header_row`.")
    transposed = Flag("Whether each column is a subject, and the first column holds the headings.")
    id = _make_column_field("specimen or subject ids")
    patient = _make_column_field("patient ids, where `id` holds specimens")
    population = _make_column_field("populations (in a feed: sender, performer or location)")
    count = OneOrSeveral(
        "The column of counts, or null for none; or a list, of a column for each population.", allow_none=True
    )
    test = _make_column_field("test names, in a long table")
    result = _make_column_field("results, in a long table")
    status = _make_column_field("statuses such as final, corrected or preliminary")
    method = _make_column_field("methods, in a long table")
    device = _make_column_field("devices, in a long table")
    time = _make_column_field("the dates that order results")
    filter = ListOf(fields.Nested(FilterRuleSchema), 0, MAX_FILTER_RULES, "A row is counted if every rule keeps it.")
    fill_down = ListOf(NameOrPosition("A column."), 0, MAX_COLUMNS, "Columns in which a blank repeats the cell above.")
    tests = ListOf(fields.Nested(TestLayoutSchema), 1, limits.MAX_TESTS, "The tests to take.")
    covariates = ListOf(fields.Nested(CovariateLayoutSchema), 0, limits.MAX_COVARIATES, "The covariates to take.")
    missing_covariates = Choice(
        layout.MISSING_COVARIATE_RULES, "Leave out subjects who lack a covariate, or make a blank a level of its own."
    )
    decimal_mark = Choice(layout.DECIMAL_MARKS, "For continuous tests and covariates, where the values leave it open.")
    values = Meanings("The meaning of words. It overrides the built-in vocabulary.")
    test_values = ByName(
        Meanings("The meaning of words."), MAX_LAYOUT_VALUES, "By test name: meanings that override all others."
    )
    absent_results = Choice(
        layout.ABSENT_RESULT_RULES,
        "For a test that lists only positives: what a subject with no record of it counts as.",
    )
    equivocal = Choice(
        layout.EQUIVOCAL_RULES,
        "What equivocal results count as; middle makes their test ordinal. Needed above 2% of a test's results.",
    )
    group_by = Choice(layout.GROUPINGS, "What one subject is.")
    conflicts = Choice(layout.CONFLICT_RULES, "Which result is used where two final results disagree.")
    revisits = Choice(layout.REVISIT_RULES, "Which visit is used where a patient has several.")
    visit_days = Integer(0, 36_500, "The most days that one visit's results may span; 30 by default.")
    no_population = Choice(layout.NO_POPULATION_RULES, "What to do with subjects whose population is blank.")
    population_names = ListOf(
        NameOrInteger(), 0, MAX_LAYOUT_VALUES, "Names, such as NA or All, that denote real populations."
    )
    id_scope = Choice(layout.ID_SCOPES, "In HL7 v2: where an id with no assigning authority is unique.")
    modifier_extensions = Choice(layout.MODIFIER_EXTENSION_RULES, "In FHIR: what to do with results that have one.")
    confirmed = ListOf(Name(), 0, MAX_LAYOUT_VALUES, "Codes of questions whose provisional reading is accepted.")

    @validates_schema
    def _validate_distinct_names(self, loaded: dict[str, Any], **_: Any) -> None:
        for key in ("tests", "covariates"):
            names = [entry["name"] for entry in loaded.get(key, ())]
            for name in names:
                if names.count(name) > 1:
                    raise ValidationError(f"Two {key} are called {format_value(name)}: give each its own name.", key)
