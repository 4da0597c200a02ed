import csv
import json
import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from statistics import median

import psutil
import pytest
from click.testing import CliRunner

from goldless.cli import main
from goldless.cli.results.tables import format_proportion_cell
from goldless.examples import load_example
from goldless.results.classical import PointEstimate
from harness.server import GOLDLESS, TIMEOUT_SECONDS, is_running, wait_until

QUICK_SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 500}
LONG_SAMPLER = {"seed": 1, "warmup": 1_000_000, "draws": 1_000_000, "thin": 100}


@pytest.fixture
def write_job(tmp_path):
    def write(example, **overrides):
        path = tmp_path / "job.json"
        path.write_text(json.dumps({**load_example(example), **overrides}))
        return str(path)

    return write


def invoke_cli(*arguments, **options):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False, **options)


def test_help_imports_no_large_library():
    script = "import sys, goldless.cli; print(*{name.split('.')[0] for name in sys.modules})"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in imported
    assert not {"numpy", "scipy", "pandas", "flask", "rich", "sqlalchemy", "marshmallow"} & set(imported)


def test_result_and_draws_equal_those_of_server(write_job, server, tmp_path):
    draws = tmp_path / "draws.csv"
    result = invoke_cli("run", write_job("hui-walter", sampler=QUICK_SAMPLER), "--json", "--draws", draws)
    server_job = server.run_job({**load_example("hui-walter"), "sampler": QUICK_SAMPLER})
    assert result.exit_code == 0
    estimates = json.loads(result.stdout)["estimates"]
    assert estimates == server_job["result"]["estimates"]
    assert draws.read_bytes() == server.get(f"/v1/jobs/{server_job['id']}/draws").body
    column = [float(row["sensitivity[Tine]"]) for row in csv.DictReader(draws.read_text().splitlines())]
    assert median(column) == pytest.approx(estimates["tests"]["Tine"]["sensitivity"]["median"], abs=1e-5)


def test_output_starts_with_verdict_and_does_not_interpret_markup():
    job = json.dumps({**load_example("hui-walter"), "sampler": QUICK_SAMPLER})
    for name, markup in {"Mantoux": "[/bold] :smile:", "Tine": "[red]検査", "school": "[link=x]"}.items():
        job = job.replace(name, markup)
    result = invoke_cli("run", "-", input=job)
    assert result.stdout.startswith("Verdict: usable")
    assert "\n[/bold] :smile:   0.96" in result.stdout
    assert "\n[red]検査" in result.stdout
    assert "\n[link=x]" in result.stdout


@pytest.mark.parametrize(
    ("example", "overrides", "expected_texts"),
    [
        ("melioidosis", {"sampler": QUICK_SAMPLER}, ["1 (fixed)", "Shared loading"]),
        ("classical", {"bootstrap": {"resamples": 20}}, ["0.714 (0.624 to 0.793)", "1 (by definition)", "Kappa"]),
        (
            "compare",
            {
                **{key: load_example("hui-walter")[key] for key in ("tests", "data")},
                **{"priors": {}, "models": {"[b]": {"type": "independence"}}, "sampler": QUICK_SAMPLER},
                "leave_out": ["tests"],
            },
            ["Best model: [b]", "without test Tine"],
        ),
        ("plan", {"sampler": QUICK_SAMPLER, "sizes": [2000], "simulations": 2}, ["2,000 in each population", "[PCR]"]),
    ],
    ids=["fit", "classical", "compare", "plan"],
)
def test_every_analysis_prints_its_tables(write_job, example, overrides, expected_texts):
    result = invoke_cli("run", write_job(example, **overrides))
    assert result.exit_code == 0, result.output
    assert [text for text in expected_texts if text not in result.stdout] == []


def test_unusable_result_withholds_estimates_and_draws_by_default(write_job, tmp_path):
    job, draws = write_job("hui-walter", sampler={**QUICK_SAMPLER, "draws": 10}), tmp_path / "draws.csv"
    result = invoke_cli("run", job, "--draws", draws)
    assert (result.exit_code, draws.exists()) == (3, False)
    assert result.stdout.startswith("Verdict: NOT USABLE")
    assert "Sensitivity" not in result.stdout

    result = invoke_cli("run", job, "--draws", draws, "--unreliable")
    assert (result.exit_code, draws.exists()) == (3, True)
    assert result.stdout.index("UNRELIABLE") < result.stdout.index("Sensitivity")


def test_validation_error_names_each_field_on_stderr(write_job):
    result = invoke_cli("run", write_job("hui-walter", level=95, sampler={"sead": 1}), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "/level: " in result.stderr
    assert '/sampler/sead: Unknown key "sead". Did you mean "seed"?' in result.stderr


def test_invalid_output_path_is_rejected_before_job_runs(write_job, tmp_path):
    job = write_job("classical")
    for path, expected_text in (
        (tmp_path / "absent" / "d.csv", "missing"),
        (job, "overwrite"),
        (tmp_path / "d.csv", "no draws"),
    ):
        result = invoke_cli("run", job, "--draws", path)
        assert (result.exit_code, result.stdout) == (2, "")
        assert expected_text in result.stderr


def test_file_gives_same_result_as_counts_and_prints_import_summary(write_job, tmp_path):
    rows = load_example("walter-irwig")["data"]
    subjects = [[("neg", "high")[y] for y in row["results"].values()] for row in rows for _ in range(row["count"])]
    file, layout, job = tmp_path / "results.csv", tmp_path / "layout.json", tmp_path / "settings.json"
    file.write_text("id;A;B;C;notes\n" + "".join(f"S{n};{';'.join(row)};ward {n}\n" for n, row in enumerate(subjects)))
    layout.write_text('{"tests": ["A", "B", "C"], "values": {"high": "positive"}}')
    job.write_text(json.dumps({"model": load_example("walter-irwig")["model"], "sampler": QUICK_SAMPLER}))

    result = invoke_cli("run", job, "--file", file, "--layout", layout, "--json")
    from_counts = invoke_cli("run", write_job("walter-irwig", sampler=QUICK_SAMPLER), "--json")
    assert json.loads(result.stdout)["estimates"] == json.loads(from_counts.stdout)["estimates"] is not None
    assert "test A: 88 positive, 1,604 negative" in result.stderr
    assert "column notes: left out" in result.stderr


def test_examples_are_listed_and_printed():
    assert "Hui and Walter 1980" in invoke_cli("examples").stdout
    assert json.loads(invoke_cli("examples", "pregnancy").stdout) == load_example("pregnancy")


def test_job_fails_at_time_limit(write_job):
    result = invoke_cli("run", write_job("hui-walter", sampler={**LONG_SAMPLER, "backend": "numpy", "time_limit": 0.2}))
    assert (result.exit_code, result.stdout) == (1, "")
    assert "time limit of 0.2 seconds" in result.stderr


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_stop_signal_leaves_no_process_or_temporary_file(write_job, tmp_path, signal_number):
    temp_directory = tmp_path / "scratch"
    temp_directory.mkdir()
    command = [GOLDLESS, "run", write_job("hui-walter", sampler={**LONG_SAMPLER, "chains": 1})]
    process = psutil.Popen(command, env={**os.environ, "TMPDIR": str(temp_directory)})

    def list_processes_if_sampling():
        with suppress(psutil.NoSuchProcess):
            processes = process.children(recursive=True)
            return "independence" in [descendant.name() for descendant in processes] and processes

    try:
        processes = wait_until(list_processes_if_sampling)
        process.send_signal(signal_number)
        assert process.wait(TIMEOUT_SECONDS) == 1
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: not any(map(is_running, processes)))
    assert list(temp_directory.iterdir()) == []


def test_progress_bar_goes_to_terminal_and_not_to_stdout(write_job):
    primary, secondary = pty.openpty()
    command = [GOLDLESS, "run", write_job("hui-walter", sampler=QUICK_SAMPLER), "--json"]
    terminal_output = bytearray()

    def read_terminal():
        with suppress(OSError):  # Linux raises EIO when the last writer has closed.
            while chunk := os.read(primary, 4096):
                terminal_output.extend(chunk)

    # Read concurrently: a slow run redraws the bar often enough to fill the terminal's buffer.
    reader = threading.Thread(target=read_terminal, daemon=True)
    reader.start()
    environment = {**os.environ, "TERM": "xterm"}
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=secondary, env=environment, timeout=TIMEOUT_SECONDS)
    os.close(secondary)
    reader.join(TIMEOUT_SECONDS)
    os.close(primary)
    assert b"0%" in terminal_output
    assert json.loads(result.stdout)["verdict"]["usable"]


@pytest.mark.parametrize(
    ("lower", "estimate", "upper", "text"),
    [
        (0.9, 0.99, 0.99999, "0.990 (0.900 to >0.999)"),
        (0.0001, 0.00021, 0.0004, "0.00021 (0.00010 to 0.00040)"),
        (1e-9, 0.01, 0.2, "0.010 (<0.001 to 0.200)"),
    ],
)
def test_rounding_never_gives_exactly_zero_or_one(lower, estimate, upper, text):
    assert format_proportion_cell(PointEstimate(estimate, lower, upper)) == text


@pytest.mark.parametrize("source", ["path", "stdin"])
def test_file_of_results_runs_without_job(tmp_path, monkeypatch, source):
    monkeypatch.setattr("secrets.randbelow", lambda _: 1)  # Without a job, the seed is random.
    rows = load_example("hui-walter")["data"]
    text = "population,Mantoux,Tine,count\n" + "".join(
        "{population},{results[Mantoux]},{results[Tine]},{count}\n".format(**row) for row in rows
    )
    (file := tmp_path / "results.csv").write_text(text)
    estimates, draws = tmp_path / "estimates.csv", tmp_path / "draws.csv"
    outputs = "--estimates", estimates, "--draws", draws, "--draws-format", "posterior"
    result = invoke_cli("run", file if source == "path" else "-", *outputs, input=text)
    assert result.exit_code == 0, result.output
    assert "test Mantoux: 936 positive" in result.stderr
    medians = {row["parameter"]: row["median"] for row in csv.DictReader(estimates.read_text().splitlines())}
    assert float(medians["prevalence[sanatorium]"]) == pytest.approx(0.716, abs=0.003)
    assert draws.read_text().startswith(".chain,.iteration,.draw,prevalence[")


@pytest.mark.parametrize(
    ("name", "content", "expected_text"),
    [
        ("job.json", "tests: [A]", "job.json was refused"),
        ("job", '\ufeff {"tests": ', "job was refused"),
        ("feed.json", '{"resourceType": "Bundle", "entry": []}', "/file: "),
    ],
)
def test_input_is_a_job_unless_it_holds_results(tmp_path, name, content, expected_text):
    (tmp_path / name).write_text(content)
    result = invoke_cli("run", tmp_path / name)
    assert result.exit_code == 2
    assert expected_text in result.stderr
