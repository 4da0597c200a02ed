"""CmdStan and a C++ compiler: turns one Stan program into one self-contained executable.

The compiler is called directly. CmdStan's makefile would write into the user's CmdStan, apply its
make/local (often -march=native, which a wheel must not have) and link TBB as a shared library.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toolchain.cache import get_cached_directory
from toolchain.conda import get_conda_prefix

CONDA_SPECS = ["cmdstan ==2.39.0"]
MAIN_SOURCE = Path(__file__).with_name("main.cpp")

STANC_FLAGS = ["--O1"]
COMPILE_FLAGS = [
    *("-std=c++17", "-O3", "-w", "-pthread", "-fno-math-errno", "-fno-pie", "-ffunction-sections", "-fdata-sections"),
    *("-D_REENTRANT", "-DNDEBUG", "-DBOOST_DISABLE_ASSERTS", "-DSTAN_NO_RANGE_CHECKS"),
]
# At GCC's default limit, autodiff's allocator is not inlined, which adds a call to every operation.
PROGRAM_FLAGS = [*COMPILE_FLAGS, "--param=inline-unit-growth=150"]
# stanc's code instantiates the log density 8 times for each scalar type: for two containers of parameters, with and
# without constants, and with and without Jacobians. No program has a distribution statement or a constrained parameter,
# so those are all the same function, and compiling it once saves most of the compiler's time and memory.
LOG_DENSITY_CALL = "return log_prob_impl<propto__, jacobian__>(params_r, params_i, pstream);"
SINGLE_LOG_DENSITY_CALL = """
    Eigen::Matrix<T_, -1, 1> reals = Eigen::Map<Eigen::Matrix<T_, -1, 1>>(params_r.data(), params_r.size());
    std::vector<int> integers;
    return log_prob_impl<true, true>(reals, integers, pstream);"""
# The flags of TBB's own static build, big_iron.inc.
TBB_FLAGS = [
    *("-O2", "-w", "-pthread", "-flifetime-dse=1", "-ffunction-sections", "-DUSE_PTHREAD", "-D__TBB_BUILD=1"),
    *("-D__TBB_DYNAMIC_LOAD_ENABLED=0", "-D__TBB_SOURCE_DIRECTLY_INCLUDED=1", "-DTBB_SUPPRESS_DEPRECATED_MESSAGES=1"),
]
# A fit starts several short processes, so loading and relocating libraries is a measurable cost. The C library
# stays shared: the system's exp and log are faster than those of the old glibc that conda-forge links against.
LINK_FLAGS = ["-pthread", "-no-pie", "-s", "-static-libstdc++", "-static-libgcc", "-Wl,--gc-sections", "-ldl", "-lrt"]

MATH = "stan/lib/stan_math"
TBB = f"{MATH}/lib/tbb_*"
INCLUDES = [
    *("src", "stan/src", "stan/lib/rapidjson_*", MATH, f"{TBB}/include"),
    *(f"{MATH}/lib/{library}" for library in ("eigen_*", "boost_*", "sundials_*/include", "sundials_*/src/sundials")),
]


@dataclass(frozen=True)
class CmdStan:
    home: Path
    compiler: str
    path: str
    """The PATH on which the compiler's own tools are found."""

    @classmethod
    def find(cls) -> CmdStan:
        """Return $CMDSTAN with the system's compiler if it is set, and otherwise conda-forge's CmdStan and GCC."""
        path = os.environ.get("PATH", os.defpath)
        if home := os.environ.get("CMDSTAN"):
            if not Path(home, "bin/stanc").exists():
                raise SystemExit(f"CMDSTAN={home} has no bin/stanc. Run `make build` there, or unset CMDSTAN.")
            compiler = os.environ.get("CXX", "g++")
            if not shutil.which(compiler):
                raise SystemExit(f"CMDSTAN is set, but {compiler} is not on PATH. Set CXX, or unset CMDSTAN.")
            return cls(Path(home).resolve(), compiler, path)
        bin_directory = get_conda_prefix("cmdstan", CONDA_SPECS) / "bin"
        compiler_path = next(bin_directory.glob("*-g++"))
        return cls(bin_directory / "cmdstan", str(compiler_path), f"{bin_directory}{os.pathsep}{path}")

    @cached_property
    def version(self) -> str:
        return str(re.findall(r"CMDSTAN_VERSION := (\S+)", (self.home / "makefile").read_text())[0])

    def find_path(self, pattern: str) -> Path:
        return next(self.home.glob(pattern))

    def compile_program(self, program: Path) -> Path:
        """Return the object file of `program`, cached by its source with includes, the flags and the versions."""
        stanc = (self.home / "bin/stanc", "--include-paths=.", program.name)
        source = self.run_command(*stanc, "--auto-format", "--canonicalize=includes,strip-comments", cwd=program.parent)

        def build(directory: Path) -> None:
            generated = directory / "program.cpp"
            self.run_command(*stanc, *STANC_FLAGS, f"--o={generated}", cwd=program.parent)
            generated.write_text(generated.read_text().replace(LOG_DENSITY_CALL, SINGLE_LOG_DENSITY_CALL))
            self._compile(generated, directory / "program.o", PROGRAM_FLAGS)

        inputs = [source, *self._versions, *STANC_FLAGS, SINGLE_LOG_DENSITY_CALL, *PROGRAM_FLAGS]
        return get_cached_directory(f"{program.stem}-object", inputs, build) / "program.o"

    def compile_main(self) -> Path:
        """Return the object file of CmdStan's command line and samplers, which every program shares."""

        def build(directory: Path) -> None:
            self._compile(MAIN_SOURCE, directory / "main.o", COMPILE_FLAGS)

        inputs = [MAIN_SOURCE.read_text(), *self._versions, *COMPILE_FLAGS]
        return get_cached_directory("main", inputs, build) / "main.o"

    def link_executable(self, name: str, program_object: Path, main_object: Path, tbb_object: Path) -> Path:
        def build(directory: Path) -> None:
            # Overrides the specs file of conda-forge's GCC, which adds the compiler's directory to the RPATH.
            (directory / "specs").write_text(self.run_command(self.compiler, "-dumpspecs"))
            # TBB is first, so that its globals are constructed before Stan's, which use them, and destroyed after.
            objects = (tbb_object, program_object, main_object)
            self.run_command(self.compiler, f"-B{directory}", *objects, *LINK_FLAGS, "-o", directory / name)

        # The name of each input's directory is already a hash of what it was built from.
        inputs = [*(path.parent.name for path in (program_object, main_object, tbb_object)), *LINK_FLAGS]
        return get_cached_directory(name, inputs, build) / name

    def compile_tbb(self) -> Path:
        """Return the object file of CmdStan's vendored TBB.

        It is a unity build: TBB's makefile takes six times as long, mostly to parse the same headers for each file.
        """

        def build(directory: Path) -> None:
            source_directory = self.find_path(f"{TBB}/src")
            # tbb_bind.cpp is a separate library, for NUMA support through hwloc.
            sources = [path for path in sorted(source_directory.glob("tbb/*.cpp")) if path.stem != "tbb_bind"]
            sources.append(source_directory / "rml/client/rml_tbb.cpp")
            (directory / "tbb.cpp").write_text("".join(f'#include "{path}"\n' for path in sources))
            (directory / "version_string.ver").write_text('#define __TBB_VERSION_STRINGS(N) ""\n')
            includes = [f"-I{path}" for path in (directory, source_directory, source_directory / "rml/include")]
            self._compile(directory / "tbb.cpp", directory / "tbb.o", [*TBB_FLAGS, *includes])

        return get_cached_directory("tbb", [*self._versions, *TBB_FLAGS], build) / "tbb.o"

    @cached_property
    def _versions(self) -> list[str]:
        return [self.version, self.run_command(self.compiler, "--version")]

    def _compile(self, source: Path, output: Path, flags: list[str]) -> None:
        includes = [f"-I{self.find_path(pattern)}" for pattern in INCLUDES]
        self.run_command(self.compiler, *flags, *includes, "-c", source, "-o", output)

    def run_command(self, *command: str | Path, cwd: Path | None = None) -> str:
        # MAKEFLAGS would pass the options of a parent make to CmdStan's.
        environment = os.environ | {"PATH": self.path, "MAKEFLAGS": ""}
        process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))}\n{process.stdout}{process.stderr}")
        return process.stdout
