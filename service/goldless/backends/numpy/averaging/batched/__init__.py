"""Reversible-jump MCMC for the averaged model of any study, vectorized over walkers.

The compiled sampler knows only binary tests, without effects. This one sees the other parameters through a `Target`,
so it serves every predictor, family and prior, at several times the cost. The two share their proposals of structure.

| module | job |
| --- | --- |
| `ridge` | the mean of the other coordinates given the dependence, as a regression |
| `proposals` | new dependence for every walker |
| `walkers` | the Metropolis-Hastings updates |
| `chains` | the warm-up, and the backend's `Chains` |
"""
