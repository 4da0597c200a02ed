"""The same posteriors in JAGS, textbook Stan and PyMC, each written idiomatically for that tool.

Every model uses aggregated cell counts, and initializes sensitivity and specificity near 0.8.
"""
