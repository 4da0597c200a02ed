"""Chooses the backend that samples a study. The choice depends on the job alone."""

from typing import get_args

import numpy as np

from goldless.backends.registry import load_backend
from goldless.models.dependence.structure import ModelType
from goldless.models.model import ESTIMANDS
from goldless.models.priors import BetaPrior, FixedPrior, PooledPrior
from goldless.study import SamplerSettings, Study
from goldless.study.settings import AUTO_BACKEND

REFERENCE_BACKEND = "cmdstan"
FAST_BACKEND = "numpy"

# Above this cost CmdStan takes over a CPU second for the default run, and the fast backend a fraction of that.
_MAX_REFERENCE_COST = 2500
_COST_PER_DEPENDENT_TEST = 25
_BASIC_PRIORS = (BetaPrior, FixedPrior, PooledPrior)


def _estimate_gradient_cost(study: Study) -> int:
    """The unit is one test in one cell."""
    dependent_tests = sum(len(term.tests) for term in study.structure.terms)
    return len(study.dataset.counts) * (len(study.dataset.tests) + _COST_PER_DEPENDENT_TEST * dependent_tests)


def choose_backend(study: Study, settings: SamplerSettings) -> str:
    """Return the name of an installed backend that supports `study`: the requested one if it does."""
    name = settings.backend
    if name == AUTO_BACKEND:
        is_cheap = is_basic(study) and _estimate_gradient_cost(study) <= _MAX_REFERENCE_COST
        name = REFERENCE_BACKEND if is_cheap else FAST_BACKEND
    return name if is_supported(name, study) else FAST_BACKEND


def is_supported(backend_name: str, study: Study) -> bool:
    """A backend with no `supports` method supports the three named models of a basic study."""
    supports = getattr(load_backend(backend_name), "supports", None)
    return bool(supports(study)) if supports else study.structure.type in get_args(ModelType) and is_basic(study)


def is_basic(study: Study) -> bool:
    """Whether all tests are binary, no probability has an effect, and every prior is beta, fixed or pooled."""
    model, layout = study.model, study.layout
    rows = np.setdiff1d(model.likelihood_rows, np.arange(len(layout))[model.dependence_rows])
    parameters = (layout.parameters[row] for row in rows)
    return all(each.block_name in ESTIMANDS and isinstance(each.prior, _BASIC_PRIORS) for each in parameters)
