"""Checks of a study's design and of its posterior, and the findings that they produce."""
