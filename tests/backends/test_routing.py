from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation import simulate_study
from goldless.backends import routing
from goldless.backends.routing import choose_backend
from goldless.study import SamplerSettings
from tests.support.parts import STUDY_NAMES, simulate_part
from tests.support.studies import load_example_study

COVARIANCE = {"type": "fixed_effect", "dependence": [{"tests": ["US", "PAG"], "class": "both"}]}


@pytest.mark.parametrize(
    ("name", "changes"), [("hui-walter", {}), ("pregnancy", {"model": COVARIANCE}), ("melioidosis", {})]
)
def test_small_named_models_go_to_cmdstan(name, changes):
    assert choose_backend(load_example_study(name, **changes), SamplerSettings(1)) == "cmdstan"


@pytest.mark.parametrize(("test_count", "population_count", "size"), [(20, 1, 1000), (3, 300, 20)])
def test_large_studies_go_to_the_fast_backend_unless_one_is_named(test_count, population_count, size):
    accuracy = [0.8] * test_count
    study, _ = simulate_study([0.3] * population_count, accuracy, accuracy, size, np.random.default_rng(1))
    assert choose_backend(study, SamplerSettings(1)) == "numpy"
    assert choose_backend(study, SamplerSettings(1, "cmdstan")) == "cmdstan"


@pytest.mark.parametrize("backend", ["auto", "cmdstan", "numpy"])
def test_an_averaged_study_goes_to_the_backend_that_supports_it(backend):
    study = load_example_study("walter-irwig").with_default_dependence()
    assert choose_backend(study, replace(SamplerSettings(1), backend=backend)) == "numpy"


@pytest.mark.parametrize("name", STUDY_NAMES)
def test_effects_freedom_and_graded_tests_reach_only_a_backend_that_declares_support(name, monkeypatch):
    study, _ = simulate_part(name, 5)
    assert choose_backend(study, SamplerSettings(1)) == "numpy"
    monkeypatch.setattr(routing, "load_backend", lambda name: object())
    assert choose_backend(study, SamplerSettings(1, "third party")) == "numpy"
    assert choose_backend(load_example_study("hui-walter"), SamplerSettings(1, "third party")) == "third party"
