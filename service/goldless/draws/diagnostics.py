"""Rank-normalized split R-hat, bulk and tail ESS, and the MCSE of the mean (Vehtari et al. 2021).

ArviZ defines the same statistics, and a test holds these equal to its. They are computed here for many parameters at
once, because one parameter at a time costs more than the fastest backend spends on sampling.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from goldless.arrays import Bools, Floats
from goldless.draws.quantiles import interpolate_quantiles

MAX_RHAT = 1.01
MIN_ESS = 400
"""Beyond either limit a run has not converged."""

_MIN_DRAWS = 4
_CHUNK_ELEMENTS = 100_000
_TAIL_QUANTILES = (0.05, 0.95)
# Autocorrelation usually vanishes within this many lags, and direct sums over so few are faster than an FFT.
_DIRECT_LAGS = 24


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """One entry for each parameter; NaN where there are too few draws, or they do not vary."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    mcse_mean: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Diagnostics]) -> Diagnostics:
        return cls(*np.hstack([np.empty((4, 0)), *map(astuple, parts)]))

    @property
    def ess(self) -> Floats:
        """The lesser of bulk and tail ESS, and 0 where it is unknown."""
        return np.nan_to_num(np.minimum(self.ess_bulk, self.ess_tail))

    @property
    def min_ess(self) -> float:
        return float(self.ess.min(initial=np.inf))

    @property
    def max_rhat(self) -> float:
        """Infinite where any is unknown."""
        return float(np.where(np.isnan(self.rhat), np.inf, self.rhat).max(initial=1.0))


def compute_diagnostics(values: Floats) -> Diagnostics:
    """Diagnose draws shaped (parameters, chains, draws)."""
    parameters, chains, draws = values.shape
    statistics = np.full((4, parameters), np.nan)
    if draws >= _MIN_DRAWS:
        size = max(_CHUNK_ELEMENTS // (chains * draws), 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            for start in range(0, parameters, size):
                statistics[:, start : start + size] = _diagnose_chunk(values[start : start + size])
    return Diagnostics(*np.where(np.isfinite(statistics), statistics, np.nan))


def diagnose_zero_inflated(values: Floats, is_zero_inflated: Bools) -> Diagnostics:
    """Diagnose draws in whose masked rows a negative value stands for 0, and its magnitude for the sampler's state.

    Such a row gets the worse of the two series' R-hat and ESS, so they are defined even if it is always 0.
    """
    if not is_zero_inflated.any():
        return compute_diagnostics(values)
    mask = is_zero_inflated[:, None, None]
    result, states = compute_diagnostics(np.where(mask, np.abs(values), values)), values[is_zero_inflated]
    has_zeros = is_zero_inflated.copy()
    has_zeros[is_zero_inflated] = (states < 0).any(axis=(1, 2))
    reported = compute_diagnostics(np.maximum(values[has_zeros], 0))
    # A state that does not vary stays undefined.
    result.rhat[has_zeros] = np.maximum(result.rhat[has_zeros], np.nan_to_num(reported.rhat, nan=0.0))
    for ess, reported_ess in (result.ess_bulk, reported.ess_bulk), (result.ess_tail, reported.ess_tail):
        ess[has_zeros] = np.minimum(ess[has_zeros], np.nan_to_num(reported_ess, nan=np.inf))
    result.mcse_mean[has_zeros] = np.nan_to_num(reported.mcse_mean)
    return result


def _diagnose_chunk(values: Floats) -> list[Floats]:
    flat = values.reshape(len(values), -1)
    ordered = np.sort(flat)
    low, high = interpolate_quantiles(ordered, _TAIL_QUANTILES).T[:, :, None, None]
    split = _split_chains(values)
    # Splitting drops the middle draw of an odd number.
    ordered_split = ordered if split.size == flat.size else np.sort(split.reshape(len(split), -1))
    median = interpolate_quantiles(ordered_split, [0.5])[:, :, None]
    scores = _compute_normal_scores(split)
    rhat = np.fmax(_compute_rhat(scores), _compute_rhat(_compute_normal_scores(np.abs(split - median))))
    series = np.concatenate([scores, split <= low, split <= high, split], dtype=np.float64)
    bulk, low_tail, high_tail, mean_ess = _compute_ess(series).reshape(4, -1)
    # Draws concentrated at a bound can tie at a tail quantile, which leaves that tail's ESS undefined.
    tail = np.fmin(low_tail, high_tail)
    return [rhat, bulk, np.where(np.isnan(tail), bulk, tail), flat.std(axis=1, ddof=1) / np.sqrt(mean_ess)]


def _split_chains(values: Floats) -> Floats:
    half = values.shape[2] // 2
    return np.concatenate([values[:, :, :half], values[:, :, -half:]], axis=1)


@lru_cache(maxsize=4)
def _get_score_table(size: int) -> Floats:
    """Normal scores of the ranks 1, 1.5, ... `size`; ties get their mean rank, which may be a half."""
    return np.asarray(ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4)))


def _compute_normal_scores(values: Floats) -> Floats:
    size = values[0].size
    flat = values.reshape(len(values), size)
    order = (np.argsort(flat) + size * np.arange(len(flat))[:, None]).ravel()
    ordered = flat.ravel()[order]
    starts_run = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts_run[1:])
    starts_run[::size] = True
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=len(ordered))
    scores = np.empty(len(ordered))
    scores[order] = np.repeat(_get_score_table(size)[2 * (starts % size) + lengths - 1], lengths)
    return scores.reshape(values.shape)


def _compute_rhat(values: Floats) -> Floats:
    draws = values.shape[2]
    within = values.var(axis=2, ddof=1).mean(axis=1)
    between = values.mean(axis=2).var(axis=1, ddof=1)
    return np.asarray(np.sqrt(between / within + (draws - 1) / draws))


def _compute_ess(values: Floats) -> Floats:
    chains, draws = values.shape[1:]
    means = values.mean(axis=2, keepdims=True)
    centred = values - means
    between = means[:, :, 0].var(axis=1, ddof=1)

    lags = min(_DIRECT_LAGS, draws)
    products = [np.vecdot(centred[:, :, lag:], centred[:, :, : draws - lag]).sum(axis=1) for lag in range(lags)]
    time, complete = _compute_autocorrelation_time(np.transpose(products) / (chains * draws), between, draws)
    if lags < draws and not complete.all():
        length = 1 << (2 * draws - 1).bit_length()
        spectrum = np.fft.rfft(centred[~complete], length)
        power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
        time[~complete], _ = _compute_autocorrelation_time(
            np.fft.irfft(power, length)[:, :draws] / draws, between[~complete], draws
        )
    return np.asarray(chains * draws / np.maximum(time, 1 / np.log10(chains * draws)))


def _compute_autocorrelation_time(autocovariance: Floats, between: Floats, draws: int) -> tuple[Floats, Bools]:
    """Sum by Geyer's initial monotone sequence; also return whether the sequence ended within the lags given."""
    within = autocovariance[:, :1] * draws / (draws - 1)
    rho = 1 - (within - autocovariance) / (autocovariance[:, :1] + between[:, None])
    rho[:, 0] = 1
    pair_count = max(min(rho.shape[1], draws - 1) // 2, 1)
    even = rho[:, 0 : 2 * pair_count : 2]
    pairs = even + rho[:, 1 : 2 * pair_count : 2]
    ends = ~(pairs > 0)
    complete = np.asarray(ends.any(axis=1))
    end = np.where(complete, ends.argmax(axis=1), pair_count - 1)
    kept = np.where(np.arange(pair_count) < end[:, None], np.minimum.accumulate(pairs, axis=1), 0)
    last_even = even[np.arange(len(end)), end]
    time = -1 + 2 * kept.sum(axis=1) + np.where(complete, np.maximum(last_even, 0), last_even)
    return np.where(np.isnan(pairs[:, 0]), np.nan, time), complete
