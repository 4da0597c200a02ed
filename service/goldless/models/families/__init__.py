"""Response families: how a test's result is distributed within a class, at the base values."""

from goldless.models.families.binary import Binary
from goldless.models.families.binormal import Binormal
from goldless.models.families.graded import Graded
from goldless.models.families.normal import NormalValues

Family = Binary
"""What a dependence structure needs to know of the tests."""

__all__ = ["Binary", "Binormal", "Family", "Graded", "NormalValues"]
