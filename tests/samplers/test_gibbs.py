from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation import simulate_study
from goldless.backends.numpy import named
from goldless.backends.sampling import sample_posterior
from goldless.geometry.target import Target
from goldless.models.priors import POOLED_PRIOR, BetaPrior, FixedPrior
from goldless.samplers.gibbs import BatchedGibbs
from goldless.study import SamplerSettings


@pytest.mark.parametrize(
    "prior", [POOLED_PRIOR, BetaPrior(), BetaPrior(2, 3, 0.05, 0.9)], ids=["pooled", "separate", "truncated"]
)
def test_many_populations_get_the_posterior_that_stan_gives(prior, monkeypatch):
    rng = np.random.default_rng(4)
    study, _ = simulate_study(rng.beta(1, 4, 30), [0.8, 0.7, 0.9], [0.9, 0.97, 0.95], 40, rng)
    study = replace(study, priors=replace(study.priors, prevalence=(FixedPrior(0.2), BetaPrior(2, 2), *[prior] * 28)))
    monkeypatch.setattr(named, "make_fastest_target", Target)  # Pooled prevalences would be integrated out.
    advanced = []
    advance = BatchedGibbs.advance
    monkeypatch.setattr(BatchedGibbs, "advance", lambda self: advanced.append(advance(self)))
    actual, expected = (sample_posterior(study, SamplerSettings(1, backend)) for backend in ("numpy", "cmdstan"))
    assert advanced
    error = np.sqrt(1 / actual.diagnostics.min_ess + 1 / expected.diagnostics.min_ess)
    for level in (0.025, 0.5, 0.975):
        below = actual.theta <= np.quantile(expected.theta, level, axis=1, keepdims=True)
        assert below[study.layout.free].mean(axis=1) == pytest.approx(
            level, abs=4 * error * np.sqrt(level * (1 - level))
        )
