"""`make install`, as far as it goes without fetching anything. The environments are real, and in a temporary folder."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
_spec = importlib.util.spec_from_file_location("install", ROOT / "tools/install.py")
install = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(install)
Environment = install.Environment


def add_package(folder, name):
    (folder / name).mkdir(parents=True)
    (folder / name / "__init__.py").touch()


def made(folder, *, system_packages, packages=("pip",), mark="installed"):
    """As an earlier `make` left it. Only the presence of each package matters."""
    venv.create(folder, system_site_packages=system_packages, symlinks=True)
    [site] = folder.glob("lib/*/site-packages")
    for name in packages:
        add_package(site, name)
    (folder / mark).touch()
    return Environment(folder)


@pytest.fixture
def sourced_ros(tmp_path, monkeypatch):
    add_package(tmp_path / "opt", "rclpy")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "opt"))


def test_the_demos_environment_is_set_aside_once_ros_is_sourced(tmp_path, sourced_ros):
    environment = made(tmp_path / ".venv", system_packages=False, packages=("pip", "rclpy", "users_own"))
    (tmp_path / ".venv.old1").mkdir()
    environment.make_suitable("jazzy")
    found = subprocess.check_output([environment.python, "-c", "import pip, rclpy; print(rclpy.__file__)"], text=True)
    assert Path(found).parents[1] == tmp_path / "opt"
    assert environment.why_unsuitable("jazzy") is None
    assert (environment.folder / "COLCON_IGNORE").exists()
    assert list(tmp_path.glob(".venv.old2/lib/*/site-packages/users_own"))


@pytest.mark.parametrize(
    ("system_packages", "packages", "mark", "reason"),
    [
        (True, ["pip"], "installed-jazzy", None),
        (True, ["pip"], "installed", None),
        (True, ["pip"], "installed-humble", "was made for another ROS or another Python"),
        (True, ["pip", "rclpy"], "installed", "was made without the machine's ROS"),
        (False, ["pip"], "installed", "was made without the machine's ROS"),
        (False, [], "installed", "has no working Python and pip"),
    ],
)
def test_which_environments_suit_jazzy(tmp_path, sourced_ros, system_packages, packages, mark, reason):
    environment = made(tmp_path / ".venv", system_packages=system_packages, packages=packages, mark=mark)
    assert environment.why_unsuitable("jazzy") == reason


def test_forgetting_to_source_ros_does_not_spoil_a_robots_environment(tmp_path):
    environment = made(tmp_path / ".venv", system_packages=True, mark="installed-jazzy")
    with pytest.raises(SystemExit, match=r"made for ROS jazzy: source its setup\.bash"):
        environment.make_suitable("")
    assert [path.name for path in tmp_path.iterdir()] == [".venv"]


def test_a_ros_that_cannot_be_imported_is_named_and_nothing_is_made(tmp_path, monkeypatch):
    (tmp_path / "rclpy.py").write_text("raise ImportError('built for another Python')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(SystemExit, match="cannot import rclpy"):
        Environment(tmp_path / ".venv").make_suitable("jazzy")
    assert not (tmp_path / ".venv").exists()


def test_make_install_fails_when_numba_does_not_import(tmp_path):
    (tmp_path / "tools").mkdir()
    for name in ("Makefile", "setup.py", "tools/install.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    command = tmp_path / ".venv/bin/cortex-vision"
    command.parent.mkdir(parents=True)
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m cortex_vision_ros.cli "$@"\n')
    command.chmod(0o755)
    (tmp_path / ".venv/installed").touch()
    (tmp_path / "numba.py").write_text("raise AttributeError('spoilt by an old coverage')")
    variables = os.environ | {"ROS_DISTRO": "", "MAKEFLAGS": ""}
    make = subprocess.run(["make", "install"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert make.returncode
    assert "spoilt by an old coverage" in make.stderr


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """An environment with only pip, which sees only the folder `wheels`, on an x86-64 machine with nvidia-smi."""
    for name in ("wheels", "bin"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/nvidia-smi").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    venv.create(tmp_path / ".venv", symlinks=True, with_pip=True)
    return Environment(tmp_path / ".venv")


def offer_torch(folder, version, cuda):
    """A wheel that has only torch's name and its versions."""
    about = f"torch-{version}.dist-info"
    with zipfile.ZipFile(folder / f"wheels/torch-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("torch/__init__.py", f"class version:\n    cuda = {cuda!r}\n")
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


def test_the_tests_torch_is_the_cpu_build_unless_another_is_there(bare, tmp_path):
    offer_torch(tmp_path, "2.13.0", cuda="13.0")
    with pytest.raises(SystemExit, match=r"CPU builds cannot be reached.*pip install torch"):
        install.install_cpu_torch(bare)
    assert not bare.torch_version()

    offer_torch(tmp_path, "2.13.0+cpu", cuda=None)
    install.install_cpu_torch(bare)
    assert bare.torch_version() == "2.13.0+cpu"

    bare.install("torch!=2.13.0+cpu")
    install.install_cpu_torch(bare)
    assert bare.torch_version() == "2.13.0"


def test_an_arm_machine_never_gets_a_servers_cuda(bare, tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    offer_torch(tmp_path, "2.9.1", cuda=None)
    offer_torch(tmp_path, "2.13.0", cuda="13.0")
    install.install_cpu_torch(bare)
    assert bare.torch_version() == "2.9.1"
