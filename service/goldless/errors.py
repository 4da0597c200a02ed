"""Errors whose message is written for the user, and is safe to display and store."""


class AnalysisError(Exception):
    """A valid job that failed for a reason that a retry would not remove."""
