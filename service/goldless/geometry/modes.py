"""The modes of a posterior, and the fraction of its mass at each."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.geometry.collapsed import make_fastest_target
from goldless.geometry.target import Target
from goldless.geometry.unit_cube import UnitCube
from goldless.optimize.newton import approximate_quadratic, maximize_newton
from goldless.samplers.mixture import Mixture
from goldless.samplers.preconditioner import Preconditioner
from goldless.samplers.proposal import MAX_DIMENSION, Proposal, fit_proposal
from goldless.samplers.weights import normalize_weights, resample_systematic
from goldless.study import Study

_MAX_ITERATIONS = 40
_TOLERANCE = 0.05
# A search that ends with a smaller orientation may have been stopped by the constraint.
_SMALL_ORIENTATION = 0.3
# In standard deviations.
_SAME_MODE_DISTANCE = 2.0
_MIN_LOG_MASS_RATIO = -12.0
_MAX_MODES = 6
# Two local maxima are separate modes if the log density between them drops by this much.
_MIN_SEPARATION = 2.0
_IMPORTANCE_POINTS = 4000
_CLASSIFIED_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Mode:
    normal: Preconditioner
    """The Laplace approximation."""
    log_mass: float

    @property
    def x(self) -> Floats:
        return self.normal.centre


@dataclass(frozen=True, eq=False)
class ModeMass:
    point: Floats
    """One value for each row of the study's layout."""
    expected: float
    """The fraction of the posterior at this mode, estimated without the draws."""
    sampled: float


def choose_start_count(target: Target) -> int:
    """Use fewer starting points where each is costly; with so many tests or cells, one mode usually dominates."""
    return 4 if target.cost * target.shared_count < 4000 else 2


def find_modes(target: Target, starts: Floats) -> list[Mode]:
    """Return the distinct modes reached from `starts`, in descending order of mass."""
    objective = target.make_search_objective()
    x = maximize_newton(objective, starts, max_iterations=_MAX_ITERATIONS, tolerance=_TOLERANCE)
    is_constrained = target.study.model.compute_orientation(target.theta_of(x)) < _SMALL_ORIENTATION
    if is_constrained.any():
        swapped = target.swap_classes(x[:, is_constrained])
        x = np.hstack([x, maximize_newton(objective, swapped, max_iterations=_MAX_ITERATIONS, tolerance=_TOLERANCE)])
    quadratic = approximate_quadratic(target.make_objective(), x)
    modes = []
    is_unassigned = np.ones(x.shape[1], dtype=bool)
    for index in np.argsort(-quadratic.log_density):
        if is_unassigned[index]:
            normal = Preconditioner.from_normal(
                x[:, index], quadratic.shared_factor[index], quadratic.local_scale[index]
            )
            modes.append(Mode(normal, float(quadratic.log_density[index]) + normal.log_determinant))
            is_unassigned &= np.linalg.norm(normal.invert(x)[0], axis=0) > _SAME_MODE_DISTANCE
    return sorted(modes, key=lambda mode: -mode.log_mass)


def select_major_modes(modes: list[Mode]) -> list[Mode]:
    return [mode for mode in modes[:_MAX_MODES] if mode.log_mass >= modes[0].log_mass + _MIN_LOG_MASS_RATIO]


def find_major_modes(target: Target, rng: np.random.Generator, start_count: int) -> list[Mode]:
    return select_major_modes(find_modes(target, target.draw_initial_points(rng, start_count)))


def compute_laplace_weights(modes: list[Mode]) -> Floats:
    return normalize_weights(np.array([mode.log_mass for mode in modes]))


def draw_near_modes(target: Target, modes: list[Mode], rng: np.random.Generator, count: int, scale: float) -> Floats:
    """Draw from the scaled Laplace approximations, and shrink any point of very low density towards its mode."""
    x = np.empty((target.dimension, count))
    assignment = resample_systematic(rng, compute_laplace_weights(modes), count)
    for index in np.unique(assignment):
        mode = modes[index]
        standard = scale * rng.standard_normal((len(x), int((assignment == index).sum())))
        min_log_density = target.log_density(mode.x)[0] - scale**2 * (len(x) + 10)
        for _ in range(30):
            is_too_low = target.log_density(mode.normal.apply(standard)) < min_log_density
            if not is_too_low.any():
                break
            standard[:, is_too_low] *= 0.7
        x[:, assignment == index] = mode.normal.apply(standard)
    return x


def fit_cube_proposal(target: Target, modes: list[Mode], rng: np.random.Generator) -> tuple[UnitCube, Proposal] | None:
    """Fit a mixture over the unit cube, starting from the Laplace approximations. Return None if none fits."""
    if target.dimension > MAX_DIMENSION:
        return None
    cube = UnitCube(target, modes[0].normal)
    initial = Mixture(tuple(cube.transform_normal(mode.normal) for mode in modes), compute_laplace_weights(modes))
    proposal = fit_proposal(cube, initial, rng)
    return (cube, proposal) if proposal else None


def estimate_mode_masses(study: Study, theta: Floats, rng: np.random.Generator) -> list[ModeMass]:
    """Search from new points and from some of the draws. Return the separate modes in descending order of mass."""
    if not len(study.layout.free):
        return [ModeMass(theta[:, 0], 1.0, 1.0)]
    target = make_fastest_target(study)
    count = choose_start_count(target)
    x = target.transform.unconstrain(_fill_zeros(study, theta[:, :: max(theta.shape[1] // _CLASSIFIED_DRAWS, 1)], rng))
    from_draws = x[:, ((np.arange(count) + 0.5) * x.shape[1] / count).astype(int)]
    starts = [target.draw_initial_points(rng, 2 * count), from_draws]
    # So few random points can all miss a mode. EM is cheap enough to screen many more.
    known = target.theta_of(from_draws)[study.model.estimand_rows] if study.model.is_plain else None
    distinct = target.initializer.find_distinct(rng, known, count)
    if distinct.size:
        starts.append(target.make_points(distinct))
    modes = find_modes(target, np.hstack(starts))
    if len(modes) > 1:
        visited = set(_assign_to_modes(modes, from_draws).tolist())
        modes = [mode for index, mode in enumerate(modes) if index in visited or mode in select_major_modes(modes)]
    cluster = cluster_modes(target, modes)
    if not cluster.any():
        return [ModeMass(target.theta_of(modes[0].x)[:, 0], 1.0, 1.0)]

    def compute_fractions(points: Floats) -> Floats:
        return np.asarray(np.bincount(cluster[_assign_to_modes(modes, points)], minlength=len(modes)) / points.shape[1])

    sampled = compute_fractions(x)
    expected = np.bincount(cluster, compute_laplace_weights(modes), len(modes)).astype(np.float64)
    if fitted := fit_cube_proposal(target, select_major_modes(modes), rng):
        cube, proposal = fitted
        points = proposal.mixture.draw(rng, _IMPORTANCE_POINTS)
        resampled = resample_systematic(
            rng, normalize_weights(proposal.compute_log_weights(points)), _IMPORTANCE_POINTS
        )
        expected = compute_fractions(cube.from_cube(points[:, resampled]))
    masses = [ModeMass(target.theta_of(modes[k].x)[:, 0], float(expected[k]), float(sampled[k])) for k in set(cluster)]
    return sorted(masses, key=lambda mass: -mass.expected)


def _fill_zeros(study: Study, theta: Floats, rng: np.random.Generator) -> Floats:
    """Return the draws as a sampler sees them: a free population's prevalence if infected follows its prior."""
    if not study.priors.may_be_free.any():
        return theta
    theta = theta.copy()
    for group in study.model.prior.groups:
        is_zero_inflated = np.isin(group.rows, study.layout.get_rows("prevalence")[study.priors.may_be_free])
        if is_zero_inflated.any():
            values = theta[group.rows]
            theta[group.rows] = np.where(is_zero_inflated[:, None] & (values == 0), group.draw(theta, rng), values)
    return theta


def _assign_to_modes(modes: list[Mode], x: Floats) -> Ints:
    """Return each point's mode. The modes get equal weights, so that draws at a negligible mode are assigned to it."""
    mixture = Mixture(tuple(mode.normal for mode in modes), np.full(len(modes), 1 / len(modes)))
    return np.asarray(mixture.compute_component_log_densities(x).argmax(axis=0))


def cluster_modes(target: Target, modes: list[Mode]) -> Ints:
    """Return, for each mode, the index of the heaviest mode that it is not separated from."""
    cluster = np.arange(len(modes))
    path = np.linspace(0, 1, 17)
    for index, mode in enumerate(modes):
        for heavier in range(index):
            log_density = target.log_density(mode.x + (modes[heavier].x - mode.x) * path)
            is_connected = log_density.min() > min(log_density[0], log_density[-1]) - _MIN_SEPARATION
            if is_connected or _differ_only_in_freedom(target, mode, modes[heavier]):
                cluster[index] = cluster[heavier]
                break
    return cluster


def _differ_only_in_freedom(target: Target, mode: Mode, other: Mode) -> bool:
    """A population can have one mode as free and one as infected, which its probability of freedom reports."""
    rows = target.study.layout.get_rows("prevalence")[target.study.priors.may_be_free]
    if not len(rows):
        return False
    distances = np.abs(mode.x - other.x)[:, 0] / np.maximum(mode.normal.marginal_sd, other.normal.marginal_sd)
    return bool(distances[~np.isin(target.transform.rows, rows)].max(initial=0) < _SAME_MODE_DISTANCE)
