"""The input of the checks of a sampled posterior."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from goldless.arrays import Floats
from goldless.checks.design.runner import DesignReport
from goldless.checks.posterior.assumption_shifts import compute_assumption_shifts
from goldless.checks.posterior.centre import compute_centre
from goldless.checks.posterior.predictive import PredictiveCheck, run_predictive_check
from goldless.checks.posterior.prior_sensitivity import compute_prior_influence
from goldless.checks.posterior.reference_rows import ReferenceRows, simulate_reference_rows
from goldless.checks.posterior.score_test import ScoreTest
from goldless.draws.quantiles import thin_draws
from goldless.draws.sample import Sample
from goldless.randomness import make_rng
from goldless.results.estimates import AssumptionShift, PriorInfluence
from goldless.study import SamplerSettings, Study

_MAX_DRAWS = 4000
# Parameters times draws. Several checks copy them.
_MAX_ELEMENTS = 5_000_000


@dataclass(frozen=True, eq=False)
class PosteriorContext:
    """A sample, and the quantities that the checks share with the result. Each is computed once, on first use."""

    study: Study
    sample: Sample
    settings: SamplerSettings
    design: DesignReport

    @cached_property
    def theta(self) -> Floats:
        """The sample's draws, thinned."""
        return thin_draws(self.sample.theta, min(_MAX_DRAWS, _MAX_ELEMENTS / len(self.sample.values)))

    @cached_property
    def centre(self) -> Floats:
        return compute_centre(self.study, self.theta)

    @cached_property
    def reference(self) -> ReferenceRows:
        return simulate_reference_rows(self.study, self.centre, make_rng(self.settings.seed, "reference rows"))

    @cached_property
    def score_test(self) -> ScoreTest:
        return ScoreTest(
            self.study, self.theta, self.centre, self.reference, make_rng(self.settings.seed, "score test")
        )

    @property
    def is_shape_driven(self) -> bool:
        return any(finding.code == "shape_driven" for finding in self.design.findings)

    @cached_property
    def predictive(self) -> PredictiveCheck:
        return run_predictive_check(self.study, self.theta, make_rng(self.settings.seed, "predictive check"))

    @cached_property
    def prior_influence(self) -> Mapping[str, PriorInfluence]:
        return compute_prior_influence(self.study, self.theta)

    @cached_property
    def assumption_shifts(self) -> tuple[AssumptionShift, ...]:
        return compute_assumption_shifts(self.study, self.theta)
