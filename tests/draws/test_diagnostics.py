import numpy as np
from arviz_stats.base import array_stats as arviz
from hypothesis import given, strategies
from scipy.signal import lfilter

from goldless.draws.diagnostics import compute_diagnostics
from tests.support.studies import limit_examples, seeds


@limit_examples(40)
@given(
    seeds,
    strategies.floats(-0.6, 0.995),
    strategies.integers(2, 5),
    strategies.integers(30, 700),
    strategies.booleans(),
)
def test_statistics_equal_those_of_arviz(seed, autocorrelation, chains, draws, has_ties):
    rng = np.random.default_rng(seed)
    values = lfilter([1], [1, -autocorrelation], rng.standard_t(5, (3, chains, draws))) + rng.normal(
        0, 0.2, (3, chains, 1)
    )
    values = values.round(1) if has_ties else values
    actual = compute_diagnostics(values)
    np.testing.assert_allclose(actual.rhat, arviz.rhat(values), rtol=1e-4)
    np.testing.assert_allclose(actual.ess_bulk, arviz.ess(values), rtol=1e-8)
    np.testing.assert_allclose(actual.ess_tail, arviz.ess(values, method="tail", prob=(0.05, 0.95)), rtol=1e-8)
    np.testing.assert_allclose(actual.mcse_mean, arviz.mcse(values), rtol=1e-8)


def test_chains_that_never_move_do_not_pass_as_converged():
    stuck = compute_diagnostics(np.ones((1, 4, 500)))
    assert (stuck.min_ess, stuck.max_rhat) == (0, np.inf)


def test_chains_of_different_variance_raise_rhat():
    values = np.random.default_rng(1).normal(size=(1, 4, 1000)) * np.array([[1], [1], [1], [3]])
    assert compute_diagnostics(values).max_rhat > 1.05
