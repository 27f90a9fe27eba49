"""Make .venv and install the package into it, with whatever of ROS the machine lacks. `make` runs this.

python3 tools/install.py [EXTRA...]
python3 tools/install.py --jazzy
"""

from __future__ import annotations  # so that too old a Python gets as far as being told so

import argparse
import os
import platform
import subprocess
import sys
from itertools import count
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SYSTEM_PYTHON = Path("/usr/bin/python3")
TORCH = "torch>=2.0,<3"  # as in setup.py, or pip would then swap our choice for PyPI's
CPU_TORCH = "torch==2.13.0+cpu"
ARM_CPU_TORCH = "torch>=2.0,<2.10"  # PyPI's later builds for aarch64 bring a server's CUDA
# Numba fails to import beside an older coverage, such as the one that comes with colcon on Ubuntu 22.04 and 24.04.
COVERAGE = "coverage>=7.6.1"


class Environment:
    """A virtual environment, which need not exist yet."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = folder / "bin/python"

    def distributions(self) -> set[str]:
        """The ROS distributions that it was installed for, by the Makefile's stamp files."""
        return {mark.name.partition("-")[2] for mark in self.folder.glob("installed-*")}

    def sees_system_packages(self) -> bool:
        return "include-system-site-packages = true" in (self.folder / "pyvenv.cfg").read_text()

    def site_packages(self) -> Path:
        return next(self.folder.glob("lib/*/site-packages"))

    def torch_version(self) -> str:
        """Of the torch that it sees, or nothing if that is missing or too old for us."""
        command = [self.python, "-c", "from importlib.metadata import version; print(version('torch'))"]
        version = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        return "" if version.startswith(("0.", "1.")) else version

    def why_unsuitable(self, distribution: str) -> str | None:
        """For the sourced ROS distribution, or for none if that is empty."""
        if not succeeds(self.python, "-c", "import pip"):
            return "has no working Python and pip"
        if not distribution:
            return None
        if not self.sees_system_packages() or any(self.folder.glob("lib/*/site-packages/rclpy")):
            return "was made without the machine's ROS"
        if self.distributions() - {distribution} or not succeeds(self.python, "-c", "import rclpy"):
            return "was made for another ROS or another Python"
        return None

    def set_aside(self) -> Path:
        """Rather than delete it, since the user may have added to it."""
        names = (self.folder.with_name(f"{self.folder.name}.old{number}") for number in count(1))
        return self.folder.rename(next(name for name in names if not os.path.lexists(name)))

    def make_suitable(self, distribution: str) -> None:
        if not distribution and self.distributions():
            made_for = " and ".join(sorted(self.distributions()))
            sys.exit(f"{self.folder} was made for ROS {made_for}: source its setup.bash, or delete that folder")
        python = python_of_ros(distribution) if distribution else base_python()
        if self.folder.exists():
            reason = self.why_unsuitable(distribution)
            if reason is None:
                return
            print(f"{self.folder} {reason}. It is now {self.set_aside().name}, which you may delete.", flush=True)
        options = ["--system-site-packages"] if distribution else []
        subprocess.run([python, "-m", "venv", *options, self.folder], check=True)
        (self.folder / "COLCON_IGNORE").touch()

    def install(self, *arguments: str) -> None:
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", *arguments], check=True)

    def can_install(self, requirement: str) -> bool:
        """Whether pip finds a wheel of it for this Python and this machine."""
        return succeeds(
            self.python, "-m", "pip", "install", "--dry-run", "--no-deps", "--only-binary=:all:", requirement
        )


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def sourced_distribution() -> str:
    """The name of the ROS 2 that is sourced, or nothing."""
    if os.environ.get("ROS_VERSION") == "1":
        return ""
    return os.environ.get("ROS_DISTRO", "")


def base_python() -> Path:
    """This Python, or the one behind it if it is a virtual environment's."""
    if sys.prefix == sys.base_prefix:
        return Path(sys.executable)
    return Path(sys.executable).resolve()


def python_of_ros(distribution: str) -> Path:
    """The first Python on PATH may be conda's or pyenv's, which cannot load the machine's rclpy."""
    for python in (base_python(), SYSTEM_PYTHON):
        if succeeds(python, "-c", "import rclpy"):
            return python
    sys.exit(
        f"ROS_DISTRO is {distribution}, but {base_python()} cannot import rclpy: source that ROS's setup.bash, "
        "or name its Python with `make PYTHON=...`"
    )


def numpy_requirement(distribution: str) -> str:
    """Pins the machine's NumPy, which a robot's cv_bridge is built against.

    A later patch release has the same ABI. ONNX Runtime needs 1.21.6, where Ubuntu 22.04 has 1.21.5.
    """
    command = [python_of_ros(distribution), "-c", "import numpy; print(numpy.__version__)"]
    return f"numpy~={subprocess.check_output(command, text=True).strip()}"


def install_cpu_torch(environment: Environment) -> None:
    """For the tests, before pip can choose PyPI's, which brings gigabytes of CUDA. One that is there already stays."""
    if platform.system() != "Linux" or environment.torch_version():
        return
    if environment.can_install(CPU_TORCH):  # where pip has been given a source of CPU builds
        environment.install(CPU_TORCH)
        return
    if platform.machine() == "aarch64" and environment.can_install(ARM_CPU_TORCH):
        environment.install(ARM_CPU_TORCH)
        return
    if environment.can_install("uv"):  # which knows where PyTorch keeps its CPU builds
        environment.install("uv")
        uv_install = [environment.python, "-m", "uv", "pip", "install", "--python", environment.python]
        if succeeds(*uv_install, "--torch-backend=cpu", TORCH):
            return
    sys.exit(
        "The tests need torch, and its CPU builds cannot be reached: take PyPI's, with 5 GB of CUDA, by "
        f"`{environment.python} -m pip install torch`, and run `make` again"
    )


def install(extras: list[str]) -> None:
    distribution = sourced_distribution()
    environment = Environment(CHECKOUT / ".venv")
    environment.make_suitable(distribution)
    print("Installing the dependencies, which takes a few minutes the first time.", flush=True)
    environment.install("--upgrade", "pip")
    if "test" in extras:
        install_cpu_torch(environment)

    requirements = []
    if environment.sees_system_packages():
        requirements.append(COVERAGE)
    if distribution:
        requirements.append(numpy_requirement(distribution))
    elif environment.can_install("ros-rclpy"):
        extras = [*extras, "ros"]
    else:
        print(
            f"pip finds no ROS for {platform.machine()} and this Python. Replay and the Python API will work. "
            "For the live nodes, source an installed ROS 2 and run `make install` again.",
            flush=True,
        )
    package = f"{CHECKOUT}[{','.join(extras)}]" if extras else str(CHECKOUT)
    environment.install(*requirements, "--editable", package)
    if "test" in extras:  # not in that extra, since it would bring torchvision, which would replace this torch
        environment.install("--no-deps", "timm>=1.0.7,<2")


def install_jazzy() -> None:
    """Make .venv-jazzy afresh, for the node tests on Jazzy's wheels. It borrows the torch of .venv."""
    if distribution := sourced_distribution():
        sys.exit(f"ROS {distribution} is sourced, and would hide Jazzy's wheels: use a shell without it")
    lender = Environment(CHECKOUT / ".venv")
    environment = Environment(CHECKOUT / ".venv-jazzy")
    subprocess.run([lender.python, "-m", "venv", "--clear", environment.folder], check=True)
    (environment.folder / "COLCON_IGNORE").touch()
    for part in lender.site_packages().glob("*torch*"):
        (environment.site_packages() / part.name).symlink_to(part)
    environment.install("--editable", f"{CHECKOUT}[test,ros-jazzy]")


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"Python {platform.python_version()} is too old: name 3.10 or later with `make PYTHON=...`")
    parser = argparse.ArgumentParser()
    parser.add_argument("extras", nargs="*", help="of setup.py, such as test")
    parser.add_argument("--jazzy", action="store_true", help="make .venv-jazzy, beside an existing .venv")
    options = parser.parse_args()
    try:
        if options.jazzy:
            install_jazzy()
        else:
            install(options.extras)
    except subprocess.CalledProcessError as error:
        sys.exit(f"this failed, for the reason above: {' '.join(map(str, error.cmd))}")


if __name__ == "__main__":
    main()
