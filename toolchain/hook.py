"""The hatchling hook that puts the Stan executables in the wheel."""

import platform
import re
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StanBuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # hatchling loads this file by its path, so the package around it is not importable yet.
        sys.path.insert(0, self.root)
        from toolchain.interpreter import check_platform

        check_platform()
        # pip checks requires-python only after the wheel is built, which takes minutes.
        if platform.python_version() not in self.metadata.core.python_constraint:
            raise SystemExit(
                f"goldless needs Python {self.metadata.core.requires_python}, but this is {platform.python_version()}. "
                "In a clone, `make venv` finds or downloads that version: see docs/install.md."
            )
        from toolchain.stan import build_programs  # Only now: it cannot be imported by older versions.

        files = build_programs()
        if version != "editable":
            build_data["force_include"] |= {str(file): f"goldless/backends/stan_bin/{file.name}" for file in files}
            build_data["pure_python"] = False
            build_data["tag"] = f"py3-none-manylinux_2_{_find_required_glibc_minor(files)}_{platform.machine()}"


def _find_required_glibc_minor(files: list[Path]) -> int:
    """Return the highest glibc minor version that a symbol requires. The executables load no other library."""
    return max(int(minor) for file in files for minor in re.findall(rb"\0GLIBC_2\.(\d+)", file.read_bytes()))
