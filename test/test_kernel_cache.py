"""Kernels are found again by their content, are never stale, and need no writable folder."""

import importlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import cortex_vision_ros
from cortex_vision_ros.base import kernel_cache

SHARED = """
from enum import IntEnum
from typing import NamedTuple
import numpy as np
from cortex_vision_ros.base.compiled import inlined

GAIN = 2
OFFSET = 100
TABLE = np.arange(2000)

class Column(IntEnum):
    WANTED = 1

class Pair(NamedTuple):
    low: int
    high: int

@inlined
def shifted(value, step=10):
    return value + step + OFFSET

def unrelated():
    return "one"
"""
KERNELS = """
from cortex_vision_ros.base.compiled import kernel
from toy import shared
from toy.shared import TABLE, Column, shifted

@kernel
def total(pair):
    return shifted(pair.low * shared.GAIN) + TABLE[1000] + Column.WANTED.value
"""
TOTAL = 3 * 2 + 10 + 100 + 1000 + 1


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The first choice of cache folder. The second is in `tmp_path / "tmp"`."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return tmp_path / "cache/cortex_vision_ros/kernels"


@pytest.fixture
def run(folder, tmp_path_factory, monkeypatch):
    """Installs a small package in a new place, and gives its kernel's answer and whether that came from the disk."""

    def install_and_run(shared=SHARED, kernels=KERNELS):
        package = tmp_path_factory.mktemp("copy") / "toy"
        package.mkdir()
        for name, text in {"__init__": "", "shared": shared, "kernels": kernels}.items():
            (package / f"{name}.py").write_text(text)
        monkeypatch.syspath_prepend(package.parent)
        try:
            toy = importlib.import_module("toy.kernels")
            return toy.total(toy.shared.Pair(3, 4)), bool(toy.total.stats.cache_hits)
        finally:
            for name in ("toy", "toy.shared", "toy.kernels"):
                del sys.modules[name]

    return install_and_run


def test_a_copy_of_the_sources_uses_the_same_kernels_even_after_unrelated_edits(run, folder):
    assert run() == (TOTAL, False)
    assert run() == (TOTAL, True)
    assert run(SHARED.replace('"one"', '"two"'), "# A comment moves every line.\n" + KERNELS) == (TOTAL, True)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("GAIN = 2", "GAIN = 3", 3),
        ("OFFSET = 100", "OFFSET = 100.5", 0.5),
        ("step=10", "step=11", 1),
        ("value + step", "value - step", -20),
        ("np.arange(2000)", "np.arange(2000); TABLE[1000] = 0", -1000),
        ("WANTED = 1", "WANTED = 5", 4),
        ("low: int\n    high: int", "high: int\n    low: int", 2),
    ],
)
def test_a_change_in_another_file_is_never_missed(run, old, new, change):
    run()
    assert run(SHARED.replace(old, new)) == (TOTAL + change, False)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_cut_short_is_replaced(run, folder, pattern):
    run()
    [path] = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:40])
    assert run() == (TOTAL, False)
    assert run() == (TOTAL, True)


def test_a_folder_that_others_can_write_is_not_used(run, folder, tmp_path):
    run()
    folder.chmod(0o777)
    assert run() == (TOTAL, False)
    assert kernel_cache.cache_folder().parent == tmp_path / "tmp"


def test_with_no_home_to_write_in_the_temporary_folder_serves(run, tmp_path):
    (tmp_path / "cache").touch()  # unlike permissions, a file in the way stops root too
    assert run() == (TOTAL, False)
    assert run() == (TOTAL, True)


def test_with_nowhere_to_write_kernels_still_run(run, tmp_path):
    (tmp_path / "cache").touch()
    (tmp_path / "tmp").rmdir()
    (tmp_path / "tmp").touch()
    assert kernel_cache.cache_folder() is None
    assert run() == (TOTAL, False)


def test_a_full_cache_drops_the_kernel_that_was_used_longest_ago(run, folder, monkeypatch):
    versions = [SHARED.replace("GAIN = 2", f"GAIN = {gain}") for gain in (2, 3, 4)]
    run(versions[0])
    monkeypatch.setattr(kernel_cache, "MAX_CACHE_BYTES", 2.5 * sum(path.stat().st_size for path in folder.iterdir()))
    run(versions[1])
    for path in folder.iterdir():
        os.utime(path, (0, path.stat().st_mtime - 100))
    run(versions[0])
    run(versions[2])
    assert [run(versions[index])[1] for index in (0, 2, 1)] == [True, True, False]


LIST_FINGERPRINTS = """
import importlib, pathlib, cortex_vision_ros
from cortex_vision_ros.base.fingerprint import fingerprint
root = pathlib.Path(cortex_vision_ros.__file__).parent
for path in sorted(root.rglob("*.py")):
    if "\\n@kernel" in path.read_text():
        module = importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
        for name, value in vars(module).items():
            if hasattr(value, "py_func"):
                print(f"{module.__name__}.{name}", fingerprint(value.py_func, (), None))
"""


def fingerprints(folder):
    """Of every kernel of the package in the folder, in a process of its own."""
    listed = subprocess.check_output([sys.executable, "-c", LIST_FINGERPRINTS], cwd=folder, text=True)
    return dict(line.split() for line in listed.splitlines())


@pytest.mark.slow
def test_our_kernels_are_the_same_in_a_copy_until_simd_is_edited(tmp_path):
    package = Path(cortex_vision_ros.__file__).parent
    copy = shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    original = fingerprints(package.parent)
    assert len(original) > 50
    assert fingerprints(tmp_path) == original
    with (copy / "base/simd.py").open("a") as file:
        file.write("minimum = maximum\n")
    assert not set(fingerprints(tmp_path).values()) & set(original.values())
