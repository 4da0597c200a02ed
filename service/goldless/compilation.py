"""Compiles kernels with numba. Only the averaged model imports this, since importing numba takes half a second."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

# Kernels allocate nothing, so they are compiled without reference counting, which costs more than their arithmetic.
# Infinities and NaN must keep their meaning, so not every fast-math flag is set.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}

_PACKAGE_DIRECTORY = Path(__file__).parent
_KERNEL_SOURCES = (
    "backends/numpy/averaging/**/*.py",
    "models/dependence/partition*.py",
    "models/dependence/averaged.py",
    "models/dependence/effect_nodes.py",
    "models/dependence/covariance_block.py",
    "models/priors/*.py",
)
"""The files whose functions or constants are compiled."""


def _get_cache_directory() -> Path:
    """Name the directory by the kernels' sources: numba does not notice a change to a callee in another file."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for pattern in _KERNEL_SOURCES:
        for path in sorted(_PACKAGE_DIRECTORY.glob(pattern)):
            digest.update(path.read_bytes())
    return user_cache_path("goldless") / f"kernels-{digest.hexdigest()[:16]}"


_CACHE_DIRECTORY = str(_get_cache_directory())


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Make `function` callable from compiled code. Called from Python, it still runs as plain Python."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def entry_point[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` at its first call from Python, and cache the machine code on disk. It releases the GIL."""
    config: Any = numba.config
    default_directory = config.CACHE_DIR
    config.CACHE_DIR = default_directory or _CACHE_DIRECTORY
    try:
        return cast("F", numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # No cache directory is writable, so each process compiles for itself.
        return cast("F", numba.njit(nogil=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = default_directory
