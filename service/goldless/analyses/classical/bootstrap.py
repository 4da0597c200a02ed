"""The stratified bootstrap (Efron 1979). It resamples cell counts, so its cost is independent of the sample size."""

from collections.abc import Callable, Iterator

import numpy as np

from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.progress import Progress
from goldless.randomness import make_rng

# Limits on cells times resamples. Above the second, each method draws the resamples again from the same stream.
_BATCH_ELEMENTS = 100_000
_MAX_CACHED_ELEMENTS = 30_000_000
_MIN_BATCH_SIZE = 32


class Bootstrap:
    """One set of resamples, shared by all methods."""

    def __init__(self, dataset: Dataset, resample_count: int, seed: int) -> None:
        self._dataset, self._resample_count, self._seed = dataset, resample_count, seed
        self._cached_batches: list[Floats] = []

    def apply(self, statistic: Callable[[Floats], Floats], row_count: int, progress: Progress, stage: str) -> Floats:
        """Return (row_count, resamples). `statistic` takes a batch of counts shaped (cells, resamples)."""
        resampled, done_count = np.empty((row_count, self._resample_count)), 0
        element_count = len(self._dataset.counts) * self._resample_count
        should_cache = not self._cached_batches and element_count <= _MAX_CACHED_ELEMENTS
        rng = make_rng(self._seed, "bootstrap")
        for counts in self._cached_batches or resample_counts(self._dataset, self._resample_count, rng):
            progress(done_count / self._resample_count, stage)
            resampled[:, done_count : done_count + counts.shape[1]] = statistic(counts)
            done_count += counts.shape[1]
            if should_cache:
                self._cached_batches.append(counts)
        return resampled


def resample_counts(dataset: Dataset, resample_count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield batches shaped (cells, resamples), `resample_count` in total. Each population keeps its size."""
    cell_counts = np.bincount(dataset.cell_population, minlength=len(dataset.populations))
    first_cell = np.cumsum(cell_counts) - cell_counts
    # Populations with the same number of cells are drawn in one call.
    groups = [
        first_cell[cell_counts == count, None] + np.arange(count) for count in np.unique(cell_counts[cell_counts > 0])
    ]
    batch_size = max(_BATCH_ELEMENTS // len(dataset.counts), _MIN_BATCH_SIZE)
    for start in range(0, resample_count, batch_size):
        counts = np.empty((len(dataset.counts), min(batch_size, resample_count - start)))
        for cells in groups:
            sizes = dataset.counts[cells].sum(axis=1)
            drawn = rng.multinomial(sizes, dataset.counts[cells] / sizes[:, None], (counts.shape[1], len(cells)))
            counts[cells] = drawn.transpose(1, 2, 0)
        yield counts
