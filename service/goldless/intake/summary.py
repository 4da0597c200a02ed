"""States in sentences how a file was read. They are stored with the job, so they quote no cell and no heading."""

from collections.abc import Iterator, Mapping
from typing import Any

from goldless.formatting import format_list
from goldless.intake.layout import ROLES, FileLayout, TestLayout, is_graded
from goldless.intake.ledger import REASON_LABELS
from goldless.intake.vocabulary import MEANING_BY_NAME, get_layout_meanings

MAX_SENTENCES = 300
MAX_SENTENCE_LENGTH = 2_000

_FORMAT_LABELS = {
    "csv": "delimited text",
    "xlsx": "an xlsx workbook",
    "xls": "an xls workbook",
    "ods": "an ods workbook",
    "hl7": "HL7 v2 messages",
    "fhir": "FHIR resources",
}
_SHAPE_LABELS = {
    "wide": "with one row for each subject",
    "long": "with one row for each result",
    "counts": "with one row for each pattern of results",
    "cross_table": "as a cross-table of counts",
}
_RULE_TEMPLATES = {
    "conflicts": "Where final results disagreed, the rule was: {}.",
    "revisits": "Of a patient's visits, the {} was used.",
    "no_population": "For subjects with no population, the rule was: {}.",
    "missing_covariates": "For subjects with a missing covariate, the rule was: {}.",
    "decimal_mark": 'The decimal mark was "{}".',
    "absent_results": "For a test that lists only positive results, a subject with no record was counted as {}.",
    "id_scope": "Ids with no assigning authority were taken to be unique within each {}.",
    "modifier_extensions": "For Observations with a modifier extension, the rule was: {}.",
}


def summarize_reading(ledger: Mapping[str, Any], layout: FileLayout) -> list[str]:
    return [sentence[:MAX_SENTENCE_LENGTH] for sentence in _generate_sentences(ledger, layout)][:MAX_SENTENCES]


def _generate_sentences(ledger: Mapping[str, Any], layout: FileLayout) -> Iterator[str]:
    shape = f", {_SHAPE_LABELS[ledger['shape']]}" if "shape" in ledger else ""
    yield f"The file was read as {_FORMAT_LABELS[ledger['format']]}{shape}."
    if isinstance(sheets := layout.get("sheet"), list):
        yield f"{len(sheets):,} sheets were read as one table."
    if "columns" in ledger and ledger["shape"] != "cross_table":
        yield from _describe_columns(ledger["columns"])
    elif layout.get("population") and "shape" not in ledger:
        yield f"The populations are given by the {layout['population']}."
    if unused_count := sum(assay["use"] == "left" for assay in ledger.get("assays", ())):
        yield f"{unused_count:,} of the {len(ledger['assays']):,} tests in the file were not used."
    if layout.get("group_by") == "patient":
        yield "Results were grouped by patient."
    for test in layout["tests"]:
        yield from _describe_test(test, ledger["tests"][test["name"]], layout)
    for key, template in _RULE_TEMPLATES.items():
        if rule := layout.get(key):
            yield template.format(str(rule).replace("_", " "))
    yield f"{ledger['used']:,} of {ledger['read']:,} records were used, for {ledger['subjects']:,} subjects."
    if reasons := [f"{count:,} {REASON_LABELS[reason]}" for reason, count in ledger["left_out"].items()]:
        yield f"Records left out: {'; '.join(reasons)}."


def _describe_columns(columns: list[dict[str, Any]]) -> Iterator[str]:
    def format_positions(use: str) -> str:
        # A generated column is named, since its position does not exist in the file.
        return format_list(
            [
                f"the {column['heading'].strip('()')} names"
                if column["heading"] in ("(sheet)", "(block)")
                else f"column {column['position']}"
                for column in columns
                if column["use"] == use and (use != "left" or column["reason"] != "empty")
            ]
        )

    uses = [f"{use}: {positions}" for use in ("results", "covariate", *ROLES) if (positions := format_positions(use))]
    yield f"Columns used for {'; '.join(uses)}."
    if positions := format_positions("left"):
        yield f"Not used: {positions}."


def _describe_test(test: TestLayout, counts: Mapping[str, Any], layout: FileLayout) -> Iterator[str]:
    clauses = [f"{meaning} if {bound}" for meaning, bound in test.get("cutoff", {}).items()]
    if "unit_cutoffs" in test:
        clauses.append(f"separate rules for {len(test['unit_cutoffs'])} of its units")
    meanings = get_layout_meanings(layout, test)
    blank_meaning = meanings.pop("", None)
    if is_graded(test):
        clauses.append(f"read as {test['type']}")
    clauses += [f"a blank counted as {name}" for name, meaning in MEANING_BY_NAME.items() if meaning == blank_meaning]
    if meanings:
        clauses.append(f"the layout gave the meaning of {len(meanings):,} value{'s' * (len(meanings) > 1)}")
    if counts.get("equivocal"):
        rule = "a middle level" if counts["equivocal_as"] == "middle" else counts["equivocal_as"]
        clauses.append(f"{counts['equivocal']:,} equivocal counted as {rule}")
    if clauses:
        yield f"{test['name']}: {'; '.join(clauses)}."
