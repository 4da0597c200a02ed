"""Schemas that load requests."""
