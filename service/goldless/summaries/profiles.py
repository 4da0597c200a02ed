"""Profiles: the sets of subjects that a model cannot tell apart before their results are known."""

from dataclasses import replace

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.models.classes import ClassName
from goldless.study import Study

_MIN_WEIGHT = 1e-100


def compute_class_weights(prevalence: Floats, class_name: ClassName) -> Floats:
    """Return the probability of being in the class, with a floor that keeps means defined where it is empty."""
    return np.maximum(prevalence if class_name == "diseased" else 1 - prevalence, _MIN_WEIGHT)


def find_profiles(study: Study, cell_stratum: Ints | None = None) -> tuple[Ints, Ints]:
    """Return one cell and the number of subjects of each profile, within each population or each given stratum."""
    subjects = study.subjects if cell_stratum is None else replace(study.subjects, population=cell_stratum)
    cells, profile = subjects.find_profiles()
    return cells, np.bincount(profile, study.dataset.counts).astype(np.int64)
