"""Checks of a sampled posterior."""
