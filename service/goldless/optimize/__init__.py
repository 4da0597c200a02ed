"""Optimizers, vectorized over starting points: Newton's method and expectation-maximization."""
