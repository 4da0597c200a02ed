"""Dictionary-encoded text columns, in which each distinct value is processed once."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache, reduce
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from goldless.arrays import Bools, Ints
from goldless.intake.normalization import normalize_key, normalize_whitespace
from goldless.randomness import make_rng

NO_ID = -1
SAMPLE_SIZE = 2_000
NULL_NAMES = ("", ".", "na", "n/a", "#n/a", "nan", "null")
NULL_IDS = (*NULL_NAMES, "-", "unknown", "?")
MAX_LOW_CARDINALITY = 200
_PREFIX = re.compile(r"\D*")


def factorize(keys: NDArray[Any]) -> tuple[Ints, Ints]:
    """Return codes from 0 in order of first appearance, and one index at which each code occurs."""
    codes, distinct_keys = pd.factorize(keys)
    example_indices = np.empty(len(distinct_keys), dtype=np.int64)
    example_indices[codes] = np.arange(len(codes))
    return codes, example_indices


def factorize_small(keys: NDArray[Any]) -> tuple[Ints, Ints]:
    """Like `factorize` for non-negative keys, in any order. Faster if every key fits in one byte."""
    if (max_key := int(keys.max(initial=0))) > 255:
        return factorize(keys)
    data = keys.astype(np.uint8).tobytes()
    first_indices = {key: index for key in range(max_key + 1) if (index := data.find(key)) >= 0}
    codes = data.translate(bytes.maketrans(bytes(first_indices), bytes(range(len(first_indices)))))
    return np.frombuffer(codes, np.uint8).astype(np.int64), np.array(list(first_indices.values()), dtype=np.int64)


def factorize_objects(keys: Iterable[Hashable]) -> Ints:
    """Return codes from 0 in order of first appearance, and NO_ID for None."""
    codes: defaultdict[Hashable, int] = defaultdict(count().__next__, {None: NO_ID})
    return np.fromiter(map(codes.__getitem__, keys), np.int64)


def combine_codes(first: Ints, second: Ints) -> Ints:
    """Return one code for each distinct pair. Either input may hold NO_ID."""
    codes: Ints = pd.factorize(first * (second.max(initial=0) + 2) + second)[0]
    return codes


def count_distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes + 1)))


def separate_null_ids(ids: Ints) -> Ints:
    """Replace each NO_ID with an id of its own."""
    is_null = ids == NO_ID
    return np.where(is_null, ids.max() + np.cumsum(is_null), ids) if is_null.any() else ids


def is_empty(text: str) -> bool:
    return not normalize_whitespace(text)


def get_prefix(text: str) -> str:
    """Return the normalized text before the first digit."""
    return _PREFIX.findall(normalize_key(text))[0]  # type: ignore[no-any-return]


@lru_cache(maxsize=16)
def get_sample_indices(size: int) -> Ints:
    """Return at most SAMPLE_SIZE sorted indices. They are pseudorandom, since a fixed stride aliases periodic data."""
    if size <= SAMPLE_SIZE:
        return np.arange(size)
    return np.sort(make_rng(0, "row_sample").choice(size, SAMPLE_SIZE, replace=False))


class Column:
    def __init__(self, codes: Ints, values: list[str]) -> None:
        self._encoding = codes, values

    @staticmethod
    def from_cells(cells: Iterable[str]) -> Column:
        code_by_value: defaultdict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(code_by_value.__getitem__, cells), np.int64)
        return Column(codes, list(code_by_value))

    @staticmethod
    def from_constant(value: str, size: int) -> Column:
        return Column(np.zeros(size, dtype=np.int64), [value] if size else [])

    @staticmethod
    def concatenate(columns: Sequence[Column]) -> Column:
        merged = Column.from_cells(value for column in columns for value in column.values)
        offsets = np.cumsum([0, *(len(column.values) for column in columns[:-1])])
        codes = np.concatenate([column.codes + offset for column, offset in zip(columns, offsets, strict=True)])
        return Column(merged.codes[codes], merged.values)

    @property
    def codes(self) -> Ints:
        return self._encoding[0]

    @property
    def values(self) -> list[str]:
        """The distinct cells. Each occurs at least once."""
        return self._encoding[1]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, indices: Ints) -> Column:
        old_codes = self.codes[indices]
        codes, example_indices = factorize(old_codes)
        return Column(codes, [self.values[code] for code in old_codes[example_indices].tolist()])

    def to_list(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]

    def map(self, function: Callable[[str], Any], dtype: type) -> NDArray[Any]:
        return np.array([function(value) for value in self.values], dtype=dtype).take(self.codes)

    def map_text(self, function: Callable[[str], str]) -> Column:
        mapped = Column.from_cells(map(function, self.values))
        return Column(mapped.codes[self.codes], mapped.values)

    def where(self, predicate: Callable[[str], object]) -> Bools:
        matches = np.array([bool(predicate(value)) for value in self.values], dtype=bool)
        return matches[self.codes] if matches.any() else np.zeros(len(self), dtype=bool)

    def find_equal(self, text: str) -> Ints:
        return np.flatnonzero(self.where(text.__eq__))

    def find_prefixed(self, prefixes: tuple[str, ...]) -> Ints:
        """Return the indices of cells that start with one of `prefixes` (three lowercase letters), in any case."""
        return np.flatnonzero(self.where(lambda value: value[:3].lower() in prefixes))

    def get_prefixes(self) -> Column:
        return self.map_text(get_prefix)

    def fill_down(self, is_placeholder: Callable[[str], bool] = is_empty) -> Column:
        """Replace each placeholder with the nearest other cell above it."""
        return self.take(np.maximum.accumulate(np.arange(len(self)) * ~self.where(is_placeholder)))

    @cached_property
    def frequencies(self) -> list[int]:
        if len(self.values) <= 4:  # Faster than bincount for a typical result column.
            return [int(np.count_nonzero(self.codes == code)) for code in range(len(self.values))]
        return list(np.bincount(self.codes).tolist())

    @cached_property
    def sample(self) -> Column:
        return self if len(self) <= SAMPLE_SIZE else self.take(get_sample_indices(len(self)))

    @property
    def has_high_cardinality(self) -> bool:
        """Whether iterating over all of `values` may be slow."""
        return len(self.sample.values) > MAX_LOW_CARDINALITY

    @cached_property
    def ids(self) -> Ints:
        """Codes that are equal where the normalized cells are, and NO_ID for NULL_IDS."""
        codes = dict.fromkeys(NULL_IDS, NO_ID)
        return self.map(lambda value: codes.setdefault(normalize_key(value), len(codes) - len(NULL_IDS)), np.int64)

    def factorize_names(self, null_names: Collection[str] = NULL_NAMES) -> tuple[Ints, list[str]]:
        """Return codes of the normalized cells (NO_ID for `null_names`), and each code's most frequent spelling."""
        keys = [normalize_key(value).rstrip(".") for value in self.values]
        spellings: dict[str, str] = {}
        for index in sorted(range(len(keys)), key=lambda index: -self.frequencies[index]):
            key, spelling = keys[index], unicodedata.normalize("NFC", normalize_whitespace(self.values[index]))
            spellings.setdefault(key, key if key.isdigit() else spelling)
        name_keys = [key for key in dict.fromkeys(keys) if key and key not in null_names]
        code_by_key = {key: code for code, key in enumerate(name_keys)}
        codes = np.array([code_by_key.get(key, NO_ID) for key in keys], dtype=np.int64)
        return codes[self.codes], [spellings[key] for key in name_keys]


def are_rows_distinct(columns: Sequence[Column]) -> bool:
    """Return whether no two rows are equal in all of `columns`."""
    if not columns:
        return False
    return bool(reduce(combine_codes, (column.codes for column in columns)).max() + 1 == len(columns[0]))


def find_empty_rows(columns: Sequence[Column]) -> Ints:
    """Return the indices of the rows that are empty in all of `columns`."""
    first, *others = sorted(columns, key=lambda column: (column.has_high_cardinality, len(column.sample.values) == 1))
    indices = np.flatnonzero(first.where(is_empty))
    for column in others:
        indices = indices[column.take(indices).where(is_empty)]
    return indices
