"""Install the package into the running virtual environment, with whatever of ROS and torch the machine lacks.

.venv/bin/python tools/install.py [EXTRA...]
"""

import importlib.metadata
import importlib.util
import platform
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def pip(*arguments: str, check: bool = True) -> bool:
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    return subprocess.run(command, check=check, capture_output=not check).returncode == 0


def install_torch() -> None:
    """PyPI's torch brings gigabytes of CUDA, which only a machine with a GPU can use."""
    if importlib.util.find_spec("torch") or shutil.which("nvidia-smi") or platform.system() != "Linux":
        return
    if not pip("torch==2.13.0+cpu", check=False):  # found where pip has been given a source of CPU builds
        pip("uv")
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--torch-backend=cpu", "torch"],
            check=True,
        )


def machine_has_ros() -> bool:
    rclpy = importlib.util.find_spec("rclpy")
    return rclpy is not None and not str(rclpy.origin).startswith(sys.prefix)


def main() -> None:
    if sys.prefix == sys.base_prefix:
        sys.exit("run this with a virtual environment's Python, as `make install` does")
    extras = ",".join(sys.argv[1:] + ([] if machine_has_ros() else ["ros"]))
    # A robot's cv_bridge is built against the NumPy that it has.
    kept = [f"numpy=={importlib.metadata.version('numpy')}"] if machine_has_ros() else []
    print("Installing the dependencies, which takes a few minutes the first time.", flush=True)
    pip("--upgrade", "pip")
    install_torch()
    pip(*kept, "--editable", f"{CHECKOUT}[{extras}]" if extras else str(CHECKOUT))


if __name__ == "__main__":
    main()
