import numpy as np
import pytest

from goldless.samplers.hmc import BatchedHMC
from goldless.samplers.preconditioner import Preconditioner


class TruncatedNormal:
    """A standard normal whose log density is `outside_value` below `lower`."""

    shared_count = 1

    def __init__(self, lower, outside_value):
        self.lower, self.outside_value = lower, outside_value

    def with_gradient(self, x):
        self.is_outside = x[0] < self.lower
        return np.where(self.is_outside, self.outside_value, -(x[0] ** 2) / 2), -x


def make_kernel(density):
    identity = Preconditioner.from_normal(np.zeros(1), np.eye(1), np.zeros(1))
    return BatchedHMC(density, identity, np.full((1, 200), 0.5), np.random.default_rng(1))


@pytest.mark.parametrize("outside_value", [-np.inf, np.inf, np.nan, -1e4])
def test_a_non_finite_or_very_large_energy_error_is_a_rejected_divergence(outside_value):
    kernel = make_kernel(density := TruncatedNormal(0, outside_value))
    kernel.advance()
    assert density.is_outside.any()
    np.testing.assert_array_equal(kernel.is_divergent, density.is_outside)
    assert (kernel.x[0, density.is_outside] == 0.5).all()


def test_a_smooth_density_has_no_divergences():
    kernel = make_kernel(TruncatedNormal(-np.inf, np.nan))
    kernel.advance()
    assert not kernel.is_divergent.any()
