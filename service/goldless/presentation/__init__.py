"""Describes stored jobs and typed results in text. The HTML report and the terminal share it."""
