"""External programs that some tests require."""

import os
import shutil
from pathlib import Path

import pytest


def require_program(name):
    """Return the program's path. If it is missing, skip the test, or fail it under CI."""
    # Debian keeps PostgreSQL's server programs off the PATH.
    directories = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    if not (path := shutil.which(name, path=os.pathsep.join(directories))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
