"""Ranks several models of one dataset, and measures the sensitivity of the estimates to model, priors and data."""
