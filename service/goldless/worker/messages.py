"""What a child process sends to its parent. The worker imports these without importing the analyses."""

from dataclasses import dataclass

from goldless.jobs.serialization import SerializedOutcome


@dataclass(frozen=True)
class ProgressUpdate:
    fraction: float
    stage: str | None


@dataclass(frozen=True)
class AnalysisFailure:
    """The analysis raised AnalysisError, whose message is written for the user."""

    message: str


@dataclass(frozen=True)
class InternalError:
    traceback: str
    is_transient: bool
    """The cause is the environment, such as a lack of memory, so a retry may succeed."""


ChildResult = SerializedOutcome | AnalysisFailure | InternalError
