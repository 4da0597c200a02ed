"""Markov chain kernels and their adaptation. Each takes a log density (`goldless.density`) and knows no model."""
