"""The posterior over the unit cube, for the independence sampler.

On the real line a probability near 0 or 1 has a long tail that no simple proposal covers. A cube coordinate is linear
in the probability, which keeps the ridges between correlated parameters straight. Near each end it becomes the square
root of the probability, which bounds the density under Beta(0.5, 0.5).
"""

import numpy as np

from goldless.arrays import Floats
from goldless.geometry.target import Target
from goldless.models.priors.link import Link, invert_link
from goldless.samplers.preconditioner import Preconditioner

_INVERSION_ITERATIONS = 6


class UnitCube:
    def __init__(self, target: Target, normal: Preconditioner) -> None:
        """`normal` approximates the posterior, and gives the width of its ridges."""
        self._target = target
        parameters = target.study.layout.parameters
        self._rows = np.flatnonzero([parameters[row].prior.sampled.suits_unit_cube for row in target.transform.rows])
        conditional_sd = 1 / np.linalg.norm(normal.invert(normal.centre + np.eye(target.dimension))[0], axis=0)
        # The narrower a ridge, the smaller the region in which the square root may curve it.
        extent = (conditional_sd * np.clip(15 * conditional_sd / normal.marginal_sd, 2, 10))[self._rows, None]
        link = Link(normal.centre[self._rows])
        self._smoothing = extent * link.slope / (2 + 2 * np.cosh(link.logit)) + 1e-12

    def to_cube(self, x: Floats) -> Floats:
        logit = np.clip(Link(x[self._rows]).logit, -30, 30)
        units, scale = 1 / (1 + np.exp([-logit, logit])), 1.0
        for _ in range(_INVERSION_ITERATIONS):
            scaled = scale * units
            distances = np.sqrt(scaled * (scaled + 2 * self._smoothing))
            total = distances.sum(axis=0)
            scale = scale * total ** (-total / (scaled * (scaled + self._smoothing) / distances).sum(axis=0))
        cube = x.copy()
        cube[self._rows] = distances[0] / total
        return cube

    def _compute_logits(self, cube_rows: Floats) -> tuple[Floats, Floats]:
        """Return the logits, and their derivatives by the cube coordinates."""
        complement, smoothing = 1 - cube_rows, self._smoothing
        below, above = np.sqrt(cube_rows * cube_rows + smoothing**2), np.sqrt(complement * complement + smoothing**2)
        low, high = (below + smoothing) / cube_rows, (above + smoothing) / complement
        return np.log(cube_rows * high / (complement * low)), low / below + high / above

    def from_cube(self, cube: Floats) -> Floats:
        x = cube.copy()
        x[self._rows] = invert_link(self._compute_logits(cube[self._rows])[0])
        return x

    def log_density(self, cube: Floats, /) -> Floats:
        cube_rows = cube[self._rows]
        is_inside = ((cube_rows > 0) & (cube_rows < 1)).all(axis=0)
        x = cube.compress(is_inside, axis=1)
        logits, derivatives = self._compute_logits(x[self._rows])
        x[self._rows] = linked = invert_link(logits)
        log_density = np.full(cube.shape[1], -np.inf)
        log_density[is_inside] = self._target.log_density(x) + np.log(derivatives / Link(linked).slope).sum(axis=0)
        return log_density

    def transform_normal(self, normal: Preconditioner) -> Preconditioner:
        """Map a normal approximation over unconstrained coordinates to the cube, by the delta method."""
        centre = self.to_cube(normal.centre)
        slopes = np.ones_like(centre)
        slopes[self._rows] = Link(normal.centre[self._rows]).slope / self._compute_logits(centre[self._rows])[1]
        return Preconditioner.from_normal(
            centre[:, 0], slopes * normal.shared_factor, (slopes * normal.local_scale)[:, 0]
        )
