"""The evidence that a test follows a rule more closely than a separate, accurate test would.

An accurate test often agrees with the majority of several others, so agreement alone is no evidence. The null
hypothesis is the most favourable one: the test is perfect, and the rule's inputs are independent given its result.
The inputs' error rates then imply a number of exceptions to the rule. The alternative is the same model with the
exceptions removed, or made at least 10 times rarer. The evidence is the log likelihood ratio, which is valid when
results are missing at random (Rubin 1976), reflex tests included.
"""

import numpy as np
from scipy.special import expit, logit, xlogy

from goldless.arrays import TINY, Bools, Floats, Ints, Patterns
from goldless.data.patterns import MISSING

_MAX_EXCEPTION_RATIO = 0.1
# Removing the exceptions hides errors of the inputs, so the alternative is maximized over these shifts of their logits.
_LOGIT_SHIFTS = np.array([0.0, 0.1, 0.2, 0.35, 0.6, 1.0])


def compute_upper_tail(probabilities: Floats, thresholds: Ints) -> Floats:
    """Return the probability of at least `thresholds` (rows,) successes in independent trials (..., rows, trials)."""
    probabilities = np.sort(probabilities)
    trials = np.moveaxis(probabilities, -1, 0)
    trials = trials[trials.reshape(len(trials), -1).any(axis=1)]
    # tail[k] is the probability of at least k successes in the trials so far.
    tail = np.zeros((int(thresholds.max(initial=0)) + 1, *probabilities.shape[:-1]))
    tail[0] = 1
    for probability in trials:
        tail[1:] += probability * (tail[:-1] - tail[1:])
    return np.take_along_axis(tail, np.broadcast_to(thresholds, (1, *tail.shape[1:])), axis=0).squeeze(0)


def compute_class_evidence(errors: Patterns, counts: Ints, thresholds: Ints, is_input: Bools) -> float:
    """Return the log likelihood ratio for the subjects with one result of the tested column.

    `errors` (rows, inputs) is 1 where an input differs from that result, 0 where it agrees, or MISSING. A row is an
    exception if at least `thresholds` (rows,) of the inputs in the mask `is_input` (rows or 1, inputs) differ.
    """
    error_counts, agreement_counts = counts @ (errors == 1), counts @ (errors == 0)
    rates = expit(logit(error_counts / np.maximum(error_counts + agreement_counts, 1)) + _LOGIT_SHIFTS[:, None])
    log_likelihoods = (xlogy(error_counts, rates) + xlogy(agreement_counts, 1 - rates)).sum(axis=1)
    prior = compute_upper_tail(rates[:, None] * is_input, thresholds[: len(is_input)])

    is_exception = (errors == 1).sum(axis=1) >= thresholds
    is_unknown = (errors == MISSING) & is_input
    needed = thresholds - (errors == 1).sum(axis=1)
    is_undecided = ~is_exception & (is_unknown.sum(axis=1) >= needed)
    posterior = np.tile(is_exception.astype(np.float64), (len(rates), 1))
    posterior[:, is_undecided] = compute_upper_tail(rates[:, None] * is_unknown[is_undecided], needed[is_undecided])

    expected_counts = np.maximum((prior * counts).sum(axis=1, keepdims=True), TINY)
    ratio = np.minimum(counts @ is_exception, _MAX_EXCEPTION_RATIO * expected_counts) / expected_counts
    row_ratios = (1 - posterior) * (1 - ratio * prior) / np.maximum(1 - prior, 1e-12) + ratio * posterior
    return float((np.log(np.maximum(row_ratios, TINY)) @ counts + log_likelihoods).max() - log_likelihoods[0])
