"""Measures elapsed time and the peak memory of a process tree."""

import re
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.server import GOLDLESS

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    """The peak resident set size of the largest process, shared libraries included."""


def read_peak_megabytes(process: psutil.Process) -> float:
    """Return the largest peak resident set size of `process` and its descendants."""
    peaks = [0]
    with suppress(psutil.NoSuchProcess):
        for member_process in (process, *process.children(recursive=True)):
            with suppress(OSError):
                peaks += map(int, re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{member_process.pid}/status").read_text()))
    return max(peaks) * 1024 / 1e6


def measure_call(process: psutil.Process, function: Callable[[], object]) -> Measurement:
    for member_process in (process, *process.children(recursive=True)):
        with suppress(OSError):
            Path(f"/proc/{member_process.pid}/clear_refs").write_text("5")  # Resets the peak.
    peaks, finished = [0.0], threading.Event()

    def poll_memory() -> None:
        while not finished.wait(_POLL_SECONDS):
            peaks.append(read_peak_megabytes(process))

    threading.Thread(target=poll_memory, daemon=True).start()
    started_at = time.perf_counter()
    try:
        function()
    finally:
        finished.set()
    return Measurement(time.perf_counter() - started_at, max(*peaks, read_peak_megabytes(process)))


def measure_command(*arguments: str | Path) -> Measurement:
    process = psutil.Popen([GOLDLESS, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    measurement = measure_call(process, process.wait)
    if process.returncode:
        raise RuntimeError(f"goldless {' '.join(map(str, arguments))} exited with {process.returncode}")
    return measurement
