"""Where the source of cortex_vision_interfaces is: in a checkout, or wherever pip or colcon installed our data."""

from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.parameters.files import config_folder

PACKAGE = "cortex_vision_interfaces"


def source_folder() -> Path:
    folder = config_folder().parent / "interfaces"
    for part in ("msg", "srv"):
        if not (folder / part).is_dir():
            raise InputError(
                f"{folder / part} is missing, so this copy of cortex_vision_ros is not whole: "
                "copy interfaces/ from the repository, or install the package again"
            )
    return folder


def definitions(package_folder: Path) -> dict[str, str]:
    """The text of each .msg file, by message name."""
    return {path.stem: path.read_text("utf-8") for path in sorted(package_folder.glob("msg/*.msg"))}


def services(package_folder: Path) -> dict[str, str]:
    """The text of each .srv file, by service name."""
    return {path.stem: path.read_text("utf-8") for path in sorted(package_folder.glob("srv/*.srv"))}
