"""The input of the checks that need no sampling."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from goldless.checks.design.association import Association
from goldless.checks.design.identifiability import RankAnalysis, compute_deficiency_with_priors, compute_identifiability
from goldless.checks.design.jacobian import Jacobian
from goldless.checks.design.prevalence_variation import does_prevalence_vary
from goldless.checks.design.remedies import find_remedies
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.study import Study

_SPLIT_QUANTILES = (0.5, 0.85, 0.15)


@dataclass(frozen=True, eq=False)
class DesignContext:
    """A study, and the quantities that several checks share. Each is computed once, on first use."""

    study: Study
    """Under independence if the posterior is averaged, because the prior alone identifies that model's dependence."""
    is_averaged: bool

    @classmethod
    def from_study(cls, study: Study) -> Self:
        return cls(study.independent, is_averaged=True) if study.is_averaged else cls(study, is_averaged=False)

    @cached_property
    def identifiability(self) -> RankAnalysis:
        identifiability = compute_identifiability(self.study)
        return replace(identifiability, remedies=find_remedies(self.study, identifiability))

    @cached_property
    def associations(self) -> tuple[Association, ...]:
        """One for each split of the graded tests: a rare class shows only near an end of their scales."""
        quantiles = _SPLIT_QUANTILES if self.study.dataset.graded_tests else _SPLIT_QUANTILES[:1]
        return tuple(Association.from_dataset(self.study.dataset, quantile) for quantile in quantiles)

    @cached_property
    def binary_dataset(self) -> Dataset:
        """The results of the binary tests, with those of the graded ones missing."""
        dataset = self.study.dataset
        if not dataset.graded_tests:
            return dataset
        results = dataset.cell_results
        results[:, list(dataset.graded_tests)] = MISSING
        return Dataset.from_rows(dataset.tests, dataset.populations, dataset.cell_population, results, dataset.counts)

    @cached_property
    def binary_association(self) -> Association:
        is_binary = self.binary_dataset is self.study.dataset
        return self.associations[0] if is_binary else Association.from_dataset(self.binary_dataset)

    @cached_property
    def does_prevalence_vary(self) -> bool:
        return does_prevalence_vary(self.study)

    @cached_property
    def is_shape_driven(self) -> bool:
        """Whether the study would not be identified without the forms assumed for its scores and effects."""
        study = self.study
        if study.model.is_plain or not self.identifiability.identified:
            return False
        if len(study.dataset.tests) == 2 and study.structure.terms and self.identifiability.is_full_rank:
            return True
        is_variation_shown = self.does_prevalence_vary
        if is_variation_shown and len(study.dataset.tests) > 1:
            return False
        jacobian = Jacobian(study.simplified, equal_prevalences=not is_variation_shown)
        return compute_deficiency_with_priors(study.simplified, jacobian).nullity > 0
