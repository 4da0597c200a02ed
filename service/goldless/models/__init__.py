"""Latent class models, composed of priors, predictors, a response family and a dependence structure.

Parameter values are passed as one array `theta`, with a row for each parameter (fixed ones included) and a column for
each draw, so that each parameter is contiguous in memory. A `Layout` locates the rows by block name.
"""
