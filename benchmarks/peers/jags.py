"""JAGS through its command line. Only `update` is timed, which excludes startup, compilation and output."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.peers.problem import CHAINS, NODES, WEIGHTS, Problem, Run, Sampler

WARMUP = 1000

# The slice sampler fails if it evaluates 0 or 1, where Beta(0.5, 0.5) is infinite.
_TRUNCATION = "T(1.0E-10, 0.9999999999)"

# y is 1 for a missing result, 2 for a negative and 3 for a positive one. A binomial of `count` successes in `count`
# trials is a cell's term in the multinomial, so unobserved patterns need no nodes.
_COMMON_MODEL = f"""
for (j in 1:J) {{ se[j] ~ dbeta(se_prior[j, 1], se_prior[j, 2]) {_TRUNCATION} }}
for (j in 1:S) {{ sp[j] ~ dbeta(sp_prior[j, 1], sp_prior[j, 2]) {_TRUNCATION} }}
oriented ~ dinterval(sum(se) + sum(sp) - S, 0)
for (c in 1:C) {{
  count[c] ~ dbin(prev[pop[c]] * diseased[pattern[c]] + (1 - prev[pop[c]]) * healthy[pattern[c]], trials[c])
}}
for (j in 1:S) {{ h[j, 1:3] <- c(1, sp[j], 1 - sp[j]) }}
for (u in 1:U) {{ for (j in 1:S) {{ fh[u, j] <- h[j, y[u, J - S + j]] }} }}
"""
_UNPOOLED_PREVALENCE = f"for (k in 1:P) {{ prev[k] ~ dbeta(prev_prior[k, 1], prev_prior[k, 2]) {_TRUNCATION} }}"
_POOLED_PREVALENCE = """
mu ~ dnorm(0, 0.25)
sigma ~ dnorm(0, 0.25) T(0, )
for (k in 1:P) { odds[k] ~ dnorm(mu, pow(sigma, -2))  prev[k] <- ilogit(odds[k]) }
"""
_DISEASED_FACTORS = """
for (j in 1:J) { d[j, 1:3] <- c(1, 1 - se[j], se[j]) }
for (u in 1:U) { for (j in 1:J) { fd[u, j] <- d[j, y[u, j]] } }
"""
_CLASS_LIKELIHOODS = {
    "independence": _DISEASED_FACTORS + "for (u in 1:U) { diseased[u] <- prod(fd[u, ])  healthy[u] <- prod(fh[u, ]) }",
    "fixed_effect": _DISEASED_FACTORS
    + """
cov_diseased ~ dunif(-min(se[1] * se[2], (1 - se[1]) * (1 - se[2])), min(se[1], se[2]) - se[1] * se[2])
cov_healthy ~ dunif(-min(sp[1] * sp[2], (1 - sp[1]) * (1 - sp[2])), min(sp[1], sp[2]) - sp[1] * sp[2])
for (u in 1:U) {
  agree[u] <- 2 * equals(y[u, 1], y[u, 2]) - 1
  diseased[u] <- prod(fd[u, ]) + agree[u] * cov_diseased
  healthy[u] <- prod(fh[u, ]) + agree[u] * cov_healthy
}
""",
    "random_effect": """
loading ~ dnorm(0, 1) T(0, )
for (j in 2:J) {
  intercept[j] <- probit(se[j]) * sqrt(1 + loading^2)
  for (q in 1:Q) { conditional[j, 3, q] <- phi(intercept[j] + loading * node[q]) }
  conditional[j, 2, 1:Q] <- 1 - conditional[j, 3, 1:Q]
}
for (u in 1:U) {
  product[u, 1, 1:Q] <- weight
  for (j in 2:J) { product[u, j, 1:Q] <- product[u, j - 1, 1:Q] * conditional[j, y[u, j], 1:Q] }
  diseased[u] <- ifelse(y[u, 1] == 3, se[1], 1 - se[1]) * sum(product[u, J, 1:Q])
  healthy[u] <- equals(y[u, 1], 2) * prod(fh[u, ])
}
""",
}
# The shell's parent is JAGS, and the first field is its CPU time in nanoseconds.
_READ_CLOCK = "system cat /proc/$PPID/schedstat"


@contextmanager
def open_jags_sampler(problem: Problem) -> Iterator[Sampler]:
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        prevalence = _POOLED_PREVALENCE if problem.pooled else _UNPOOLED_PREVALENCE
        (directory / "model.bug").write_text(
            f"model {{{_COMMON_MODEL}{prevalence}{_CLASS_LIKELIHOODS[problem.model]}}}"
        )
        (directory / "data.R").write_text(_format_r_dump(_build_data(problem)))
        yield partial(_run_sampler, problem, directory)


def _build_data(problem: Problem) -> dict[str, Any]:
    return {
        "J": problem.patterns.shape[1],
        "S": len(problem.specificity_prior),
        "P": len(problem.prevalence_prior),
        "U": len(problem.patterns),
        "C": len(problem.counts),
        "Q": len(NODES),
        "y": problem.patterns + 2,
        "pop": problem.cell_population + 1,
        "pattern": problem.cell_pattern + 1,
        "count": problem.counts,
        "trials": problem.counts,
        "prev_prior": problem.prevalence_prior,
        "se_prior": problem.sensitivity_prior,
        "sp_prior": problem.specificity_prior,
        "node": NODES,
        "weight": WEIGHTS,
        "oriented": 1,
    }


def _format_r_dump(variables: dict[str, Any]) -> str:
    """Serialize `variables` in R's dump format, which JAGS reads for data and initial values."""
    arrays = {name: np.atleast_1d(value) for name, value in variables.items()}
    return "".join(
        f'"{name}" <- structure(c({str(array.ravel("F").tolist())[1:-1]}), .Dim = c({str(list(array.shape))[1:-1]}))\n'
        for name, array in arrays.items()
    )


def _run_sampler(problem: Problem, directory: Path, draw_count: int, seed: int, timeout: float) -> Run | float:
    chains = range(1, CHAINS + 1)
    for chain, inits in zip(chains, problem.draw_inits(seed), strict=True):
        rng_settings = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {seed * CHAINS + chain}\n'
        (directory / f"inits{chain}.R").write_text(rng_settings + _format_r_dump(inits))
    script = [
        *("model in model.bug", "data in data.R", f"compile, nchains({CHAINS})"),
        *(f"parameters in inits{chain}.R, chain({chain})" for chain in chains),
        *("initialize", _READ_CLOCK, f"update {WARMUP}"),
        *(f"monitor {name}" for name in problem.variables),
        *(f"update {draw_count}", _READ_CLOCK, "coda *", "exit"),
    ]
    (directory / "script").write_text("\n".join(script) + "\n")
    with subprocess.Popen(["jags", "script"], cwd=directory, stdout=PIPE, stderr=STDOUT, text=True) as process:
        try:
            log, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            schedstat = Path(f"/proc/{process.pid}/schedstat").read_text()
            process.kill()
            return _parse_cpu_seconds(f"{process.communicate()[0]}\n{schedstat}")
    if process.returncode:
        raise RuntimeError(log)
    index = (directory / "CODAindex.txt").read_text().splitlines()
    order = np.argsort([problem.variables.index(line.split()[0].partition("[")[0]) for line in index], kind="stable")
    tables = [pd.read_csv(directory / f"CODAchain{chain}.txt", sep=r"\s+", header=None)[1] for chain in chains]
    values = np.stack([table.to_numpy().reshape(-1, draw_count)[order] for table in tables], axis=1)
    return Run(values, _parse_cpu_seconds(log), WARMUP)


def _parse_cpu_seconds(log: str) -> float:
    readings = re.findall(r"^(\d+) \d+ \d+$", log, re.MULTILINE)[:2]
    return (int(readings[-1]) - int(readings[0])) / 1e9
