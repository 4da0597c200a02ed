"""Reports a posterior with several modes, and whether the draws weight them correctly."""

from collections.abc import Iterator, Sequence

import numpy as np

from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.posterior.context import PosteriorContext
from goldless.draws.quantiles import thin_draws
from goldless.formatting import format_list
from goldless.geometry.modes import ModeMass, estimate_mode_masses
from goldless.randomness import make_rng
from goldless.results.common import Finding
from goldless.study import Study

# Draws times parameters. The mode search holds several copies of them.
_MAX_ELEMENTS = 4_000_000
# A mode with less posterior mass lies outside the usual intervals, and hardly moves them.
_MIN_MASS = 0.02
_MASS_TOLERANCE = 0.1
_MAX_MASS_RATIO = 4.0
_MIN_REPORTED_DIFFERENCE = 0.05


def _find_multiple_modes(context: PosteriorContext) -> Iterator[Finding]:
    # An averaged posterior has no differentiable density, and its sampler moves between modes itself.
    if not context.study.is_averaged:
        theta = thin_draws(context.theta, _MAX_ELEMENTS / len(context.theta))
        masses = estimate_mode_masses(context.study, theta, make_rng(context.settings.seed, "mode search"))
        yield from check_mode_masses(context.study, masses)


def check_mode_masses(study: Study, masses: Sequence[ModeMass]) -> Iterator[Finding]:
    modes = [mode for mode in masses if max(mode.expected, mode.sampled) >= _MIN_MASS]
    if len(modes) < 2:
        return
    rows = study.model.likelihood_rows
    differences = np.ptp([mode.point for mode in modes], axis=0)[rows]
    names = study.layout.get_names(rows[differences >= min(_MIN_REPORTED_DIFFERENCE, float(differences.max()))])
    problem = f"The results support {len(modes)} separate solutions (modes), which differ in {format_list(names)}."
    remedy = "give informative priors that exclude the implausible one."
    if any(map(_is_misweighted, modes)):
        message = (
            f"{problem} The draws do not represent them in the right proportions, so the estimates favour one of "
            f"them. Try another backend, or {remedy}"
        )
        yield make_finding("multiple_modes", message, names, case="misweighted", fields=["/sampler/backend", "/priors"])
    else:
        message = (
            f"{problem} The intervals span them all, and a median may lie between them. Inspect the draws and, if "
            f"you can, {remedy}"
        )
        yield make_finding("multiple_modes", message, names, case="well_mixed", fields=["/priors"])


def _is_misweighted(mode: ModeMass) -> bool:
    """A small mode counts only if it was undersampled, because a larger mode's tail can be mistaken for its draws."""
    return abs(mode.expected - mode.sampled) > _MASS_TOLERANCE or mode.expected > _MAX_MASS_RATIO * mode.sampled


CHECK = Check(_find_multiple_modes, skip_after_error=True)
