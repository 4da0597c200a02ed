"""Alembic migrations of the stored format."""
