"""A progress bar for terminals and notebooks."""

import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from goldless.progress import Progress, ignore_progress

DELAY_SECONDS = 1.0
_FORMAT = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"


# tqdm is generic only in its stubs.
class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # The monitor is a thread that would outlive the bar.


# The default lock is multiprocessing's, and creating it fixes the process's start method.
_Bar.set_lock(threading.RLock())


@contextmanager
def show_progress(enabled: bool | None, delay_seconds: float = DELAY_SECONDS) -> Iterator[Progress]:
    """Yield a callback that draws a bar on standard error. If `enabled` is None, only in a terminal or a notebook."""
    if enabled is None:
        enabled = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not enabled:
        yield ignore_progress
        return
    # tqdm's own measurement hides the bar in a terminal that reports a size of 0.
    columns, lines = shutil.get_terminal_size()
    options: dict[str, Any] = {"ncols": columns - 1, "nrows": lines, "bar_format": _FORMAT, "leave": False}
    with _Bar(total=1, desc="starting", delay=delay_seconds, miniters=0, **options) as bar:

        def update_bar(fraction: float, stage: str) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        yield update_bar
