"""Predictors: how a prevalence, sensitivity or specificity varies among subjects."""

from goldless.models.predictors.coefficient import Coefficient
from goldless.models.predictors.predictor import Predictor, Regression

__all__ = ["Coefficient", "Predictor", "Regression"]
