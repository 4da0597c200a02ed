import re
import threading
from pathlib import Path

import pytest

from toolchain import PROJECT_DIRECTORY, stan
from toolchain.cmdstan import LOG_DENSITY_CALL, CmdStan


def test_progress_names_running_task(monkeypatch):
    messages, logged = [], threading.Event()

    def record_message(message):
        if message.startswith("1 of 2") and message.endswith("now main"):
            messages.append(message)
            logged.set()

    def compile_main():
        logged.wait(60)
        return Path("main.o")

    monkeypatch.setattr(stan, "PROGRESS_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(stan, "log_progress", record_message)
    outputs = stan.run_tasks({"tbb": lambda: Path("libtbb.a"), "main": compile_main}, 1)
    assert outputs == {"tbb": Path("libtbb.a"), "main": Path("main.o")}
    assert messages


def test_syntax_error_is_reported_with_stanc_message(tmp_path):
    (program := tmp_path / "invalid.stan").write_text("model { y ~ normal(0, 1) }")
    cmdstan = CmdStan.find()
    with pytest.raises(SystemExit, match="Syntax error"):
        stan.run_tasks({"invalid": lambda: cmdstan.compile_program(program)}, 1)


def test_invalid_cmdstan_variable_names_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(SystemExit, match="has no bin/stanc"):
        CmdStan.find()


@pytest.mark.parametrize("program", sorted(PROJECT_DIRECTORY.glob("stan/*.stan")), ids=lambda path: path.stem)
def test_log_density_does_not_depend_on_its_template_arguments(program, tmp_path):
    cmdstan, generated = CmdStan.find(), tmp_path / "program.cpp"
    stanc = (cmdstan.home / "bin/stanc", "--include-paths=.", program.name, f"--o={generated}")
    cmdstan.run_command(*stanc, cwd=program.parent)
    code = generated.read_text()
    assert code.count(LOG_DENSITY_CALL) == 2
    assert not re.search(r"_lp[dm]f<propto__>|read_constrain", code)
