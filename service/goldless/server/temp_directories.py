"""Temporary directories held by a file lock, so that those left by a killed process can be found and removed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "goldless-"


def _lock_directory(directory: Path) -> int:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def remove_stale_directories(parent: Path) -> None:
    """Remove the directories that no process has locked."""
    for directory in parent.glob(f"{_PREFIX}*.live"):
        with suppress(OSError):
            descriptor = _lock_directory(directory)
            shutil.rmtree(directory, ignore_errors=True)
            os.close(descriptor)


@contextmanager
def create_locked_temp_directory(parent: Path) -> Iterator[Path]:
    """Yield a private directory that stays locked while this process or any fork of it is running."""
    remove_stale_directories(parent)
    directory = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    descriptor = _lock_directory(directory)
    directory = directory.rename(f"{directory}.live")  # After locking, so that it never appears stale.
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        os.close(descriptor)
