"""A study as data for stan/general.stan, whose `data` block documents each entry.

That program keeps every intermediate quantity in one vector, `values`. Each encoder allocates the elements that its
step writes, so the encoders run in the order of the program's steps.
"""

from goldless.backends.stan_data import StanData, encode_preconditioner
from goldless.backends.stan_general.accuracies import Accuracies
from goldless.backends.stan_general.likelihood import encode_likelihood
from goldless.backends.stan_general.priors import Parameters
from goldless.backends.stan_general.values import ValueAllocator
from goldless.geometry.target import Target
from goldless.samplers.preconditioner import Preconditioner


def make_general_data(target: Target, preconditioner: Preconditioner) -> StanData:
    """`target` must not have `quantile_thresholds`."""
    allocator = ValueAllocator()
    parameters = Parameters(target, allocator)
    accuracies = Accuracies(target, parameters, allocator)
    likelihood_data = encode_likelihood(target, parameters, accuracies, allocator)
    return {
        "n_values": allocator.count,
        "n_coordinates": target.dimension,
        **encode_preconditioner(preconditioner),
        **parameters.data,
        **accuracies.data,
        **likelihood_data,
    }
