"""The derivatives of rows' log probabilities, by central differences, so that they exist for every model."""

import numpy as np

from goldless.arrays import Floats, Patterns, iterate_chunks
from goldless.data.subjects import Subjects
from goldless.models.likelihood import RowModel
from goldless.models.model import Model

_MIN_PROBABILITY = 1e-100


def compute_scores(model: Model, subjects: Subjects, patterns: Patterns, point: Floats, steps: Floats) -> Floats:
    """Return the change in each row's log probability for each small step: (rows, directions).

    `point` is (parameters, 1), and `steps` is (parameters, directions).
    """
    rows = RowModel(model, subjects, patterns)
    probability = rows.compute_probabilities(point)
    scale = np.divide(0.5, probability, out=np.zeros_like(probability), where=probability > _MIN_PROBABILITY)
    scores = np.empty((len(patterns), steps.shape[1]))
    for chunk in iterate_chunks(steps.shape[1], len(patterns)):
        forward, backward = np.hsplit(
            rows.compute_probabilities(np.hstack([point + steps[:, chunk], point - steps[:, chunk]])), 2
        )
        scores[:, chunk] = (forward - backward) * scale
    return scores
