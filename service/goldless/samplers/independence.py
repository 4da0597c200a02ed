"""The independence Metropolis sampler (Tierney 1994). Proposals ignore the state, so all are evaluated at once."""

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.samplers.proposal import Proposal

_BATCH_SIZE = 4096


class IndependenceSampler:
    def __init__(
        self, proposal: Proposal, start: Floats, rng: np.random.Generator, warmup: int, is_costly: bool = False
    ) -> None:
        self._proposal, self._rng, self._state, self._warmup = proposal, rng, start, warmup
        self._log_weight = float(proposal.compute_log_weights(start)[0])
        # Unless the density `is_costly`, proposals cost less than storing and diagnosing repeated draws.
        self._proposals_per_iteration = round((1.0 if is_costly else 2.1) / proposal.efficiency)

    def draw(self, count: int, thin: int) -> Floats:
        """Return (coordinates, count)."""
        kept = self._proposals_per_iteration * (self._warmup + thin * np.arange(1, count + 1)) - 1
        self._warmup = 0
        total = int(kept[-1]) + 1
        batch_size = -(-total // max(round(total / _BATCH_SIZE), 1))
        draws = []
        for start in range(0, total, batch_size):
            proposed = self._proposal.mixture.draw(self._rng, min(batch_size, total - start))
            candidates = np.concatenate([self._state, proposed], axis=1)
            states = self._accept(self._proposal.compute_log_weights(proposed))
            draws.append(candidates.take(states[kept[(kept >= start) & (kept < start + batch_size)] - start], axis=1))
            self._state = candidates[:, states[-1:]]
        return np.concatenate(draws, axis=1)

    def _accept(self, log_weights: Floats) -> Ints:
        """Return the state after each proposal: 0 for the initial state, and i for the i-th proposal."""
        thresholds = log_weights + self._rng.standard_exponential(len(log_weights))
        current, accepted = self._log_weight, bytearray(len(thresholds))
        for index, (threshold, log_weight) in enumerate(zip(thresholds.tolist(), log_weights.tolist(), strict=True)):
            if threshold > current:
                current, accepted[index] = log_weight, 1
        self._log_weight = current
        return np.maximum.accumulate(np.frombuffer(accepted, dtype=np.uint8) * np.arange(1, len(thresholds) + 1))
