"""Derives every random stream from a job's seed."""

import zlib

import numpy as np


def make_rng(seed: int, stream: str, *indices: int) -> np.random.Generator:
    """Return the generator of the named stream, which is independent of those with other names or `indices`."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(stream.encode()), *indices)))
