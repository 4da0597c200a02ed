"""Detection of a full disk, and the space that lets SQLite delete jobs from one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MIN_FREE_BYTES = 64 * 2**20
_RESERVE_BYTES = 8 * 2**20
_HEADROOM_BYTES = 2**18
"""Left free by the reserve, for the files that SQLite creates when it opens a database."""


class DiskFullError(Exception):
    pass


def is_disk_full(directory: Path) -> bool:
    disk = shutil.disk_usage(directory)
    return disk.free < min(_MIN_FREE_BYTES, disk.total / 3)


class DiskReserve:
    """A file that holds disk space, so that other programs cannot use it. The caller serializes access."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / "reserved-space"

    def allocate(self) -> None:
        """Grow the file to its full size, or as far as the free space allows."""
        with suppress(OSError), self._path.open("ab") as file:
            disk = shutil.disk_usage(self._path)
            missing_bytes = min(_RESERVE_BYTES, disk.total // 8) - file.tell()
            # Random bytes, because a file system may compress zeros.
            file.write(os.urandom(max(0, min(missing_bytes, disk.free - _HEADROOM_BYTES))))

    @contextmanager
    def release(self) -> Iterator[None]:
        with suppress(FileNotFoundError):
            os.truncate(self._path, 0)
        try:
            yield
        finally:
            self.allocate()
