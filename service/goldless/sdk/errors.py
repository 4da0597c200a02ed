"""The exceptions of the Python API. A local run and a client raise the same ones."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from marshmallow import ValidationError

from goldless.results.common import Finding
from goldless.schemas.errors import flatten_errors

_MAX_LISTED_ERRORS = 20


class GoldlessError(Exception):
    """The base class of the exceptions that goldless raises."""


class ProblemError(GoldlessError):
    """A request was rejected. `problem` is its RFC 9457 problem document."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.errors: Sequence[Mapping[str, str]] = problem.get("errors", ())
        """Each has a `detail`, and a `pointer` into the job."""

    def __str__(self) -> str:
        lines = [
            ": ".join(filter(None, (error.get("pointer") or error.get("parameter"), error["detail"])))
            for error in self.errors[:_MAX_LISTED_ERRORS]
        ]
        options = self.problem.get("question", {}).get("options", ())
        lines += [f"  {option['label']}: layout={option['layout']!r}" for option in options]
        request_id = f", request {self.problem['request_id']}" if "request_id" in self.problem else ""
        return "\n".join(lines) or f"{self.problem['detail']} (HTTP {self.status}{request_id})"


class InvalidJobError(ProblemError, ValueError):
    """The data or an argument is invalid. For a file, `problem["question"]` may list the layouts that would do."""


class JobFailedError(GoldlessError):
    """A valid job did not produce a result. `code` is the job's `error.code`, or "cancelled"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class UnusableResultError(GoldlessError):
    """The estimates are withheld, because the verdict has errors. `findings` are those errors."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = findings

    def __str__(self) -> str:
        lines = [f"- {finding.code}: {finding.message}" for finding in self.findings]
        return "\n".join(["The result is not usable, so its estimates are withheld.", *lines])


def make_argument_error(argument: str, detail: str) -> InvalidJobError:
    return make_invalid_job_error([{"parameter": argument, "detail": detail}])


def make_invalid_job_error(errors: Sequence[Mapping[str, str]], **members: Any) -> InvalidJobError:
    problem = {"type": "about:blank", "title": "Unprocessable Entity", "status": 422, "detail": errors[0]["detail"]}
    return InvalidJobError({**problem, "errors": errors, **members})


@contextmanager
def convert_validation_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        errors = [
            {"pointer": "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path), "detail": text}
            for path, text in flatten_errors(error.messages)
        ]
        question = {"question": error.question} if hasattr(error, "question") else {}
        raise make_invalid_job_error(errors, **question) from None
