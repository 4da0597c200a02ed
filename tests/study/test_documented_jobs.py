import json
import re
from pathlib import Path

import numpy as np
import pytest

from goldless.schemas.job import load_job


@pytest.mark.parametrize("page", ["effects.md", "graded.md"])
def test_the_example_loads_and_has_the_documented_columns(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    study = load_job(json.loads(re.search(r"```json\n(.*?)```", text, re.DOTALL)[1])).request.study.independent
    blocks = {block.name for block in study.layout.blocks} - {"prevalence", "sensitivity", "specificity"}
    assert blocks
    assert blocks <= set(re.findall(r"`(\w+)\[", text))
    assert np.isfinite(
        study.likelihood.compute_log_likelihood(study.model.prior.draw(np.random.default_rng(0), 2))
    ).all()
