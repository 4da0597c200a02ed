"""Describes how an uploaded file was read."""

from goldless.formatting import format_count, format_list
from goldless.intake.ledger import REASON_LABELS
from goldless.presentation.stored_job import StoredJob, StoredLedger


def list_exclusions(ledger: StoredLedger) -> list[str]:
    """Return a phrase such as "3 with no result" for each reason why records were left out."""
    return [f"{count:,} {REASON_LABELS.get(reason, reason)}" for reason, count in ledger.left_out.items() if count]


def describe_record_counts(ledger: StoredLedger) -> str:
    opening = f"The data were read from a file of {format_count(ledger.read, 'record')}"
    if not (exclusions := list_exclusions(ledger)):
        return f"{opening}, none of which was left out."
    excluded_count = ledger.read - ledger.used
    verb = "was" if excluded_count == 1 else "were"
    return f"{opening}, of which {excluded_count:,} {verb} left out ({format_list(exclusions, limit=None)})."


def describe_edits(job: StoredJob) -> list[str]:
    """Return a sentence if the job's counts are no longer those that its ledger describes."""
    file_count = job.ledger.subjects if job.ledger else None
    if file_count is None or file_count == job.dataset.subject_count:
        return []
    return [
        f"The counts were changed after the file was read: it gave {format_count(file_count, 'subject')}, "
        f"and the analysis has {job.dataset.subject_count:,}."
    ]


def describe_reading(job: StoredJob) -> list[str]:
    """Return the ledger's summary and notes. A ledger of stored format 1 has no summary."""
    if (ledger := job.ledger) is None:
        return []
    summary = ledger.summary or [describe_record_counts(ledger)]
    return [*summary, *(note.message for note in ledger.notes), *describe_edits(job)]
