"""`python -m toolchain.rattler_process PREFIX SPEC...` is the only process that imports py-rattler.

Its Tokio threads can abort an interpreter that is finalizing, even after a successful installation, so this process
exits without finalization. See https://github.com/PyO3/pyo3-async-runtimes/issues/40.
"""

import asyncio
import os
import sys

import rattler


async def install_specs(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install_specs(sys.argv[1], sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
