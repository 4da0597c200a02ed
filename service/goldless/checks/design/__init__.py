"""Checks of a study's design, priors and counts, which need no sampling."""
