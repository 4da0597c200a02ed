"""Fixed-width byte columns from the CSV parser, whose cells are decoded to Python strings only on demand."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from goldless.arrays import Bools, Ints
from goldless.intake.column import (
    MAX_LOW_CARDINALITY,
    NO_ID,
    NULL_IDS,
    SAMPLE_SIZE,
    Column,
    combine_codes,
    factorize,
    factorize_small,
    get_prefix,
    get_sample_indices,
)
from goldless.intake.normalization import normalize_key

_MAX_FULL_PREFIX_ROWS = 20_000


class PackedColumn(Column):
    """UTF-8 cells whose width is 4 bytes or a multiple of 8. `load_untruncated` reparses if a cell fills the width."""

    def __init__(self, packed: NDArray[np.bytes_], load_untruncated: Callable[[], Column]) -> None:
        self._packed = np.ascontiguousarray(packed)
        self._load_untruncated = cache(load_untruncated)

    def __len__(self) -> int:
        return len(self._packed)

    @cached_property
    def _bytes(self) -> NDArray[np.uint8]:
        return self._packed.view(np.uint8).reshape(len(self), self._packed.itemsize)

    @cached_property
    def _is_truncated(self) -> bool:
        return bool(self._bytes[:, -1].any())

    @cached_property
    def _encoding(self) -> tuple[Ints, list[str]]:  # type: ignore[override]
        if self._is_truncated:
            return self._load_untruncated().codes, self._load_untruncated().values
        codes, example_indices = _factorize_bytes(self._bytes)
        return codes, [cell.decode() for cell in self._packed[example_indices].tolist()]

    @cached_property
    def _leading_words(self) -> NDArray[np.uint32]:
        """The first four bytes of each cell, little-endian."""
        return np.ascontiguousarray(self._bytes.view("<u4")[:, 0])

    def take(self, indices: Ints) -> Column:
        return PackedColumn(self._packed[indices], lambda: self._load_untruncated().take(indices))

    def find_equal(self, text: str) -> Ints:
        encoded = text.encode()
        candidates = np.flatnonzero(self._leading_words == int.from_bytes(encoded[:4], "little"))
        return candidates[self._packed[candidates] == encoded[: self._packed.itemsize]]  # type: ignore[no-any-return]

    def find_prefixed(self, prefixes: tuple[str, ...]) -> Ints:
        lowercase_starts = (self._leading_words | 0x202020) & 0xFFFFFF
        return np.flatnonzero(np.isin(lowercase_starts, np.array(prefixes, dtype="S4").view("<u4"), kind="sort"))

    def get_prefixes(self) -> Column:
        """In a long column, only the first two bytes of each cell are compared."""
        if len(self) <= _MAX_FULL_PREFIX_ROWS:
            return super().get_prefixes()
        starts = self._leading_words.astype(np.uint16)
        occurring = np.flatnonzero(np.bincount(starts))
        texts = (start.to_bytes(2, "little").rstrip(b"\0").decode(errors="ignore") for start in occurring.tolist())
        prefixes = Column.from_cells(map(get_prefix, texts))
        if len(prefixes.values) == 1:
            return Column.from_constant(prefixes.values[0], len(self))
        code_by_start = np.zeros(2**16, dtype=np.int64)
        code_by_start[occurring] = prefixes.codes
        return Column(code_by_start[starts], prefixes.values)

    @cached_property
    def sample(self) -> Column:
        """Its cells may be truncated if the column has a high cardinality."""
        indices = get_sample_indices(len(self))
        codes, example_indices = _factorize_bytes(self._bytes[indices])
        if len(example_indices) <= MAX_LOW_CARDINALITY and self._bytes[indices, -1].any():
            return self._load_untruncated().sample
        return Column(codes, [cell.decode(errors="ignore") for cell in self._packed[indices[example_indices]].tolist()])

    @cached_property
    def ids(self) -> Ints:
        if self._is_truncated or len(self) <= SAMPLE_SIZE or self._packed.itemsize == 4:
            return super().ids
        lowercase, max_byte = self._bytes.copy(), self._bytes.max()
        if max_byte >= ord("A"):
            lowercase += (lowercase - np.uint8(ord("A")) < 26) * np.uint8(32)
        keys = lowercase.view(self._packed.dtype).ravel()
        # Few cells need more than lowercasing, so `normalize_key` is applied only to those.
        needs_normalizing = _any_in_row(lowercase > 126) if max_byte > 126 else np.zeros(len(self), dtype=bool)
        if (lowercase - np.uint8(1)).min() < ord("."):
            if (lowercase == ord(" ")).any():
                keys[:] = np.strings.strip(keys)
                needs_normalizing |= np.strings.find(keys, b"  ") >= 0
            needs_normalizing |= _any_in_row(lowercase - np.uint8(1) < 31)
            if (lowercase | 2 == ord(".")).any():  # A point or a comma.
                ends_in_separator = np.isin(_get_byte_before_zeros(keys), (ord("."), ord(",")))
                needs_normalizing |= np.strings.endswith(keys, b"0") & ends_in_separator
        if needs_normalizing.any():
            cells = self.take(np.flatnonzero(needs_normalizing))
            normalized = cells.map(lambda value: normalize_key(value).encode(), np.bytes_)
            if normalized.itemsize > keys.itemsize:
                return super().ids
            keys[needs_normalizing] = normalized
        is_null = np.isin(lowercase.view(np.uint64)[:, 0], np.array(NULL_IDS, dtype="S8").view(np.uint64))
        ids = _factorize_mostly_unique(lowercase)
        ids[is_null] = NO_ID
        return ids


def _get_byte_before_zeros(keys: NDArray[np.bytes_]) -> NDArray[np.uint8]:
    offsets = np.strings.str_len(np.strings.rstrip(keys, b"0")) - 1
    return keys.view(np.uint8).reshape(len(keys), -1)[np.arange(len(keys)), offsets]  # type: ignore[no-any-return]


def _any_in_row(mask: Bools) -> Bools:
    return np.bitwise_or.reduce(list(mask.view(np.uint64).T)) != 0  # type: ignore[no-any-return]


def _factorize_mostly_unique(cells: NDArray[np.uint8]) -> Ints:
    """Sorting hashes finds the few repeated cells several times faster than a hash table of all cells."""
    hashes, *other_words = cells.view(np.uint64).T
    for word in other_words:
        hashes = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + word
    sorted_hashes = np.sort(hashes)
    repeated_hashes = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
    if not repeated_hashes.size:
        return np.arange(len(cells))
    if 10 * len(repeated_hashes) > len(cells):
        return _factorize_bytes(cells)[0]
    indices = np.flatnonzero(pd.Series(hashes, copy=False).isin(repeated_hashes))
    codes, example_indices = _factorize_bytes(cells[indices])
    representatives = indices[example_indices[codes]]
    is_representative = np.ones(len(cells), dtype=bool)
    is_representative[indices] = indices == representatives
    ids: Ints = np.cumsum(is_representative) - 1
    ids[indices] = ids[representatives]
    return ids


def _factorize_bytes(cells: NDArray[np.uint8]) -> tuple[Ints, Ints]:
    first_word, *other_words = cells.view(np.uint32 if cells.shape[1] == 4 else np.uint64).T
    codes, example_indices = factorize_small(first_word)
    for word in other_words:
        if (word != word[example_indices][codes]).any():
            codes, example_indices = factorize(combine_codes(codes, pd.factorize(word)[0]))
    return codes, example_indices
