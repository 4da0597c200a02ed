"""The `diagnostics` of a fit."""

import numpy as np

from goldless.draws.sample import Sample
from goldless.results.fit import Diagnostics


def summarize_diagnostics(sample: Sample, target_ess: int) -> Diagnostics:
    _, chain_count, draw_count = sample.values.shape
    return Diagnostics(
        max_rhat=sample.diagnostics.max_rhat,
        min_ess_bulk=float(sample.diagnostics.ess_bulk.min(initial=np.inf)),
        min_ess_tail=float(sample.diagnostics.ess_tail.min(initial=np.inf)),
        divergences=sample.divergences,
        chains=chain_count,
        draws=draw_count,
        thin=sample.thin,
        target_ess=target_ess,
    )
