"""Where the source of cortex_vision_interfaces is: in a checkout, or wherever pip or colcon installed our data."""

from pathlib import Path

from cortex_vision_ros.parameters.files import config_folder

PACKAGE = "cortex_vision_interfaces"


def source_folder() -> Path:
    return config_folder().parent / "interfaces"


def definitions(package_folder: Path) -> dict[str, str]:
    """The text of each .msg file, by message name."""
    return {path.stem: path.read_text("utf-8") for path in sorted(package_folder.glob("msg/*.msg"))}
