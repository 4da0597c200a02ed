"""`python -m toolchain.stan` compiles stan/*.stan into the package."""

import filecmp
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from toolchain import PROJECT_DIRECTORY, log_progress
from toolchain.cmdstan import MATH, TBB, CmdStan

OUTPUT_DIRECTORY = PROJECT_DIRECTORY / "service/goldless/backends/stan_bin"

LICENSE_FILES = {
    "CmdStan": "LICENSE",
    "Stan": "stan/LICENSE.md",
    "Stan Math": f"{MATH}/LICENSE.md",
    "Boost": f"{MATH}/lib/boost_*/LICENSE_1_0.txt",
    "Eigen": f"{MATH}/lib/eigen_*/COPYING.MPL2",
    "SUNDIALS": f"{MATH}/lib/sundials_*/LICENSE",
    "TBB": f"{TBB}/LICENSE",
}
RAPIDJSON = "stan/lib/rapidjson_*/rapidjson/rapidjson.h"
MAX_COMPILER_MEMORY_BYTES = 3 * 2**30
PROGRESS_INTERVAL_SECONDS = 15.0


def get_compiler_count() -> int:
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # A container can see more cores and memory than it may use, so there is also a fixed limit.
    return max(1, min(3, os.process_cpu_count() or 1, memory_bytes // MAX_COMPILER_MEMORY_BYTES))


def run_tasks(tasks: dict[str, Callable[[], Path]], worker_count: int) -> dict[str, Path]:
    """Run `tasks` in order on `worker_count` threads, logging progress. A failure cancels those not yet started."""
    start_time = time.monotonic()
    with ThreadPoolExecutor(worker_count) as pool:
        futures = {name: pool.submit(task) for name, task in tasks.items()}
        try:
            while True:
                completed, pending = wait(futures.values(), PROGRESS_INTERVAL_SECONDS, FIRST_EXCEPTION)
                if not pending or any(future.exception() for future in completed):
                    return {name: future.result() for name, future in futures.items() if future in completed}
                running = ", ".join(name for name, future in futures.items() if future.running())
                elapsed_seconds = time.monotonic() - start_time
                log_progress(f"{len(completed)} of {len(tasks)} compiled after {elapsed_seconds:.0f} s; now {running}")
        finally:
            pool.shutdown(cancel_futures=True)


def build_programs() -> list[Path]:
    """Update the executables, and return every file that ships with them."""
    cmdstan = CmdStan.find()
    programs = sorted(PROJECT_DIRECTORY.glob("stan/*.stan"), key=lambda program: program.stat().st_size, reverse=True)
    # TBB is the shortest task, and the first, so that an unsuitable compiler fails in seconds. Large programs go next.
    tasks: dict[str, Callable[[], Path]] = {"tbb": cmdstan.compile_tbb, "main": cmdstan.compile_main}
    tasks |= {program.stem: partial(cmdstan.compile_program, program) for program in programs}
    outputs = run_tasks(tasks, get_compiler_count())
    executables = [
        cmdstan.link_executable(program.stem, outputs[program.stem], outputs["main"], outputs["tbb"])
        for program in programs
    ]
    with tempfile.TemporaryDirectory() as temp_directory:
        version, licenses = Path(temp_directory, "VERSION"), Path(temp_directory, "LICENSES.txt")
        version.write_text(f"{cmdstan.version}\n")
        licenses.write_text(_format_licenses(cmdstan), encoding="utf-8")
        return [_install_file(file) for file in (*executables, version, licenses)]


def _format_licenses(cmdstan: CmdStan) -> str:
    texts = {name: cmdstan.find_path(file).read_text("utf-8") for name, file in LICENSE_FILES.items()}
    # CmdStan has RapidJSON's notice only at the top of its headers.
    texts["RapidJSON"] = cmdstan.find_path(RAPIDJSON).read_text("utf-8").partition("#ifndef")[0]
    preface = (
        f"The executables in this directory contain the following parts of CmdStan {cmdstan.version}, unmodified, and\n"
        "GCC's libstdc++ and libgcc, under the GCC Runtime Library Exception.\n"
    )
    return "\n\n".join([preface, *(f"{name}\n{'=' * len(name)}\n\n{text}" for name, text in texts.items())])


def _install_file(file: Path) -> Path:
    """Replace the file atomically, so that a running service never starts a partial executable."""
    target = OUTPUT_DIRECTORY / file.name
    if not (target.exists() and filecmp.cmp(file, target, shallow=False)):
        OUTPUT_DIRECTORY.mkdir(exist_ok=True)
        Path(shutil.copy(file, OUTPUT_DIRECTORY / f".{file.name}.{os.getpid()}")).replace(target)
    return target


if __name__ == "__main__":
    build_programs()
