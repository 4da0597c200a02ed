"""Runs in PyMC's environment: reads a problem, compiles it, then samples once for each request on stdin."""

import pickle
import sys

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from benchmarks.peers.clock import get_cpu_seconds
from benchmarks.peers.problem import (
    CHAINS,
    NODES,
    WEIGHTS,
    GradedProblem,
    Problem,
    RegressionProblem,
    Run,
    stack_parameters,
)

WARMUP = 400


def build_model(problem: Problem) -> pm.Model:
    positive, negative = (problem.patterns == 1).astype(float), (problem.patterns == 0).astype(float)

    def compute_pattern_probability(probability, tests=slice(None)):
        """Return each pattern's probability under conditional independence."""
        return pt.exp(positive[:, tests] @ pt.log(probability) + negative[:, tests] @ pt.log1p(-probability))

    def add_accuracy(name, prior):
        return pm.Beta(name, *prior.T, initval=np.full(len(prior), 0.8))

    def add_covariance(name, p):
        lower, upper = -pt.minimum(p[0] * p[1], (1 - p[0]) * (1 - p[1])), pt.minimum(p[0], p[1]) - p[0] * p[1]
        return pm.Deterministic(name, lower + pm.Uniform(f"{name}_fraction") * (upper - lower))

    with pm.Model() as model:
        if problem.pooled:
            z = pm.Normal("z", shape=len(problem.prevalence_prior))
            prev = pm.Deterministic("prev", pm.math.invlogit(pm.Normal("mu", 0, 2) + pm.HalfNormal("sigma", 2) * z))
        else:
            prev = pm.Beta("prev", *problem.prevalence_prior.T)
        se, sp = add_accuracy("se", problem.sensitivity_prior), add_accuracy("sp", problem.specificity_prior)
        pm.Potential("oriented", pt.switch(se.sum() + sp.sum() > len(problem.specificity_prior), 0, -np.inf))

        if problem.model == "random_effect":
            loading, others = pm.HalfNormal("loading", 1), slice(1, None)
            probit = pm.math.probit(se[others, None]) * pt.sqrt(1 + loading**2) + loading * NODES
            normal = pm.Normal.dist()
            log_conditional = positive[:, others] @ pm.logcdf(normal, probit) + negative[:, others] @ pm.logcdf(
                normal, -probit
            )
            diseased = compute_pattern_probability(se[:1], slice(1)) * (pt.exp(log_conditional) @ WEIGHTS)
            healthy = negative[:, 0] * compute_pattern_probability(1 - sp, others)
        else:
            diseased, healthy = compute_pattern_probability(se), compute_pattern_probability(1 - sp)
        if problem.model == "fixed_effect":
            agree = np.where(problem.patterns[:, 0] == problem.patterns[:, 1], 1, -1)
            diseased += agree * add_covariance("cov_diseased", se)
            healthy += agree * add_covariance("cov_healthy", sp)

        cell_prevalence, pattern = prev[problem.cell_population], problem.cell_pattern
        cells = cell_prevalence * diseased[pattern] + (1 - cell_prevalence) * healthy[pattern]
        pm.Potential("likelihood", (problem.counts * pt.log(cells)).sum())
    return model


def build_regression_model(problem: RegressionProblem) -> pm.Model:
    test_count = problem.results.shape[1]
    with pm.Model() as model:
        prev = pm.Beta("prev", 0.5, 0.5)
        se, sp = (pm.Beta(name, 0.5, 0.5, shape=test_count, initval=np.full(test_count, 0.8)) for name in ("se", "sp"))
        pm.Potential("oriented", pt.switch(se.sum() + sp.sum() > test_count, 0, -np.inf))
        standardized = pm.Normal("standardized", shape=len(problem.coefficient_sd))
        coefficient = pm.Deterministic("coefficient", standardized * problem.coefficient_sd)

        def add_effects(base, test):
            own = [index for index, each in enumerate(problem.coefficient_tests) if each == test]
            return (
                pm.math.invlogit(pm.math.logit(base) + sum(problem.columns[:, i] * coefficient[i] for i in own))
                if own
                else base
            )

        diseased = add_effects(prev, None)
        healthy = 1 - diseased
        for test, result in enumerate(problem.results.T == 1):
            sensitivity = add_effects(se[test], test)
            diseased *= pt.switch(result, sensitivity, 1 - sensitivity)
            healthy *= pt.switch(result, 1 - sp[test], sp[test])
        pm.Potential("likelihood", (problem.counts * pt.log(diseased + healthy)).sum())
    return model


def build_graded_model(problem: GradedProblem) -> pm.Model:
    test_count, threshold_count = problem.results.shape[1], problem.level_count - 1
    with pm.Model() as model:
        prev = pm.Beta("prev", 0.5, 0.5)
        auc = pm.Uniform("auc", shape=test_count, initval=np.full(test_count, 0.85))
        pm.Potential("oriented", pt.switch(2 * auc.sum() > test_count, 0, -np.inf))
        sd = pm.LogNormal("diseased_sd", 0, 0.5, shape=test_count)[:, None]
        mean = pm.math.probit(auc)[:, None] * pt.sqrt(1 + sd**2)
        initial = np.tile(np.linspace(-1, 2.5, threshold_count), (test_count, 1))
        threshold = pm.Flat(
            "threshold", shape=initial.shape, transform=pm.distributions.transforms.ordered, initval=initial
        )
        standardized = (threshold - mean) / sd
        pm.Potential("mixture", pt.logaddexp(-(threshold**2) / 2, -(standardized**2) / 2 - pt.log(sd)).sum())

        def compute_cell_probability(scores):
            ends = pt.zeros((test_count, 1)), pm.math.invprobit(scores), pt.ones((test_count, 1))
            levels, probability = pt.diff(pt.concatenate(ends, axis=1), axis=1), 1
            for test, result in enumerate(problem.results.T.astype(np.int64)):
                probability *= levels[test][result]
            return probability

        cells = prev * compute_cell_probability(standardized) + (1 - prev) * compute_cell_probability(threshold)
        pm.Potential("likelihood", (problem.counts * pt.log(cells)).sum())
    return model


BUILDERS = {Problem: build_model, RegressionProblem: build_regression_model, GradedProblem: build_graded_model}


def sample(compiled, variables: list[str], draw_count: int, seed: int, timeout: float) -> Run | float:
    start_seconds = get_cpu_seconds()
    sampler = nutpie.sample(
        compiled,
        draws=draw_count,
        tune=WARMUP,
        chains=CHAINS,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    try:
        trace = sampler.wait(timeout=timeout)
    except TimeoutError:
        sampler.cancel()
        return get_cpu_seconds() - start_seconds
    cpu_seconds = get_cpu_seconds() - start_seconds
    return Run(stack_parameters([trace.posterior[name].to_numpy() for name in variables]), cpu_seconds, WARMUP)


def main() -> None:
    requests, responses, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    problem = pickle.load(requests)
    compiled = nutpie.compile_pymc_model(BUILDERS[type(problem)](problem), var_names=list(problem.variables))
    nutpie.sample(compiled, draws=10, tune=10, chains=CHAINS, progress_bar=False)  # Untimed, to warm the caches.
    while requests.peek():
        pickle.dump(sample(compiled, problem.variables, *pickle.load(requests)), responses)
        responses.flush()


if __name__ == "__main__":
    main()
