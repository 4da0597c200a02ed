"""Finds the sample size that a study needs, by simulating and fitting studies of each size."""
