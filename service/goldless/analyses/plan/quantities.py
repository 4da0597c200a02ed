"""The quantities whose intervals a plan reports: the estimands, then the parameters of dependence and of effects."""

import numpy as np

from goldless.arrays import Ints
from goldless.study import Study
from goldless.summaries.estimands import list_estimands

_EFFECT_BLOCKS = ("coefficient", "sensitivity_sd", "specificity_sd", "herd_prevalence")


def get_effect_rows(study: Study) -> Ints:
    return study.layout.get_rows(*_EFFECT_BLOCKS)


def get_parameter_rows(study: Study) -> Ints:
    """Return the rows of `theta` of the quantities that follow the estimands."""
    return np.concatenate([np.arange(len(study.layout))[study.model.dependence_rows], get_effect_rows(study)])


def list_quantity_names(study: Study) -> list[str]:
    return [*(key.name for key in list_estimands(study.dataset)), *study.layout.get_names(get_parameter_rows(study))]
