"""Sampler backends: a study in, draws out."""

from goldless.backends.base import Backend, Batch, Chains
from goldless.backends.registry import list_backends, load_backend

__all__ = ["Backend", "Batch", "Chains", "list_backends", "load_backend"]
