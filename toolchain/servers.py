"""`python -m toolchain.servers` prints a PATH with the servers that the tests start.

Servers that are not installed are downloaded from conda-forge.
"""

import os
import shutil
from pathlib import Path

from toolchain.cache import CACHE_DIRECTORY
from toolchain.conda import get_conda_prefix

PACKAGES = {"initdb": "postgresql", "redis-server": "redis-server", "prometheus": "prometheus"}


def build_search_path() -> str:
    # PostgreSQL refuses to run as root, and the user who runs it instead cannot enter root's home.
    root = Path("/var/cache", CACHE_DIRECTORY.name) if os.geteuid() == 0 else CACHE_DIRECTORY
    # Debian keeps PostgreSQL's server programs off the PATH.
    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    for program, package in PACKAGES.items():
        if not shutil.which(program, path=path):
            path += f"{os.pathsep}{get_conda_prefix(package, [package], root) / 'bin'}"
    return path


if __name__ == "__main__":
    print(build_search_path())
