"""Small studies in a compact notation, loaded and fitted as any job is."""

import json
from dataclasses import replace

import numpy as np

from goldless.analyses.dispatch import run_analysis
from goldless.draws.diagnostics import compute_diagnostics
from goldless.draws.sample import Sample
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job

# Hui and Walter 1980.
HUI_WALTER = "a:11=14 a:10=4 a:01=9 a:00=528 b:11=887 b:10=31 b:01=37 b:00=367"
# Dufour and Arango Sabogal's course: ultrasound and a glycoprotein test of pregnancy in cows.
PREGNANCY = "11=138 10=1 01=10 00=113"
# Limmathurotsakul et al. 2010: culture, IHA, IgM ICT, IgG ICT and ELISA.
MELIOIDOSIS = (
    "11111=69 11110=6 11011=9 11000=1 10111=14 10110=3 10100=5 10011=3 10001=3 10000=6 01111=35 01110=15 01100=5 "
    "01011=5 01010=6 01000=7 00111=5 00110=18 00100=25 00011=7 00010=11 00001=2 00000=60"
)
THREE_TESTS = "000=304 100=21 010=24 110=13 001=30 101=22 011=34 111=50"


def make_fixed_prior(value):
    return {"fixed": value}


def make_beta_prior(a, b):
    return {"beta": [a, b]}


def make_dependent_model(model, *entries, **options):
    """Each entry is like ("AB", "diseased")."""
    return {"type": model, "dependence": [{"tests": list(t), "class": c, **options} for t, c in entries]}


def make_job(cells, sampler=None, **parts):
    """`cells` is like "a:10.=7 ...": seven subjects of population a, positive on test A, negative on B, without C."""
    data = []
    for cell in cells.split():
        population, _, rest = cell.rpartition(":")
        pattern, count = rest.split("=")
        results = {chr(ord("A") + j): None if y == "." else int(y) for j, y in enumerate(pattern)}
        data.append({"population": population or "all", "results": results, "count": int(float(count))})
    return {
        "tests": list(results),
        "data": data,
        "model": {"type": "independence"},
        "sampler": {"backend": "numpy", "seed": 1, "target_ess": 1000, **(sampler or {})},
        **parts,
    }


def make_study(cells, **parts):
    return load_job(make_job(cells, **parts)).request.study


def run_fit_job(cells, reporting=None, **parts):
    """Return the result as a client reads it, so that anything that is not strict JSON fails here."""
    request = load_job(make_job(cells, **parts)).request
    result = run_analysis(replace(request, reporting=reporting or request.reporting), ignore_progress).result
    return json.loads(json.dumps(result, allow_nan=False))


def get_severities(result):
    return {finding["code"]: finding["severity"] for finding in result["verdict"]["findings"]}


def get_finding(result, code):
    [finding] = [finding for finding in result["verdict"]["findings"] if finding["code"] == code]
    return finding


def make_sample(study, theta, divergences=0):
    """Distribute the draws over four chains, as a sampler would return them."""
    values = np.ascontiguousarray(theta[:, : theta.shape[1] // 4 * 4].reshape(len(theta), -1, 4).swapaxes(1, 2))
    return Sample(values, study.layout.free, compute_diagnostics(values[study.layout.free]), "numpy", divergences)


def make_theta(study, values, draw_count=8):
    """`values` has each parameter's draws, or its constant value, by name."""
    return np.array([np.broadcast_to(values[name], draw_count) for name in study.layout.names], dtype=float)
