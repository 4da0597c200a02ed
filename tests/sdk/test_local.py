import pickle
import subprocess
import sys
from importlib import import_module
from xml.etree import ElementTree

import arviz_stats
import pandas as pd
import pytest

import goldless
from goldless.examples import load_example
from goldless.sdk.progress_bar import show_progress
from tests.support.frames import QUICK_FIT, TUBERCULIN_TESTS, load_count_frame, load_subject_frame


@pytest.fixture(scope="module")
def result():
    return goldless.fit(load_subject_frame(), TUBERCULIN_TESTS, population="site", **QUICK_FIT)


def run_python(script):
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def test_import_loads_no_library():
    script = "import sys; before = set(sys.modules); import goldless; print(*set(sys.modules) - before)"
    assert {name.split(".")[0] for name in run_python(script).split()} - sys.stdlib_module_names == {"goldless"}


def test_every_public_name_is_documented():
    assert [name for name in goldless.__all__ if not getattr(goldless, name).__doc__] == []


def test_running_leaves_process_state_unchanged():
    # On a new machine this builds the font cache, which prints a warning if it takes over 5 seconds.
    import_module("matplotlib.font_manager")
    run_python("""
import logging, multiprocessing, os, signal, tempfile, threading
import cmdstanpy, matplotlib, numpy as np, scipy.linalg, threadpoolctl
import goldless
from goldless.examples import load_example
from goldless.sdk.progress_bar import show_progress

def get_state():
    loggers = [logging.getLogger(name) for name in (None, "cmdstanpy")]
    return {
        "logging": [(logger.level, logger.disabled, [*logger.handlers], [*logger.filters]) for logger in loggers],
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "threads": (threading.enumerate(), [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()),
        "matplotlib": dict(dict.items(matplotlib.rcParams)),
        "environment": (dict(os.environ), os.getcwd(), tempfile.gettempdir()),
    }

threadpoolctl.threadpool_limits(2)
before = get_state()
result = goldless.run(load_example("hui-walter") | {"sampler": {"backend": "cmdstan", "target_ess": 500, "seed": 1}})
assert "<svg" in result.plot().svg
with show_progress(True, delay_seconds=300):
    pass
after = get_state()
assert after == before, [key for key in before if before[key] != after[key]]
""")


def test_summary_has_published_estimates_under_names_of_draws(result):
    summary, draws = result.summary(), result.draws()
    assert result.usable
    # Maximum likelihood estimates in Hui and Walter 1980.
    assert summary.loc["prevalence[sanatorium]", "median"] == pytest.approx(0.7168, abs=0.003)
    assert summary.loc["sensitivity[Mantoux]", "median"] == pytest.approx(0.9661, abs=0.003)
    assert list(summary.index) == list(draws.columns)
    assert draws.mean().to_numpy() == pytest.approx(summary["mean"].to_numpy(), abs=1e-6)
    expected_ppv = result.to_dict()["estimates"]["tests"]["Tine"]["ppv"]["school"]["upper"]
    assert result.summary(derived=True).loc["ppv[Tine,school]", "upper"] == expected_ppv


def test_arviz_reproduces_diagnostics(result):
    table = arviz_stats.summary(result.to_arviz(), round_to="none")
    assert table["ess_bulk"].to_dict() == pytest.approx(result.summary()["ess_bulk"].to_dict(), rel=0.01)
    assert result.to_arviz().posterior["sensitivity"].dims == ("chain", "draw", "test")


def test_file_gives_same_estimates_as_frame(tmp_path):
    # The populations of a file are sorted by name.
    frame = load_subject_frame().sort_values("site")
    frame.rename_axis("id").to_csv(path := tmp_path / "results.csv")
    from_file = goldless.fit(path, **QUICK_FIT)
    from_frame = goldless.fit(frame, TUBERCULIN_TESTS, population="site", **QUICK_FIT)
    pd.testing.assert_frame_equal(from_file.summary(), from_frame.summary())
    assert from_file.details.ledger.summary[0] in repr(from_file)


def test_question_about_file_shows_layouts_that_answer_it(tmp_path):
    load_count_frame().rename(columns={"count": "y"}).to_csv(path := tmp_path / "results.csv", index=False)
    with pytest.raises(goldless.InvalidJobError, match=r"layout=\{") as raised:
        goldless.fit(path, **QUICK_FIT)
    assert raised.value.problem["question"]["options"]
    assert goldless.fit(path, count="y", **QUICK_FIT).usable


def test_job_repeats_run_and_result_pickles(result):
    for repeated in goldless.run(result.job), pickle.loads(pickle.dumps(result)):
        pd.testing.assert_frame_equal(repeated.draws(), result.draws())


def test_unusable_result_raises_and_shows_no_estimate():
    frame = load_count_frame()
    sampler = {"backend": "numpy", "draws": 10}
    result = goldless.fit(frame, TUBERCULIN_TESTS, population="site", **QUICK_FIT | {"sampler": sampler})
    assert not result.usable
    for access in result.summary, result.draws, result.to_arviz, result.plot, lambda: result.predict(frame):
        with pytest.raises(goldless.UnusableResultError, match=result.findings[0].code):
            access()
    assert "NOT USABLE" in repr(result)
    assert "<table" not in result._repr_html_()
    assert not result.summary(unreliable=True)["usable"].any()
    assert "NOT USABLE" in result.plot("accuracy", unreliable=True).svg


def test_display_and_report_escape_names(tmp_path):
    name = '<img src="x"> [a]'
    frame = load_count_frame().rename(columns={"Tine": name})
    result = goldless.fit(frame, ["Mantoux", name], population="site", **QUICK_FIT)
    assert "0.71" in result._repr_html_()
    assert "<img" not in result._repr_html_() + result.report()._repr_html_()
    assert list(result.to_arviz().posterior["test"]) == ["Mantoux", name]
    result.plot("accuracy").save(tmp_path / "plot.svg")
    assert name in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_other_analyses_have_summaries():
    frame = load_count_frame()
    classical = goldless.classical(frame, TUBERCULIN_TESTS, population="site", bootstrap={"resamples": 10}, seed=1)
    assert classical.summary().loc["sensitivity[latent_class,Mantoux]", "estimate"] == pytest.approx(0.9661, abs=1e-4)
    with pytest.raises(TypeError, match="no posterior"):
        classical.draws()

    options = {"population": "site", "seed": 1, "sampler": QUICK_FIT["sampler"]}
    comparison = goldless.compare(frame, TUBERCULIN_TESTS, models={"simple": "independence"}, **options)
    assert list(comparison.ranking().index) == ["simple"]
    assert list(comparison.summary().index) == list(comparison.draws().columns)

    example = load_example("plan")
    plan = goldless.plan(example["tests"], assume=example["assume"], sizes=[2000], simulations=2, seed=1)
    assert plan.summary().loc["sensitivity[2000,PCR]", "assumed"] == 0.9


def test_time_limit_stops_job():
    sampler = {"backend": "numpy", "time_limit": 1e-3, "target_ess": 100_000}
    with pytest.raises(goldless.JobFailedError) as raised:
        goldless.run(load_example("hui-walter") | {"sampler": sampler})
    assert raised.value.code == "time_limit"


def test_progress_bar_appears_only_on_long_work(capsys):
    for delay_seconds, is_shown in (300, False), (0, True):
        with show_progress(True, delay_seconds) as progress:
            progress(0.5, "sampling")
        assert ("%" in capsys.readouterr().err) == is_shown
