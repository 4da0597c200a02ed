"""A study: everything that defines one posterior."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.data.design import Design
from goldless.data.subjects import Subjects
from goldless.models.classes import CLASSES
from goldless.models.dependence import INDEPENDENCE, AveragedDependence, Covariance, RandomEffect, Structure
from goldless.models.likelihood import Likelihood
from goldless.models.model import Model
from goldless.models.parameters import Layout
from goldless.models.simulate import simulate_dataset, simulate_replicate
from goldless.study.composition import compose_model
from goldless.study.effects import CovariateEffect, Effect
from goldless.study.priors import Priors


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    priors: Priors
    structure: Structure | AveragedDependence = INDEPENDENCE
    mechanisms: Mapping[str, str] = field(default_factory=dict)
    """The mechanism of each test that has one, by the test's name. Tests with the same one are expected to covary."""
    acknowledged: frozenset[str] = frozenset()
    """The codes of findings that the caller has checked and found not to be faults."""
    is_default_model: bool = False
    """Whether the job left the dependence to `auto`, in which case a misfit that biases the estimates is an error."""
    effects: tuple[Effect, ...] = ()
    dropped_subjects: int = 0
    """Subjects that the job left out because they lack a covariate."""

    @cached_property
    def model(self) -> Model:
        return compose_model(self.dataset, self.priors, self.effects, self.structure)

    @property
    def layout(self) -> Layout:
        return self.model.layout

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.model, self.dataset)

    @cached_property
    def subjects(self) -> Subjects:
        """Each cell's population, and its covariates that have an effect."""
        names = (effect.covariate for effect in self.effects if isinstance(effect, CovariateEffect))
        return self.dataset.subjects.select_covariates(names)

    @cached_property
    def design(self) -> Design:
        """The dataset's design, with its strata split by the covariates that have an effect."""
        design, covariates = self.dataset.design, tuple(self.subjects.covariates)
        return Design.from_stages(self.dataset, design.stages, covariates) if covariates else design

    @cached_property
    def simplified(self) -> Study:
        """The study with no dependence or effects, and with each graded test split near its median."""
        dataset = self.dataset
        if not (self.effects or dataset.graded_tests):
            return self.independent
        results = dataset.dichotomized_patterns[dataset.cell_pattern]
        binary = Dataset.from_rows(dataset.tests, dataset.populations, dataset.cell_population, results, dataset.counts)
        return Study(binary, self.priors)

    @property
    def is_averaged(self) -> bool:
        """Whether the posterior is averaged over dependence structures."""
        return self.structure.type == "auto"

    @property
    def independent(self) -> Study:
        """The same data and priors with no dependence."""
        return self if self.structure == INDEPENDENCE else self._independent

    @property
    def base(self) -> Study:
        """The named model that every structure of the study contains: itself, or independence if it is averaged."""
        return self if self.structure.terms else self.independent

    @cached_property
    def _independent(self) -> Study:
        return replace(self, structure=INDEPENDENCE)

    def with_default_dependence(self) -> Study:
        """Return the study under `auto`. Two tests cannot reveal their dependence, so only a mechanism implies it."""
        structure: Structure | AveragedDependence = INDEPENDENCE
        if len(self.dataset.tests) > 2:
            structure = AveragedDependence()
        elif len(set(self.mechanisms.values())) < len(self.mechanisms) and self.dataset.graded_tests:
            structure = Structure("random_effect", tuple(RandomEffect((0, 1), name) for name in CLASSES))
        elif len(set(self.mechanisms.values())) < len(self.mechanisms):
            structure = Structure("fixed_effect", tuple(Covariance((0, 1), name) for name in CLASSES))
        return replace(self, structure=structure, is_default_model=True)

    def simulate(self, point: Floats, sizes: ArrayLike, rng: np.random.Generator) -> Dataset:
        """Return a dataset with every test run on `sizes` subjects, drawn given one column of `theta`.

        Covariates are resampled from those of the same population in the study's dataset.
        """
        return simulate_dataset(self.model, self.dataset, point, sizes, rng)

    def replicate(self, point: Floats, rng: np.random.Generator) -> Dataset:
        """Return the same subjects, with the same tests missing, and results drawn given one column of `theta`."""
        return simulate_replicate(self.model, self.dataset, point, rng)
