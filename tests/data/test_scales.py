from itertools import product

import numpy as np
import pytest
from hypothesis import given
from scipy.special import ndtr

from goldless.data.binning import make_continuous_scale
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import MAX_LEVELS, ContinuousScale, OrdinalScale, get_level_bounds, restore_scale, to_bounds
from goldless.study import CovariateEffect, Priors, Study
from tests.support.studies import limit_examples, seeds


def bin_results(results, counts=1, **options):
    bounds = to_bounds(results)
    scale = make_continuous_scale(*bounds, counts, **options)
    return scale, scale.encode(*bounds)


def draw_results(rng):
    """Values of any magnitude, rounding and sample size, with missing ones and up to 20 limits of censoring."""
    magnitude = 10.0 ** rng.integers(-9, 10)
    values = (rng.standard_t(2, rng.choice([1, 4, 30, 600])).round(rng.choice([0, 1, 12])) * magnitude).tolist()
    limits = (rng.normal(size=rng.choice([1, 20])).round(1) * magnitude).tolist()
    censored = [{str(rng.choice(["above", "below"])): limit} for limit in limits] * rng.choice([0, 1, 50])
    options = {
        "direction": rng.choice(["higher", "lower"]),
        "distribution": rng.choice(["binormal", "normal"]),
        "cutoffs": sorted(set(rng.choice([*values, 1e6 * magnitude], rng.choice([0, 1, 10])).tolist())),
    }
    return [*values, None], censored, options


@limit_examples(150)
@given(seed=seeds)
def test_every_result_lies_in_its_bins_and_is_restored_from_its_label(seed):
    values, censored, options = draw_results(np.random.default_rng(seed))
    scale, codes = bin_results(values + censored, **options)
    edges = np.r_[-np.inf, scale.sign * np.array(scale.edges), np.inf]
    assert (np.diff(edges) > 0).all()
    assert scale.level_count <= MAX_LEVELS
    assert set(options["cutoffs"]) <= set(scale.edges)
    lowest, highest = (bound[codes] for bound in get_level_bounds(scale.level_count))
    lower, upper = np.sort(scale.sign * np.array(to_bounds(values + censored)), axis=0)
    is_known, is_exact = ~np.isnan(lower), lower == upper
    for level in scale.tied_levels:
        # A result that is censored at a tie starts at the next edge, and only that tie is passed over.
        assert set(lower[is_exact & (lowest == level)]) <= {edges[level]}
        lower[(lower == edges[level]) & (upper == np.inf)] = edges[level + 1]
    assert ((edges[lowest] <= lower) & (lower < edges[lowest + 1]))[is_known].all()
    assert ((edges[highest] < upper) & (upper <= edges[highest + 1]))[is_known & ~is_exact].all()
    assert (lowest == highest)[is_exact].all()
    assert codes[len(values) - 1] == MISSING
    restored = restore_scale(scale.describe())
    assert restored == scale
    assert restored.encode(*to_bounds(map(scale.label, codes.tolist()))).tolist() == codes.tolist()


@pytest.mark.parametrize("transform", [np.exp, np.cbrt, np.negative])
def test_binormal_bins_have_equal_sizes_and_depend_only_on_ranks(transform):
    values = np.random.default_rng(0).normal(size=600)
    _, codes = bin_results(values)
    assert np.bincount(codes).tolist() == [50] * 12
    direction = "lower" if transform is np.negative else "higher"
    assert bin_results(transform(values), direction=direction)[1].tolist() == codes.tolist()


@pytest.mark.parametrize("large_group", [{"above": 40}, 45.0])
def test_heavy_censoring_or_one_large_tie_leaves_the_other_bins_to_the_rest(large_group):
    results = [large_group, *np.linspace(15, 39, 110)]
    scale, codes = bin_results(results, [5000] + [1] * 110, direction="lower")
    assert np.bincount(codes).tolist() == [1] + [10] * 11
    assert scale.edges[0] == (39 if large_group == 45 else 40)


def test_titres_get_a_bin_each():
    titres = [{"below": 10}, 10, 20, 40, 80, 160, {"above": 320}]
    scale, codes = bin_results(titres, [300, 40, 30, 9, 60, 70, 25])
    assert scale.edges == (10, 20, 40, 80, 160, 320)
    assert codes.tolist() == list(range(7))


@pytest.mark.parametrize(("direction", "expected"), [("higher", [False, True, True]), ("lower", [True, True, False])])
def test_a_value_equal_to_a_cutoff_is_positive(direction, expected):
    scale, codes = bin_results([34.9, 35, 35.1, *range(20, 50)], direction=direction, cutoffs=[35])
    assert (codes[:3] > scale.edges.index(35)).tolist() == expected


@pytest.mark.parametrize(("cutoffs", "offset"), [((), 0), ((0.75,), 0), ((1.0,), 0.25)])
def test_edges_of_rounded_normal_values_are_equally_offset_from_their_quantiles(cutoffs, offset):
    values = (2 * np.random.default_rng(0).normal(size=50_000)).round() / 2
    scale, codes = bin_results(values, distribution="normal", cutoffs=cutoffs)
    fractions = np.cumsum(np.bincount(codes))[:-1] / len(values)
    np.testing.assert_allclose(fractions, ndtr(np.array(scale.edges) - offset), atol=0.006)


def test_normal_bins_resolve_a_rare_class():
    rng = np.random.default_rng(0)
    scale, codes = bin_results(np.r_[rng.normal(5, 1, 60), rng.normal(0, 1, 2940)], distribution="normal")
    assert scale.level_count >= 30
    assert len(set(codes[:60].tolist())) >= 5


def test_an_interval_across_inner_bins_is_refused():
    with pytest.raises(ValueError, match="within one bin"):
        ContinuousScale((1, 2, 3, 4)).encode(*to_bounds([{"above": 1, "below": 3}]))


def test_design_enumerates_levels_within_strata_of_the_covariates_that_have_an_effect():
    outcomes = list(product(range(3), range(2)))
    results = [*outcomes, *outcomes[:2], (2, MISSING)]
    covariates = {"sex": ["f"] * 6 + ["m"] * 3, "grade": list("abcabcabc")}
    scales = {"A": OrdinalScale(("-", "+", "++"))}
    dataset = Dataset.from_rows("AB", ["all"], 0, results, range(9, 0, -1), scales=scales, covariates=covariates)
    design = Study(dataset, Priors.make_default(2, 1), effects=(CovariateEffect("prevalence", "sex"),)).design
    possible, sex = design.possible, dataset.covariates["sex"][design.strata.cell]
    keys = zip(sex[possible.stratum].tolist(), map(tuple, possible.patterns.tolist()), strict=True)
    expected = dict.fromkeys([*product("fm", outcomes), *(("m", (level, MISSING)) for level in range(3))], 0)
    expected |= dict(zip(zip(covariates["sex"], results, strict=True), range(9, 0, -1), strict=True))
    assert dict(zip(keys, possible.counts.tolist(), strict=True)) == expected
    assert (design.count_degrees_of_freedom(dataset), dataset.design.count_degrees_of_freedom(dataset)) == (10, 5)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(
    ("size", "expected"), [(1080, [90]), (4800, [50, 50, 100, 200, 400]), (48_000, [250, 250, 500])]
)
def test_most_positive_bin_is_halved_in_a_large_study(direction, size, expected):
    values = np.random.default_rng(1).permutation(size).astype(float)
    scale = make_continuous_scale(values, values, direction=direction)
    assert np.bincount(scale.encode(values, values))[::-1][: len(expected)].tolist() == expected
