"""Named blocks of parameters, and their rows in `theta`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

from goldless.arrays import Floats, Ints

if TYPE_CHECKING:
    from goldless.models.dependence.base import Term
    from goldless.models.priors.base import Prior

_NO_ROWS = np.zeros(0, dtype=np.int64)


def format_label(parts: Iterable[str]) -> str:
    """Join with commas, quoting any part that would make the label ambiguous."""
    return ",".join(json.dumps(part, ensure_ascii=False) if "," in part or '"' in part else part for part in parts)


@dataclass(frozen=True, slots=True)
class Parameter:
    block_name: str
    label: str | None
    """The coordinate along the block's dimension, such as a test's name; None for a scalar."""
    prior: Prior
    term: Term | None = None
    """The dependence term that the parameter belongs to."""
    test: int | None = None
    population: int | None = None
    """The indices of the one test, and of the one population, that the parameter belongs to."""

    @property
    def name(self) -> str:
        """The name in findings and in the columns of draws, such as `sensitivity[culture]`."""
        return self.block_name if self.label is None else f"{self.block_name}[{self.label}]"


@dataclass(frozen=True, eq=False)
class ParameterBlock:
    """Parameters of one kind. Each one's prior also supplies its transform to unconstrained coordinates."""

    name: str
    dims: tuple[str, ...]
    """Such as ("test",), ("test", "population") or ("term",); empty for a scalar."""
    parameters: tuple[Parameter, ...]

    @classmethod
    def from_priors(cls, name: str, dim: str, labels: Sequence[str], priors: Sequence[Prior]) -> Self:
        return cls(name, (dim,), tuple(Parameter(name, *pair) for pair in zip(labels, priors, strict=True)))

    @classmethod
    def from_scalar(cls, name: str, prior: Prior) -> Self:
        return cls(name, (), (Parameter(name, None, prior),))


class Layout:
    """The rows of `theta`. `layout[name]` is the slice of a block, which is empty if the model has no such block."""

    def __init__(self, blocks: Iterable[ParameterBlock]) -> None:
        self.blocks = tuple(blocks)
        self.parameters = tuple(parameter for block in self.blocks for parameter in block.parameters)
        bounds = pairwise(accumulate((len(block.parameters) for block in self.blocks), initial=0))
        self._slices = {block.name: slice(*pair) for block, pair in zip(self.blocks, bounds, strict=True)}

    def __len__(self) -> int:
        return len(self.parameters)

    def __getitem__(self, block_name: str) -> slice:
        return self._slices.get(block_name, slice(0, 0))

    def get_rows(self, *block_names: str) -> Ints:
        """Return the rows of the named blocks, in the order given."""
        rows = np.arange(len(self))
        return np.concatenate([rows[:0], *(rows[self[name]] for name in block_names)])

    def get_test_rows(self, block_name: str, test: int) -> Ints:
        """Return the rows of a block that belong to one test, if any."""
        return self._test_rows.get(block_name, {}).get(test, _NO_ROWS)

    def get_tests(self, block_name: str) -> Iterable[int]:
        """Return the tests that have rows in a block."""
        return self._test_rows.get(block_name, {}).keys()

    @cached_property
    def _test_rows(self) -> dict[str, dict[int, Ints]]:
        rows: dict[str, dict[int, list[int]]] = {}
        for row, parameter in enumerate(self.parameters):
            if parameter.test is not None:
                rows.setdefault(parameter.block_name, {}).setdefault(parameter.test, []).append(row)
        return {name: {test: np.array(each) for test, each in by_test.items()} for name, by_test in rows.items()}

    def get_names(self, rows: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.names[row] for row in rows)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @cached_property
    def fixed_values(self) -> Floats:
        """Each row's fixed value, and NaN for a free row."""
        return np.array([parameter.prior.fixed for parameter in self.parameters], dtype=np.float64)

    @cached_property
    def free(self) -> Ints:
        """The rows that are sampled."""
        return np.flatnonzero(np.isnan(self.fixed_values))

    @cached_property
    def support(self) -> tuple[Floats, Floats]:
        """The lower and upper bounds of the priors, each shaped (parameters, 1)."""
        lower, upper = np.array([parameter.prior.support for parameter in self.parameters], dtype=np.float64).T
        return lower[:, None], upper[:, None]
