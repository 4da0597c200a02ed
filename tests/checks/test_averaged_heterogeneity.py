from benchmarks.auto import SCENARIOS, draw_study
from goldless.analyses.fit.run import run_fit
from goldless.randomness import make_rng
from goldless.study import SamplerSettings
from goldless.study.requests import FitRequest, Reporting


def test_difference_that_averaged_dependence_explains_does_not_withhold_the_result():
    name = "one pair, healthy; 3 tests, 2 x 500"
    study, _ = draw_study(SCENARIOS[name], make_rng(2, name, 46))
    result = run_fit(FitRequest(study, SamplerSettings(1, target_ess=400), Reporting(rules=()))).result
    assert result.verdict.usable
    assert [each.severity for each in result.verdict.findings if each.code == "accuracy_varies"] == ["warning"]
