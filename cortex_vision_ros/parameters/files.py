"""ROS parameter files and presets, read but not yet checked."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import parse_yaml, read_text
from cortex_vision_ros.base.settings import check_name

EVERY_NODE = "**"
MAX_NAMESPACE_DEPTH = 20  # names in a section's key; a deeper one is a broken file

Values = dict[str, dict[str, object]]  # by node, or EVERY_NODE, and then by name


@dataclass(frozen=True)
class Section:
    """One `ros__parameters` block."""

    key: str  # the nodes that it is for, such as /**/retina or /cortex/gist
    values: dict[str, object]  # nested names are joined by dots
    source: str = ""  # its file

    @property
    def namespace(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def node(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def is_wildcard(self) -> bool:
        return self.node in ("*", "**")

    def matches(self, namespace: str, name: str) -> bool:
        """As in ROS, * is one name and ** any number of them. A node's bare name holds in every namespace."""
        key = f"/**/{self.node}" if self.namespace in ("", "/*") else self.key
        wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
        pattern = "".join(wildcards.get(part, re.escape(f"/{part}")) for part in key.split("/")[1:])
        return bool(re.fullmatch(pattern, f"{namespace.rstrip('/')}/{name}"))


Layer = list[Section]  # one file, or one option. Later layers win


def config_folder() -> Path:
    """In a checkout, or wherever pip or colcon installed it."""
    package = Path(__file__).parents[1]
    places = [
        package.resolve().parent / "config",
        *(parent / "share/cortex_vision_ros/config" for parent in package.parents),
    ]
    for place in places:
        if (place / "cortex.yaml").is_file():
            return place
    raise InputError(
        f"{places[0]} is missing, so this copy of cortex_vision_ros is not whole: "
        "copy config/ and interfaces/ from the repository, or install the package again"
    )


def presets() -> list[str]:
    return sorted(path.stem for path in (config_folder() / "cameras").glob("*.yaml"))


def model_presets() -> list[str]:
    return sorted(path.stem for path in (config_folder() / "presets").glob("*.yaml"))


def files_for(camera: str = "", file: str = "", preset: str = "") -> list[Path]:
    """A camera's preset, then a preset of models, then the user's file."""
    paths = []
    if camera:
        check_name(camera, presets(), "camera preset")
        paths.append(config_folder() / "cameras" / f"{camera}.yaml")
    if preset:
        check_name(preset, model_presets(), "preset")
        paths.append(config_folder() / "presets" / f"{preset}.yaml")
    if file:
        paths.append(Path(file).expanduser())
    return paths


def read_parameter_file(path: Path) -> Layer:
    return list(_sections(parse_yaml(read_text(path), path) or {}, "", path))


def _sections(document: object, key: str, path: Path) -> Iterator[Section]:
    if not isinstance(document, dict) or key.count("/") > MAX_NAMESPACE_DEPTH:
        raise InputError(
            f"{path}: {key or 'the file'} is {document!r:.60}: write NODE, then ros__parameters, then NAME: VALUE"
        )
    for name, value in document.items():
        if name != "ros__parameters":
            parts = [part for part in str(name).split("/") if part]
            yield from _sections(value, "/".join([key, *parts]), path)
        elif not key:
            raise InputError(f"{path}: ros__parameters is under no node: put it under /** or a node's name")
        elif isinstance(value, dict | None):
            yield Section(key, dict(_flattened(value or {})), str(path))
        else:
            raise InputError(f"{path}: {key}'s ros__parameters is {value!r:.60}: write NAME: VALUE under it")


def _flattened(values: Mapping[object, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def layer_of(values: Values) -> Layer:
    """For those nodes in any namespace."""
    return [Section(f"/**/{node}", own) for node, own in values.items()]


def camera_values(left: str = "", right: str = "", depth: str = "", calibration: str = "") -> dict[str, object]:
    """The retina's parameters for the options that every way of starting shares."""
    given = {"left": left, "right": right, "depth": depth, "calibration": calibration}
    values: dict[str, object] = {name: value for name, value in given.items() if value}
    if right and not depth:
        values["depth"] = ""  # in place of a preset's
    return values
