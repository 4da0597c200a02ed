"""The binormal model, whose thresholds are free, so that only the ranks of the results matter."""

from goldless.arrays import Floats
from goldless.models.families.graded import Graded
from goldless.models.parameters import Layout, Parameter, format_label
from goldless.models.priors import BINORMAL_SD_PRIOR, ThresholdPrior


class Binormal(Graded):
    sd_prior = BINORMAL_SD_PRIOR

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        prior = ThresholdPrior(self.name)
        labels = (format_label([self.name, str(number)]) for number in range(1, self.level_count))
        return *super().parameters, *(Parameter("threshold", label, prior, test=self.test) for label in labels)

    def compute_thresholds(self, theta: Floats, layout: Layout) -> Floats:
        return theta[layout.get_test_rows("threshold", self.test)]

    def add_threshold_gradient(
        self, grad_thresholds: Floats, theta: Floats, grad_theta: Floats, layout: Layout
    ) -> None:
        grad_theta[layout.get_test_rows("threshold", self.test)] += grad_thresholds

    def set_thresholds(self, thresholds: Floats, theta: Floats, layout: Layout) -> None:
        theta[layout.get_test_rows("threshold", self.test)] = thresholds
