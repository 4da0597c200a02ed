from concurrent.futures import ThreadPoolExecutor

import pytest

from toolchain.cache import get_cached_directory


def test_concurrent_callers_build_once_per_input(tmp_path):
    built_directories = []

    def get_directory(flag):
        return get_cached_directory("object", [flag], built_directories.append, tmp_path)

    with ThreadPoolExecutor(8) as pool:
        directories = list(pool.map(get_directory, ["-O2", "-O3"] * 8))
    assert sorted(built_directories) == sorted(set(directories))
    assert len(built_directories) == 2


def test_interrupted_build_restarts_in_empty_directory(tmp_path):
    def interrupt_build(directory):
        (directory / "partial").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        get_cached_directory("object", [], interrupt_build, tmp_path)
    directory = get_cached_directory("object", [], lambda directory: (directory / "complete").touch(), tmp_path)
    assert [file.name for file in directory.glob("[!.]*")] == ["complete"]
