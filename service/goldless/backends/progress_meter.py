"""Turns a sampler's heartbeats into a job's progress, which never decreases."""

import time

from goldless.progress import Progress

_MIN_INTERVAL_SECONDS = 0.2
# The part of a step that is measured by time is 29% done after this long, and 70% done after ten times as long.
_TIME_SCALE_SECONDS = 15.0


class ProgressMeter:
    """A run has an unknown number of steps, so each takes a share of the progress that remains."""

    def __init__(self, progress: Progress) -> None:
        self.stage = "sampling"
        self._progress, self._fraction = progress, 0.02
        self.begin_step(0.0)

    def begin_step(self, share: float, min_fraction: float = 0.0) -> None:
        self._start = self._fraction = max(self._fraction, min_fraction)
        self._width = share * (1 - self._start)
        self._start_time = self._report_time = time.monotonic()
        self._known_fraction = 0.0
        self._progress(self._fraction, self.stage)

    def receive_heartbeat(self, fraction: float | None) -> None:
        now = time.monotonic()
        if fraction is not None:
            self._known_fraction = min(fraction, 1.0)
        if now - self._report_time < _MIN_INTERVAL_SECONDS:
            return
        # The part that depends on time covers warm-up and diagnostics, whose lengths are unknown.
        by_time = 1 - (1 + (now - self._start_time) / _TIME_SCALE_SECONDS) ** -0.5
        step_fraction = 0.3 * by_time + 0.7 * self._known_fraction
        self._fraction = max(self._fraction, self._start + self._width * step_fraction)
        self._report_time = now
        self._progress(self._fraction, self.stage)
