"""Converts the observations of a feed (HL7 v2 or FHIR) to records."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np

from goldless import limits
from goldless.intake.column import Column, factorize, factorize_objects
from goldless.intake.context import ReadContext
from goldless.intake.detection.assays import Assay, select_assays
from goldless.intake.errors import FileImportError, Option, make_question, make_size_error, quote
from goldless.intake.layout import FEED_POPULATIONS, ROLES
from goldless.intake.ledger import RecordDisposition
from goldless.intake.limits import MAX_RECORDS
from goldless.intake.normalization import normalize_key, normalize_whitespace
from goldless.intake.records import Records, Status, TestRecords, TimeGetter, format_location
from goldless.intake.timestamps import parse_feed_times
from goldless.intake.vocabulary import FLAGS

QUESTION_CODES = frozenset({
    "95417-2", "95418-0", "95419-8", "95420-6", "95421-4", "77974-4", "82810-3", "65222-2", "11368-8", "30525-0",
    "35659-2", "21612-7", "48767-8", "8251-1",
})  # fmt: skip
"""LOINC codes of ask-at-order-entry questions and of comments, which senders often do not mark as such."""
CONTROL_ROLES = frozenset("BCEFOQRV")
"""HL7 table 0369: blind, calibration, quality control, proficiency and replicate specimens."""
NON_PRODUCTION_IDS = frozenset("DT")
"""HL7 table 0103: debugging and training."""

_SPREADSHEET_KEYS = ("shape", "sheet", "header_row", "header_rows", "transposed", "filter", "fill_down", *ROLES)
_UNDECIDED = RecordDisposition.OTHER_TEST
_NO_ALIASES = ("",)
_NO_ASSAY = Assay(_NO_ALIASES)


@dataclass(slots=True)
class Observation:
    row: int
    disposition: RecordDisposition = RecordDisposition.OTHER_TEST
    """Any other disposition excludes the observation, whichever tests are selected."""
    assay: Assay = _NO_ASSAY
    value: str = ""
    flag: str = ""
    unit: str = ""
    code_system: str = ""
    status: Status = Status.FINAL
    specimen: Hashable = None
    patient: Hashable = None
    population: tuple[str, str] = ("", "")
    """A name, and a qualifier that distinguishes facilities with the same name."""
    version_id: Hashable = None
    sub_id: str = ""
    collected_at: str = ""
    issued_at: str = ""
    sent_at: str = ""
    is_production: bool = True
    covariates: tuple[str, ...] = ()
    """The text of each covariate that is read."""

    @property
    def is_result(self) -> bool:
        return self.disposition is _UNDECIDED


def make_aliases(*candidates: str) -> tuple[str, ...]:
    """Return a code and its aliases as a field of Assay."""
    return tuple(filter(None, map(normalize_whitespace, filter(None, candidates)))) or _NO_ALIASES


def combine_value_and_flags(value: str, flags: Iterable[str]) -> tuple[str, str]:
    """Return the value and the one flag of FLAGS that applies, if any.

    Without a value, any other flag but N (normal) becomes an unknown value, so that it is asked about.
    """
    keys = {flag.strip().casefold() for flag in flags} - {""}
    decisive = keys & FLAGS.keys()
    if len({FLAGS[flag] for flag in decisive}) == 1:
        return value, min(decisive)
    return value or (f"flag {' '.join(sorted(keys)).upper()}" if keys - {"n"} else ""), ""


def get_population_source(context: ReadContext) -> str | None:
    """Validate the layout for a feed, and return its `population`."""
    layout = context.given_layout
    for key in _SPREADSHEET_KEYS:
        if key != "population" and layout.get(key) is not None:
            raise FileImportError(
                "unused_setting", f"`{key}` is for spreadsheets, and this is a feed: leave it out.", key
            )
    source = layout.get("population")
    if source is not None and source not in FEED_POPULATIONS:
        message = f"In a feed, `population` is sender, performer or location, not {quote(source)}."
        raise make_question(
            "unknown_column", message, "population", [(name, f"By {name}") for name in FEED_POPULATIONS]
        )
    return None if source is None else str(source)


def build_feed_records(row_label: str, observations: list[Observation], context: ReadContext) -> Records:
    if len(observations) > MAX_RECORDS:
        raise make_size_error("observations", MAX_RECORDS)
    _exclude_non_production(observations, context)
    results = [observation for observation in observations if observation.is_result]
    if not results:
        raise FileImportError(
            "no_results", "The file holds no test results: send ORU^R01 messages or FHIR Observations."
        )
    if "group_by" not in context.given_layout and all(result.specimen is None for result in results):
        context.layout["group_by"] = "patient"
        context.notes["no_specimens"] = "The file names no specimens, so results were grouped by patient."
    context.layout.setdefault("group_by", "specimen")
    _qualify_shared_codes(results)
    _complete_amendments(results)

    tests = _select_tests(observations, context)
    rows = np.array([observation.row for observation in observations], dtype=np.int64)
    if tests and context.layout["group_by"] == "specimen":
        _check_specimen_ids(row_label, observations, tests)
    if "tests" not in context.given_layout and 1 < len(tests) <= limits.MAX_TESTS:
        _ask_for_tests(tests, context)

    def get_values(attribute: str) -> list[Any]:
        return list(map(attrgetter(attribute), observations))

    def make_time_getter(attribute: str) -> TimeGetter:
        return cache(partial(parse_feed_times, get_values(attribute)))

    return Records(
        row_label,
        rows,
        np.array([observation.disposition for observation in observations], dtype=np.int8),
        tests,
        factorize_objects(o.specimen or (o.patient, o.collected_at) for o in observations),
        is_feed=True,
        patient_ids=factorize_objects(get_values("patient")),
        population=_name_populations(observations) if context.given_layout.get("population") else None,
        statuses=np.array([observation.status for observation in observations], dtype=np.int64),
        version_ids=factorize_objects(get_values("version_id")),
        sub_ids=factorize_objects(observation.sub_id or None for observation in observations),
        get_collection_times=make_time_getter("collected_at"),
        issue_time_getters=[make_time_getter("issued_at"), make_time_getter("sent_at")],
        covariates=[
            (layout, Column.from_cells(o.covariates[index] if o.covariates else "" for o in observations))
            for index, layout in enumerate(context.get_covariates())
        ],
    )


def _exclude_non_production(observations: list[Observation], context: ReadContext) -> None:
    others = [observation for observation in observations if not observation.is_production]
    if len(others) == len(observations) > 0:
        note = "Every message is marked as training or debugging, not as production."
        question = FileImportError("not_production", f"{note} Such messages usually hold invented results.")
        context.add_doubt(question, note, "These are real results")
        return
    for observation in others:
        observation.disposition = RecordDisposition.NOT_PRODUCTION


def _qualify_shared_codes(results: list[Observation]) -> None:
    """The same code in two coding systems denotes two tests, unless it has the same name in both."""
    names_by_code: dict[str, set[tuple[str, str]]] = {}
    for code, system in {(result.assay.code, result.code_system) for result in results if result.code_system}:
        names_by_code.setdefault(code[0], set()).add((system, normalize_key(code[-1])))
    shared = {
        code for code, pairs in names_by_code.items() if all(len(set(part)) > 1 for part in zip(*pairs, strict=True))
    }
    for result in results if shared else ():
        if (code := result.assay.code)[0] in shared and result.code_system:
            result.assay = result.assay._replace(code=(f"{result.code_system}|{code[0]}", *code))


def _select_tests(observations: list[Observation], context: ReadContext) -> list[TestRecords]:
    assays: dict[tuple[str, ...], Assay] = {}
    row_assays = [o.assay if o.disposition is _UNDECIDED else None for o in observations]
    spelling_codes, example_indices = factorize(factorize_objects(row_assays))
    keys = []
    for assay in (row_assays[index] for index in example_indices):
        keys.append(key := assay and tuple(normalize_key(aliases[0]) for aliases in assay))
        if key and assay:
            assays.setdefault(key, assay)
    assay_codes = factorize_objects(keys)[spelling_codes]
    values, flags, units = (
        Column.from_cells(map(attrgetter(name), observations)) for name in ("value", "flag", "unit")
    )
    tests = select_assays(list(assays.values()), assay_codes, values, flags, context)
    return [replace(test, units=units.take(np.asarray(test.selection))) for test in tests]


def _check_specimen_ids(row_label: str, observations: list[Observation], tests: list[TestRecords]) -> None:
    indices = np.sort(np.concatenate([np.asarray(test.selection) for test in tests])).tolist()
    if rows := [observations[index].row for index in indices if observations[index].specimen is None]:
        location = format_location(row_label, np.array(rows))
        message = f"There is no specimen id for {location}: add it, or set `group_by` to patient."
        raise make_question("incomplete_rows", message, "group_by", [("patient", "One subject is a patient")])


def _ask_for_tests(tests: list[TestRecords], context: ReadContext) -> None:
    names = [test.name for test in tests]
    message = (
        "A job on a feed must name its tests, since one message may hold tests of different diseases. "
        f"Put those of one disease in the job's `tests`. The feed has: {'; '.join(names[:20])}."
    )
    option = Option(f"All {len(tests)} tests are for one disease", {"tests": [test.layout for test in tests]})
    question = FileImportError("tests_needed", message, "tests", names, options=[option])
    context.add_doubt(question, "These are all the tests in the feed: keep only those of one disease.")


def _name_populations(observations: list[Observation]) -> Column:
    pairs = {observation.population for observation in observations if observation.is_result}
    qualifier_counts = Counter(normalize_key(name) for name, qualifier in pairs if qualifier)
    names = {
        (name, qualifier): f"{name} ({qualifier})" if qualifier and qualifier_counts[normalize_key(name)] > 1 else name
        for name, qualifier in pairs
    }
    return Column.from_cells(names.get(observation.population, "") for observation in observations)


def _complete_amendments(results: list[Observation]) -> None:
    """Copy to each correction or retraction the method, time and ids that it omits, from the result that it amends."""
    amending_statuses = (Status.CORRECTED, Status.RETRACTED)
    amendments = [result for result in results if result.status in amending_statuses]
    if not amendments:
        return
    by_subject: dict[Hashable, list[Observation]] = {}
    by_version: dict[Hashable, list[Observation]] = {}
    for result in results:
        if result.status is not Status.RETRACTED:
            by_subject.setdefault((result.specimen or result.patient, result.assay.code[0]), []).append(result)
            by_version.setdefault(result.version_id, []).append(result)
    for amendment in amendments:
        code = amendment.assay.code[0]
        is_minimal = amendment.version_id is not None and (not code or amendment.specimen is None)
        originals = [
            result
            for result in (by_version.get(amendment.version_id, []) if is_minimal else [])
            if result is not amendment
            and amendment.patient in (None, result.patient)
            and code in ("", result.assay.code[0])
        ] or by_subject.get((amendment.specimen or amendment.patient, code), [])
        originals = [
            result for result in originals if result is not amendment and is_compatible(amendment.assay, result.assay)
        ]
        if originals:
            original = max(
                originals,
                key=lambda result: (result.assay == amendment.assay, result.collected_at == amendment.collected_at),
            )
            amendment.assay, amendment.collected_at = original.assay, original.collected_at
            amendment.specimen = amendment.specimen or original.specimen
            amendment.patient = amendment.patient or original.patient
            amendment.population = amendment.population if amendment.population[0] else original.population


def is_compatible(partial_assay: Assay, assay: Assay) -> bool:
    """Return whether the method and the device of `partial_assay` are each absent or equal to those of `assay`."""
    return partial_assay.method[0] in ("", assay.method[0]) and partial_assay.device[0] in ("", assay.device[0])
