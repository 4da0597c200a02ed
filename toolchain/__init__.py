"""Build tooling. It is not part of the installed package."""

import sys
from pathlib import Path

PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent
VENV_DIRECTORY = PROJECT_DIRECTORY / ".venv"


def log_progress(message: str) -> None:
    # One write per line, so that the messages of concurrent threads do not interleave.
    sys.stderr.write(f"goldless: {message}\n")
