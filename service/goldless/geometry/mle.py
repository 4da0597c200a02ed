"""Maximum likelihood for the named models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from goldless.arrays import Floats
from goldless.geometry.modes import choose_start_count
from goldless.geometry.target import Target
from goldless.models.priors import FLAT_PRIOR
from goldless.optimize.newton import maximize_newton
from goldless.study import PopulationEffect, Study

# The Jacobian of a flat prior is a log barrier at the boundary. Raising the likelihood to these powers in turn is an
# interior-point method: at the last, each estimate on the boundary leaves the log likelihood short by 1 / power.
_LIKELIHOOD_POWERS = (3.0, 30.0, 1e3, 3e4)
# A starting point this far below the best in log likelihood is discarded.
_MAX_DEFICIT = 8.0


@dataclass(frozen=True, eq=False)
class MaximumLikelihood:
    point: Floats
    """One value for each row of the study's layout, and 0 for those that the likelihood does not depend on."""
    log_likelihood: float


def maximize_likelihood(study: Study, rng: np.random.Generator) -> MaximumLikelihood:
    """Search from many starting points. Fixed values and ranges hold; pooled and hierarchical values are free."""
    flat = _make_flat_study(study)
    target = Target(flat)
    x = target.draw_initial_points(rng, 3 * choose_start_count(target))
    for power in _LIKELIHOOD_POWERS if target.dimension else ():
        x = maximize_newton(target.make_objective(power), x, max_iterations=25, tolerance=0.02 * power**0.5)
        log_likelihoods = flat.likelihood.compute_log_likelihood(target.theta_of(x))
        # Points that have converged to the same value would repeat each other's work.
        _, distinct = np.unique(np.round(log_likelihoods * power**0.5 * 5), return_index=True)
        max_deficit = (_MAX_DEFICIT + target.dimension) / power**0.5
        x = x[:, distinct[log_likelihoods[distinct] >= log_likelihoods.max() - max_deficit]]
    theta = target.theta_of(x)
    log_likelihoods = flat.likelihood.compute_log_likelihood(theta)
    value_by_name = dict(zip(flat.layout.names, theta[:, log_likelihoods.argmax()].tolist(), strict=True))
    point = np.array([value_by_name.get(name, 0.0) for name in study.layout.names])
    return MaximumLikelihood(point, float(log_likelihoods.max()))


def _make_flat_study(study: Study) -> Study:
    priors, effects = study.priors.map(lambda prior: prior.with_beta_shapes(1, 1)), []
    for effect in study.effects:
        if isinstance(effect, PopulationEffect) and effect.hierarchical:
            # The prior of a hierarchical accuracy restricts only its base value.
            own = list(getattr(priors, effect.on))
            own[study.dataset.tests.index(effect.test)] = FLAT_PRIOR
            changes: dict[str, Any] = {effect.on: tuple(own)}
            priors, effect = replace(priors, **changes), replace(effect, hierarchical=False)
        effects.append(effect)
    structure = study.structure.with_terms(tuple(term.with_vague_prior() for term in study.structure.terms))
    return replace(study, priors=priors, structure=structure, effects=tuple(effects))
