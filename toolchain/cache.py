"""A per-user cache of build outputs."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from toolchain import log_progress

CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "goldless-build"


def hash_inputs(inputs: list[str]) -> str:
    return hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:12]


def get_cached_directory(
    name: str, inputs: list[str], build: Callable[[Path], None], root: Path = CACHE_DIRECTORY
) -> Path:
    """Return the directory that `build` populates, calling it once for each value of `inputs`.

    The directory is populated in place, because conda environments are not relocatable. A marker file distinguishes
    a complete build from an interrupted one, and a file lock serializes concurrent builds.
    """
    directory = root / f"{name}-{hash_inputs(inputs)}"
    marker = directory / ".finished"
    root.mkdir(parents=True, exist_ok=True)
    with (root / f"{directory.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            log_progress(f"building {directory}")
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            marker.touch()
    return directory
