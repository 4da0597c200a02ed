"""The methods that need no sampler: maximum likelihood, the posterior mode, composite references and agreement."""
