"""Reversible-jump MCMC (Green 1995) for the averaged model, in compiled kernels.

A change of dependence alters the accuracies that explain the data, so a move of the dependence alone is rarely
accepted. Each such move therefore translates the other parameters along the ridge of the likelihood.

| module | job |
| --- | --- |
| `posterior` | a study as arrays, and the state of a chain |
| `density`, `structure_prior` | the log density of a state |
| `ridge` | the prevalences and accuracies that best explain the data under a given dependence |
| `structure_moves`, `archive` | proposals of new dependence: local ones, and jumps to states visited earlier |
| `hamiltonian` | proposals of the continuous parameters, given the structure |
| `transitions` | the sweep of Metropolis-Hastings updates |
| `initialization`, `adaptation`, `ridge_fitting`, `selection`, `chains` | the warm-up, and the backend's `Chains` |
| `batched`, `start` | a second sampler, for the studies that the kernels do not know, and the choice of sampler |
"""
