"""Checks of a reading against the values. Each adds a doubt where another reading would give other counts."""
