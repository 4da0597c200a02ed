"""Selects one result where a subject has several for the same test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from goldless.arrays import Bools, Ints, Patterns
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.coded_values import Grading, TestCoding
from goldless.intake.column import NO_ID, factorize
from goldless.intake.errors import Option, make_question, quote
from goldless.intake.layout import FileLayout
from goldless.intake.ledger import RecordDisposition
from goldless.intake.records import Records, Status, TestRecords, TimeGetter
from goldless.intake.vocabulary import MEANING_BY_NAME

_DEFAULT_VISIT_DAYS = 30
_SECONDS_PER_DAY = 86_400
_CONFLICT_LABELS = {
    "first": "Take the first result",
    "last": "Take the last result",
    "positive": "Take the positive result",
    "negative": "Take the negative result",
    "missing": "Count the result as missing",
}


@dataclass
class TestOutcomes:
    """The meaning and the current disposition of each of one test's records."""

    test: TestRecords
    indices: Ints
    """Into the arrays of `Records`."""
    meanings: Patterns
    dispositions: Patterns
    grading: Grading | None
    conflict_offsets: list[int] = field(default_factory=list)
    """Into `indices`."""

    @classmethod
    def from_coding(cls, records: Records, test: TestRecords, indices: Ints, coding: TestCoding) -> TestOutcomes:
        dispositions = (coding.meanings == MISSING) * np.int8(RecordDisposition.NO_RESULT)
        if records.statuses is not None:
            statuses = records.statuses[test.selection]
            dispositions[statuses == Status.RETRACTED] = RecordDisposition.RETRACTED
            dispositions[statuses == Status.PRELIMINARY] = RecordDisposition.PRELIMINARY
            dispositions[statuses == Status.CANCELLED] = RecordDisposition.NO_RESULT
        return cls(test, indices, coding.meanings, dispositions, coding.grading)

    def take(self, offsets: Ints) -> TestOutcomes:
        grading = self.grading and replace(self.grading, ranks=self.grading.ranks[offsets])
        return TestOutcomes(
            self.test, self.indices[offsets], self.meanings[offsets], self.dispositions[offsets], grading
        )

    @property
    def result_codes(self) -> Ints | Patterns:
        """Equal for records with equal results."""
        return self.grading.ranks if self.grading else self.meanings

    @property
    def is_used(self) -> Bools:
        return self.dispositions == np.int8(RecordDisposition.USED)  # type: ignore[no-any-return]


def _iterate_groups(keys: Ints, mask: Bools) -> Iterator[list[int]]:
    """Yield the offsets within `mask`, grouped by key."""
    offsets = np.flatnonzero(mask)
    offsets = offsets[np.argsort(keys[offsets], kind="stable")]
    if offsets.size:
        yield from (group.tolist() for group in np.split(offsets, np.flatnonzero(np.diff(keys[offsets])) + 1))


def _sort_by_time(group: list[int], indices: Ints, time_getters: Sequence[TimeGetter | None]) -> list[int]:
    """Sort by each time that the whole group has, and then by position in the file."""
    all_times = (get_times()[indices[group]] for get_times in time_getters if get_times)
    sort_keys = [times for times in all_times if not np.isnan(times).any()]
    return [group[rank] for rank in np.lexsort([np.array(group), *reversed(sort_keys)])]


def _sort_by_collection(group: list[int], outcomes: TestOutcomes, records: Records) -> list[int]:
    return _sort_by_time(group, outcomes.indices, [records.get_collection_times, *records.issue_time_getters])


def resolve_duplicates(records: Records, specimen_ids: Ints, tests: list[TestOutcomes], rule: str | None) -> None:
    """Leave at most one used result for each test and specimen. Without a `rule`, conflicts are only recorded."""
    repeated, selection = np.zeros(0, dtype=np.int64), None
    for outcomes in tests:
        keys = specimen_ids[outcomes.test.selection]
        if not (isinstance(selection, slice) and isinstance(outcomes.test.selection, slice)):  # Else the same records.
            repeated, selection = np.flatnonzero((np.bincount(keys) > 1).take(keys)), outcomes.test.selection
        if repeated.size:
            subset = outcomes.take(repeated)
            _resolve_groups(records, factorize(keys[repeated])[0], subset, rule)
            outcomes.dispositions[repeated] = subset.dispositions
            outcomes.conflict_offsets = repeated[subset.conflict_offsets].tolist()


def _resolve_groups(records: Records, keys: Ints, outcomes: TestOutcomes, rule: str | None) -> None:
    key_count, meanings, dispositions = int(keys.max()) + 1, outcomes.result_codes, outcomes.dispositions
    if records.statuses is not None:
        statuses = records.statuses[outcomes.indices]
        is_amendment = np.isin(statuses, (Status.CORRECTED, Status.RETRACTED))
        is_amended = np.bincount(keys[is_amendment], minlength=key_count) > 0
        for group in _iterate_groups(keys, is_amended[keys] & (statuses <= Status.RETRACTED)):
            for subgroup in _split_by_sub_id(records, outcomes, group):
                _apply_amendments(records, outcomes, statuses, subgroup)

    used = np.flatnonzero(outcomes.is_used)
    first_by_key = np.empty(key_count, dtype=np.int64)
    first_by_key[keys[used[::-1]]] = used[::-1]
    originals = first_by_key[keys[used]]
    has_conflict = np.bincount(keys[used[meanings[used] != meanings[originals]]], minlength=key_count) > 0
    is_conflicting = outcomes.is_used & has_conflict[keys]
    dispositions[used[used != originals]] = RecordDisposition.DUPLICATE
    if rule is None:
        outcomes.conflict_offsets = np.flatnonzero(is_conflicting).tolist()
        return
    for group in _iterate_groups(keys, is_conflicting):
        dispositions[group] = RecordDisposition.CONFLICTING
        if rule in ("first", "last"):
            dispositions[_sort_by_collection(group, outcomes, records)[0 if rule == "first" else -1]] = (
                RecordDisposition.USED
            )
        elif rule != "missing" and outcomes.grading:
            dispositions[(max if rule == "positive" else min)(group, key=meanings.__getitem__)] = RecordDisposition.USED
        elif rule != "missing":
            # If no result has the preferred meaning, an equivocal one is closer to it than its opposite.
            preferred = MEANING_BY_NAME[rule]
            best = min(group, key=lambda offset: (meanings[offset] != preferred, meanings[offset] == 1 - preferred))
            dispositions[best] = RecordDisposition.USED


def _split_by_sub_id(records: Records, outcomes: TestOutcomes, group: list[int]) -> list[list[int]]:
    """An amendment applies only to results with its OBX-4, provided that every record of the group has one."""
    if records.sub_ids is None or NO_ID in (sub_ids := records.sub_ids[outcomes.indices[group]].tolist()):
        return [group]
    subgroups: dict[int, list[int]] = {}
    for offset, sub_id in zip(group, sub_ids, strict=True):
        subgroups.setdefault(sub_id, []).append(offset)
    return list(subgroups.values())


def _apply_amendments(records: Records, outcomes: TestOutcomes, statuses: Ints, group: list[int]) -> None:
    """Apply the corrections and retractions among the records of one result."""
    if len(group) == 1:
        return
    meanings, dispositions = outcomes.result_codes, outcomes.dispositions
    version_ids = dict.fromkeys(group, NO_ID)
    if records.version_ids is not None:
        version_ids = dict(zip(group, records.version_ids[outcomes.indices[group]].tolist(), strict=True))
    has_one_correction = [statuses[offset] for offset in group if statuses[offset] != Status.FINAL] == [
        Status.CORRECTED
    ]
    needs_sorting = records.is_feed or not has_one_correction
    ordered = _sort_by_time(group, outcomes.indices, records.issue_time_getters) if needs_sorting else group

    for rank, retraction in enumerate(ordered):
        if statuses[retraction] != Status.RETRACTED:
            continue
        targets = ordered[:rank]
        if version_ids[retraction] != NO_ID:
            # Retracting an Observation does not affect a different Observation that replaced it.
            versions = [n for n in group if n != retraction and version_ids[n] == version_ids[retraction]]
            targets = versions or [offset for offset in targets if meanings[retraction] in (MISSING, meanings[offset])]
        dispositions[targets] = RecordDisposition.RETRACTED

    remaining = [offset for offset in ordered if dispositions[offset] != RecordDisposition.RETRACTED]
    corrections = [offset for offset in remaining if statuses[offset] == Status.CORRECTED]
    if not corrections:
        return
    latest = corrections[-1]
    earlier_meanings = {int(meanings[offset]) for offset in remaining[: remaining.index(latest)]}
    for offset in remaining:
        # The original may be delivered after its correction; only a later result with a new meaning conflicts with it.
        is_new = earlier_meanings and int(meanings[offset]) not in earlier_meanings
        if offset != latest and not is_new:
            is_duplicate = statuses[offset] == Status.CORRECTED and meanings[offset] == meanings[latest]
            dispositions[offset] = RecordDisposition.DUPLICATE if is_duplicate else RecordDisposition.REPLACED


def reject_conflicts(records: Records, tests: list[TestOutcomes], layout: FileLayout) -> None:
    conflicts = {o.test.name: o.indices[o.conflict_offsets] for o in tests if o.conflict_offsets}
    if not conflicts:
        return
    locations = [f"{quote(name)} in {records.format_location(indices)}" for name, indices in conflicts.items()]
    message = (
        f"The same subject has final results that disagree: {'; '.join(locations[:8])}. Set `conflicts` in the layout "
        "to first, last, positive, negative or missing; or, if these are different subjects, set `id`."
    )
    separate_rows = Option("Each row is a different subject", {"id": None, "patient": None, "group_by": "specimen"})
    raise make_question(
        "conflicting_results",
        message,
        "conflicts",
        _CONFLICT_LABELS.items(),
        *[separate_rows] * (layout.get("shape") == "wide"),
        rows=records.get_first_rows(np.unique(np.concatenate(list(conflicts.values())))),
    )


def keep_one_visit(records: Records, patient_ids: Ints, tests: list[TestOutcomes], layout: FileLayout) -> None:
    """A patient has several visits if one test has two specimens, or if the results span more than `visit_days`."""
    patient_count = int(patient_ids.max()) + 1
    used_by_test = [outcomes.indices[outcomes.is_used] for outcomes in tests]
    used = np.unique(np.concatenate(used_by_test))
    times = records.get_collection_times() if records.get_collection_times else np.full(len(patient_ids), np.nan)
    earliest, latest = np.full(patient_count, np.nan), np.full(patient_count, np.nan)
    np.fmin.at(earliest, patient_ids[used], times[used])
    np.fmax.at(latest, patient_ids[used], times[used])
    visit_days = layout.get("visit_days", _DEFAULT_VISIT_DAYS)
    visit_seconds = (visit_days + 1) * _SECONDS_PER_DAY
    repeat_masks = [np.bincount(patient_ids[indices], minlength=patient_count) > 1 for indices in used_by_test]
    has_revisit = np.logical_or.reduce([latest - earliest >= visit_seconds, *repeat_masks])
    if not has_revisit.any():
        return
    if "revisits" not in layout:
        indices = used[has_revisit[patient_ids[used]]]
        message = (
            f"{has_revisit.sum():,} of the patients have several visits: a test on several specimens, or results more "
            f"than {visit_days} days apart ({records.format_location(indices)}). Set `revisits` to first or last."
        )
        labels = [("first", "Take the first visit"), ("last", "Take the last visit")]
        raise make_question("patient_came_back", message, "revisits", labels, rows=records.get_first_rows(indices))
    keeps_first = layout["revisits"] == "first"
    is_other_visit = np.abs(times - (earliest if keeps_first else latest)[patient_ids]) >= visit_seconds
    for outcomes, is_repeated in zip(tests, repeat_masks, strict=True):
        keys = patient_ids[outcomes.indices]
        outcomes.dispositions[outcomes.is_used & is_other_visit[outcomes.indices]] = RecordDisposition.OTHER_VISIT
        for group in _iterate_groups(keys, outcomes.is_used & is_repeated[keys]):
            ordered = _sort_by_collection(group, outcomes, records)
            outcomes.dispositions[ordered[1:] if keeps_first else ordered[:-1]] = RecordDisposition.OTHER_VISIT
