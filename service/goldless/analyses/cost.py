"""Estimates of work, which only have to distinguish a second from a minute.

The unit is one likelihood term: one test in one cell.
"""

from goldless.study import SamplerSettings, Study

_ITERATION_OVERHEAD = 100
_QUADRATURE_NODE_COUNT = 20
_AVERAGING_FACTOR = 5
# Effects and thresholds add parameters, so a draw takes more evaluations of the likelihood.
_EXTENDED_MODEL_FACTOR = 4
_TYPICAL_WARMUP = 500


def estimate_sampling_cost(study: Study, sampler: SamplerSettings) -> int:
    draw_count = sampler.chains * sampler.draws if sampler.draws else 2 * sampler.target_ess
    iteration_count = sampler.chains * (sampler.warmup or _TYPICAL_WARMUP) + draw_count * sampler.thin
    return iteration_count * estimate_iteration_cost(study)


def estimate_iteration_cost(study: Study) -> int:
    node_count = _QUADRATURE_NODE_COUNT if study.structure.type == "random_effect" else 1
    node_count = _AVERAGING_FACTOR if study.is_averaged else node_count
    term_count = len(study.dataset.counts) * (len(study.dataset.tests) + len(study.effects)) * node_count
    if not (study.effects or study.dataset.graded_tests):
        return _ITERATION_OVERHEAD + term_count
    return _EXTENDED_MODEL_FACTOR * (_ITERATION_OVERHEAD + term_count)
