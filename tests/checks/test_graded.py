from dataclasses import replace

import numpy as np
import pytest

from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import check_design
from goldless.checks.findings import is_usable
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.free_shapes import compare_with_free_shapes
from goldless.checks.posterior.imputation import impute_censored_results
from goldless.data.binning import make_continuous_scale
from goldless.data.dataset import Dataset
from goldless.data.scales import OrdinalScale
from goldless.models.families.graded import Scores
from goldless.study import PopulationEffect, Priors, Study
from tests.checks.verdicts import SETTINGS, find_design_findings, find_findings

GRADES = OrdinalScale(("none", "trace", "low", "medium", "high"))


def draw_scores(size, test_count=3, prevalence=0.4, mean=2.0, seed=1):
    """Return binormal scores (tests, subjects), and each subject's class."""
    rng = np.random.default_rng(seed)
    is_diseased = rng.random(size) < prevalence
    return rng.standard_normal((test_count, size)) * (1 + 0.2 * is_diseased) + mean * is_diseased, is_diseased


def make_continuous(values, **options):
    scale = make_continuous_scale(values, values, **options)
    return scale, scale.encode(values, values)


def make_ordinal(values, order=range(5)):
    return GRADES, np.array(order)[np.searchsorted([-0.3, 0.6, 1.4, 2.3], values)]


def make_binary(values, cutoff=1.0):
    return None, values > cutoff


def make_graded_study(*columns, population=0):
    """Each column is a scale and its codes."""
    tests, populations = "ABCDE"[: len(columns)], [str(k) for k in range(np.max(population) + 1)]
    scales = {name: scale for name, (scale, _) in zip(tests, columns, strict=True) if scale}
    results = np.column_stack([codes for _, codes in columns])
    dataset = Dataset.from_rows(tests, populations, population, results, scales=scales)
    return Study(dataset, Priors.make_default(len(tests), len(populations)))


def test_a_sound_mix_of_tests_has_no_finding():
    (first, second, third), _ = draw_scores(500)
    assert (
        find_findings(make_graded_study(make_continuous(np.exp(first)), make_ordinal(second), make_binary(third))) == {}
    )


def test_a_rare_class_is_not_taken_for_no_association():
    scores, _ = draw_scores(300, prevalence=0.06, mean=3)
    assert find_design_findings(make_graded_study(*map(make_continuous, scores))) == {}


def test_unrelated_scores_have_no_latent_classes():
    scores, _ = draw_scores(300, prevalence=0)
    assert "no_latent_classes" in find_design_findings(make_graded_study(*map(make_continuous, scores)))


def test_two_graded_tests_rely_on_their_shape_unless_the_populations_differ():
    scores, is_diseased = draw_scores(400, 2)
    columns = list(map(make_ordinal, scores))
    assert find_design_findings(make_graded_study(*columns))["shape_driven"].parameters == ("auc[A]", "auc[B]")
    alternating = np.arange(400) % 2
    assert "shape_driven" in find_design_findings(make_graded_study(*columns, population=alternating))
    is_in_clinic = np.arange(400) % 4 < 1 + 2 * is_diseased
    assert "shape_driven" not in find_design_findings(make_graded_study(*columns, population=is_in_clinic.astype(int)))


def test_one_binormal_test_is_not_identified():
    [values], _ = draw_scores(300, 1)
    assert "auc[A]" in find_design_findings(make_graded_study(make_continuous(values)))["not_identified"].parameters


@pytest.mark.parametrize(
    "recode",
    [
        lambda values: make_continuous(np.exp(values), cutoffs=[2.0]),
        lambda values: make_continuous(-values),
        lambda values: make_binary(values, 0.77),
        make_ordinal,
    ],
    ids=["transformed", "negated", "cut-off", "graded"],
)
def test_a_recoded_continuous_test_is_derived(recode):
    (first, second), _ = draw_scores(300, 2)
    study = make_graded_study(make_continuous(first), make_continuous(second), recode(first))
    finding = find_design_findings(study)["derived_test"]
    assert (finding.severity, finding.fields[:2]) == ("error", ("/tests/0", "/tests/2"))
    assert (
        find_design_findings(replace(study, acknowledged=frozenset({"derived_test"})))["derived_test"].severity
        == "warning"
    )


@pytest.mark.parametrize("seed", range(5))
def test_accurate_but_separate_graded_tests_are_not_derived(seed):
    scores, _ = draw_scores(300, 4, mean=3.5, seed=seed)
    columns = *map(make_continuous, scores[:2]), make_ordinal(scores[2]), make_binary(scores[3], 1.7)
    assert find_design_findings(make_graded_study(*columns)) == {}


def test_empty_levels_and_extreme_cutoffs_are_named():
    (first, second, third), _ = draw_scores(300)
    columns = make_ordinal(first, [0, 2, 2, 3, 4]), make_continuous(second, cutoffs=[1.0, 50.0]), make_binary(third)
    finding = find_design_findings(make_graded_study(*columns))["sparse_levels"]
    assert finding.message.startswith("A has 0 results at level trace and B has 0 results on one side of 50.")
    assert finding.fields == ("/tests/0/levels", "/tests/1/cutoffs")


def test_swapped_levels_are_named_and_do_not_fit():
    (first, *others), _ = draw_scores(800)
    findings = find_findings(make_graded_study(make_ordinal(first, [0, 3, 2, 1, 4]), *map(make_ordinal, others)))
    assert "at level trace of A than at medium" in findings["misordered_levels"].message
    assert (findings["shape_misfit"].severity, findings["shape_misfit"].fields) == ("error", ("/tests/0/levels",))


def test_a_wrong_direction_is_a_reversed_test():
    (first, *others), _ = draw_scores(300)
    finding = find_findings(
        make_graded_study(
            make_continuous(first, direction="lower"),
            *map(make_binary, others),
            make_ordinal(draw_scores(300, 4)[0][3]),
        )
    )["reversed_test"]
    assert (finding.parameters, finding.fields) == (("auc[A]",), ("/tests/0/direction",))
    assert "`direction`" in finding.message


def test_a_bimodal_diseased_class_does_not_fit_the_binormal_model():
    (first, *others), is_diseased = draw_scores(1500)
    first = np.where(is_diseased, 0.3 * (first - 2) + np.resize([-0.7, 1.5], 1500), first)
    finding = find_findings(make_graded_study(make_continuous(first), *map(make_binary, others)))["shape_misfit"]
    assert (finding.severity, finding.parameters) == ("error", ("auc[A]",))


def test_two_separate_normal_classes_are_usable_with_a_caution():
    [values], _ = draw_scores(600, 1, mean=4)
    assert set(find_findings(make_graded_study(make_continuous(values, distribution="normal")))) == {"shape_driven"}


@pytest.mark.parametrize(("method", "shape"), [("lognormal", (0, 0.3)), ("gamma", (8,)), ("standard_t", (4,))])
def test_one_skewed_or_heavy_tailed_population_is_not_two_normal_classes(method, shape):
    values = getattr(np.random.default_rng(1), method)(*shape, size=600)
    findings = find_findings(make_graded_study(make_continuous(values, distribution="normal")))
    assert not is_usable(findings.values())
    assert "no_latent_classes" in findings


def test_skewed_classes_are_not_normal():
    [values], _ = draw_scores(600, 1, mean=4)
    finding = find_findings(make_graded_study(make_continuous(np.exp(0.4 * values), distribution="normal")))[
        "shape_misfit"
    ]
    assert (finding.severity, finding.fields) == ("error", ("/tests/0/distribution",))


def test_a_censored_result_is_imputed_within_its_levels_by_their_probabilities():
    above_low = GRADES.level_count + 2
    study = make_graded_study((GRADES, np.array([0] * 10 + [above_low] * 10_000)))
    point = np.full((len(study.layout), 1), 0.5)
    scores = Scores(np.zeros(1), np.ones(1), np.array([[-2.0], [-1], [0], [1]]))
    study.model.graded[0].set_scores(scores, point, study.layout)
    dataset = impute_censored_results(study.model, study.dataset, point, np.random.default_rng(1))
    assert dataset.patterns[:, 0].tolist() == [0, 3, 4]
    assert dataset.pattern_counts == pytest.approx([10, 6827, 3173], abs=150)


def test_hierarchical_shifts_of_a_graded_test_have_full_rank():
    scores, is_diseased = draw_scores(900)
    study = make_graded_study(*map(make_ordinal, scores), population=np.arange(900) % (5 + is_diseased))
    effects = tuple(PopulationEffect(on, "A", hierarchical=True) for on in ("sensitivity", "specificity"))
    assert find_design_findings(replace(study, effects=effects)) == {}


def test_too_few_results_cannot_confirm_two_normal_classes():
    [values], _ = draw_scores(300, 1, mean=4)
    assert (
        find_design_findings(make_graded_study(make_continuous(values, distribution="normal")))["shape_driven"].severity
        == "error"
    )


def test_heavy_tails_do_not_fit_the_binormal_model():
    rng = np.random.default_rng(1)
    scores = rng.standard_t(3, (3, 1500)) + 2.5 * (rng.random(1500) < 0.35)
    study = make_graded_study(*map(make_continuous, scores))
    context = PosteriorContext(
        study, sample_posterior(study, replace(SETTINGS, draws=50)), SETTINGS, check_design(study)
    )
    assert compare_with_free_shapes(context).p_value < 0.01
