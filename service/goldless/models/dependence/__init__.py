"""Dependence between tests within a class. A pattern's probability in a class is a product of independent factors."""

from goldless.models.dependence.averaged import AveragedDependence
from goldless.models.dependence.base import Dependence, Term
from goldless.models.dependence.covariance import Covariance
from goldless.models.dependence.random_effect import RandomEffect
from goldless.models.dependence.structure import INDEPENDENCE, Structure

__all__ = ["INDEPENDENCE", "AveragedDependence", "Covariance", "Dependence", "RandomEffect", "Structure", "Term"]
