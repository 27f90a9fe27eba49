"""ROS parameter files and presets, read but not yet checked. Launch files import this, so it needs only PyYAML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import parse_yaml, read_text
from cortex_vision_ros.base.settings import check_name

NODES = ("retina", "gist", "disparity", "segregation", "attention", "categorisation", "viewer")
NAMESPACE = "/cortex"
EVERY_NODE = "**"
DEEPEST = 20
# The environment of a node or a worker, whose libraries must not fight over the cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")

Values = dict[str, dict[str, Any]]  # by node, or EVERY_NODE, and then by name


def config_folder() -> Path:
    """In a checkout, or wherever pip or colcon installed it."""
    package = Path(__file__).parent
    places = [
        package.resolve().parent / "config",
        *(parent / "share/cortex_vision_ros/config" for parent in package.parents),
    ]
    return next(place for place in places if (place / "cortex.yaml").is_file())


def presets() -> list[str]:
    return sorted(path.stem for path in (config_folder() / "cameras").glob("*.yaml"))


def read_layers(camera: str = "", file: str = "", namespace: str | None = None) -> list[Values]:
    """A camera's preset, then the user's file."""
    if camera:
        check_name(camera, presets(), "camera preset")
    paths = [config_folder() / "cameras" / f"{camera}.yaml"] * bool(camera) + [Path(file).expanduser()] * bool(file)
    return [read_parameter_file(path, namespace) for path in paths]


def read_parameter_file(path: Path, namespace: str | None = None) -> Values:
    """With a namespace, sections for other namespaces are skipped."""
    values: Values = {}
    for key, own in _sections(parse_yaml(read_text(path), path) or {}, "", path):
        where, _, node = key.rpartition("/")
        if namespace is None or where.strip("/") in ("", "*", "**", namespace.strip("/")):
            values.setdefault(EVERY_NODE if node in ("*", "**") else node, {}).update(own)
    return values


def _sections(document: Any, key: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(document, dict) or key.count("/") > DEEPEST:
        raise InputError(
            f"{path}: {key or 'the file'} is {document!r:.60}: write NODE, then ros__parameters, then NAME: VALUE"
        )
    for name, value in document.items():
        if name == "ros__parameters" and isinstance(value, dict | None):
            yield key, value or {}
        else:
            yield from _sections(value, f"{key}/{str(name).strip('/')}", path)


def camera_layer(left: str = "", right: str = "", depth: str = "", calibration: str = "") -> Values:
    """The options that every way of starting shares."""
    given = {"left": left, "right": right, "depth": depth, "calibration": calibration}
    return {
        "retina": {name: value for name, value in given.items() if value}
        | ({"depth": ""} if right and not depth else {})
    }
