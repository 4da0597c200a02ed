"""The two latent classes."""

from typing import Literal

ClassName = Literal["diseased", "healthy"]
CLASSES: tuple[ClassName, ClassName] = ("diseased", "healthy")

Accuracy = Literal["sensitivity", "specificity"]
Estimand = Literal["prevalence", "sensitivity", "specificity"]
CLASS_ACCURACY: dict[ClassName, Accuracy] = {"diseased": "sensitivity", "healthy": "specificity"}
