"""Draws without their dependence parameters."""

from goldless.arrays import Floats
from goldless.study import Study


def drop_dependence(study: Study, theta: Floats) -> Floats:
    """Return a copy of `theta` with the rows of `study.independent`."""
    return theta[study.layout.get_rows(*(block.name for block in study.independent.layout.blocks))]
