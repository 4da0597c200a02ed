from collections import Counter

import numpy as np
from hypothesis import given

from goldless.data.dataset import Dataset
from goldless.data.patterns import find_distinct_patterns
from goldless.data.scales import OrdinalScale
from tests.support.studies import limit_examples, seeds


@limit_examples(30)
@given(seed=seeds)
def test_rows_merge_only_if_population_results_and_covariates_are_equal(seed):
    rng = np.random.default_rng(seed)
    population, counts = rng.integers(2, size=80), rng.integers(3, size=80)
    results = np.column_stack([rng.integers(-1, 2, 80), rng.integers(-1, 3, 80)])
    age, sex = rng.choice([0.5, 2.0], 80), rng.choice(["f", "m"], 80)
    levels = {"smear": ("negative", "scanty", "1+")}
    dataset = Dataset.from_rows(
        ["PCR", "smear"],
        ["a", "b"],
        population,
        results,
        counts,
        scales={"smear": OrdinalScale(levels["smear"])},
        covariates={"age": age, "sex": sex},
    )
    expected = Counter()
    for k, (pcr, smear), *covariates, count in zip(population, results, age, sex, counts, strict=True):
        expected["ab"[k], [0, 1, None][pcr], [*levels["smear"], None][smear], *covariates] += count
    rows = dataset.to_rows()
    actual = {(r["population"], *r["results"].values(), *r["covariates"].values()): r["count"] for r in rows}
    assert actual == +expected
    assert len(rows) == len(actual)
    assert dataset.with_counts(dataset.counts).to_rows() == rows


@limit_examples(30)
@given(seed=seeds)
def test_distinct_patterns_equal_numpy_unique_for_any_number_of_tests_and_levels(seed):
    rng = np.random.default_rng(seed)
    source = rng.integers(-1, rng.integers(2, 13), (20, rng.integers(1, 45)), dtype=np.int8)
    results = source[rng.integers(20, size=50)]
    patterns, inverse = find_distinct_patterns(results)
    np.testing.assert_array_equal(patterns, np.unique(results, axis=0))
    np.testing.assert_array_equal(patterns[inverse], results)
