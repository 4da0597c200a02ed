"""Groups records into subjects, each with at most one result for each test."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Bools, Ints, Patterns
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.coded_values import TestCoding
from goldless.intake.aggregation.deduplication import TestOutcomes, resolve_duplicates
from goldless.intake.aggregation.populations import assign_populations
from goldless.intake.column import NO_ID, combine_codes, count_distinct, factorize, separate_null_ids
from goldless.intake.context import ReadContext
from goldless.intake.errors import make_question, quote
from goldless.intake.records import Records, Status

GROUPING_LABELS = (("specimen", "One subject is a specimen"), ("patient", "One subject is a patient"))


@dataclass(frozen=True)
class Subjects:
    ids: Ints
    """Of each record."""
    population_codes: Ints
    """Of each record."""
    population_names: list[str]
    tests: list[TestOutcomes]
    has_one_record_each: bool
    """Whether `ids` is 0, 1, 2 and so on."""

    def build_results(self) -> Patterns:
        """Return the used results as a matrix of tests by subjects."""
        results = np.full((len(self.tests), int(self.ids.max()) + 1), MISSING, dtype=np.int8)
        for row, outcomes in zip(results, self.tests, strict=True):
            selection, is_used = outcomes.test.selection, outcomes.is_used
            if self.has_one_record_each:
                row[selection] = outcomes.meanings | (is_used.view(np.int8) - 1)  # MISSING has all bits set.
            else:
                row[self.ids[selection][is_used]] = outcomes.meanings[is_used]
        return results

    def build_ranks(self, outcomes: TestOutcomes) -> Ints:
        """Return each subject's used result of a graded test, as an index into its `results`, or MISSING."""
        ranks, is_used = np.full(int(self.ids.max()) + 1, MISSING), outcomes.is_used
        ranks[self.ids[outcomes.indices[is_used]]] = outcomes.result_codes[is_used]
        return ranks


def group_subjects(records: Records, codings: list[TestCoding], context: ReadContext) -> Subjects:
    is_by_patient = context.layout.get("group_by") == "patient"
    ids = _get_patient_ids(records) if is_by_patient else records.specimen_ids
    population_codes, population_names = assign_populations(records, ids, context.layout)
    subject_ids = _scope_ids_to_populations(records, ids, population_codes, context)
    specimen_ids = factorize(subject_ids * len(ids) + records.specimen_ids)[0] if is_by_patient else subject_ids

    all_indices = np.arange(len(ids))
    tests = [
        TestOutcomes.from_coding(records, test, all_indices[test.selection], coding)
        for test, coding in zip(records.tests, codings, strict=True)
    ]
    has_one_record_each = np.array_equal(subject_ids, all_indices)
    if not is_by_patient and "group_by" not in context.given_layout:
        _check_specimens(records, specimen_ids, tests, context)
    if not has_one_record_each:
        resolve_duplicates(records, specimen_ids, tests, context.layout.get("conflicts"))
    return Subjects(subject_ids, population_codes, population_names, tests, has_one_record_each)


def _find_inconsistent(keys: Ints, values: Ints) -> Ints:
    """Return the indices whose key occurs with more than one value."""
    value_by_key = np.empty(keys.max(initial=0) + 1, dtype=np.int64)
    value_by_key[keys] = values
    return np.flatnonzero(np.isin(keys, keys[value_by_key[keys] != values]))


def _scope_ids_to_populations(records: Records, ids: Ints, population_codes: Ints, context: ReadContext) -> Ints:
    """The same id in two populations is two subjects, unless that would separate the tests of one specimen."""
    if records.population is None or not (indices := _find_inconsistent(ids, population_codes)).size:
        return ids
    scoped_ids = combine_codes(ids, population_codes)
    if all(count_distinct(scoped_ids[test.selection]) == count_distinct(ids[test.selection]) for test in records.tests):
        message = (
            f"The results of one subject name different populations ({records.format_location(indices)}). "
            "Make them agree, or set `population` to null."
        )
        labels = [(None, "Count all subjects as one population")]
        raise make_question("two_populations", message, "population", labels, rows=records.get_first_rows(indices))
    context.notes["ids_shared"] = "Some ids occur in several populations; they were read as different subjects."
    return scoped_ids


def _get_patient_ids(records: Records) -> Ints:
    assert records.patient_ids is not None
    has_value = np.zeros(len(records.rows), dtype=bool)
    for test in records.tests:
        has_value[test.selection] |= test.values.where(str.strip)
    if (indices := np.flatnonzero((records.patient_ids == NO_ID) & has_value)).size:
        message = f"There is no patient id for {records.format_location(indices)}: add it, or group by specimen."
        raise make_question(
            "incomplete_rows", message, "group_by", GROUPING_LABELS[:1], rows=records.get_first_rows(indices)
        )
    return separate_null_ids(records.patient_ids)


def _check_specimens(records: Records, specimen_ids: Ints, tests: list[TestOutcomes], context: ReadContext) -> None:
    """Check the default grouping, by specimen, against the patient ids."""
    if (patient_ids := records.patient_ids) is None:
        return
    used_by_test = (outcomes.indices[outcomes.is_used] for outcomes in tests)
    indices_by_test = [indices[patient_ids[indices] != NO_ID] for indices in used_by_test]
    if not (indices := np.concatenate(indices_by_test)).size:
        return
    if records.statuses is not None:  # A result that was filed under the wrong patient is retracted and sent again.
        indices = indices[~np.isin(specimen_ids[indices], specimen_ids[records.statuses != Status.FINAL])]
    if (shared := np.sort(indices[_find_inconsistent(specimen_ids[indices], patient_ids[indices])])).size:
        message = (
            f"One specimen id belongs to different patients ({records.format_location(shared)}). Set `group_by` to "
            "patient if the ids were used twice, or to specimen if one patient has several ids."
        )
        raise make_question("two_patients", message, "group_by", GROUPING_LABELS, rows=records.get_first_rows(shared))
    is_unpaired = _find_paired_tests(patient_ids, indices_by_test) & ~_find_paired_tests(specimen_ids, indices_by_test)
    if is_unpaired.any():
        first, second = (quote(tests[index].test.name) for index in np.argwhere(is_unpaired)[0])
        message = (
            f"{first} and {second} were done on the same patients, but never on the same specimen. "
            "Set `group_by` in the layout to patient to pair them, or to specimen to keep them apart."
        )
        context.add_doubt(
            make_question("separate_specimens", message, "group_by", GROUPING_LABELS),
            "Some tests share patients but never a specimen, so they were not paired: see `group_by`.",
        )


def _find_paired_tests(keys: Ints, indices_by_test: list[Ints]) -> Bools:
    """Return, for each pair of tests, whether any key has a result of both."""
    has_result = np.zeros((len(indices_by_test), keys.max() + 1), dtype=np.float32)
    for row, indices in zip(has_result, indices_by_test, strict=True):
        row[keys[indices]] = 1
    return has_result @ has_result.T > 0
