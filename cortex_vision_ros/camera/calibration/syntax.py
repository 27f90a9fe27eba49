"""Calibration text as a dictionary, whatever its syntax. Values stay text, and matrices become lists."""

import configparser
import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import LARGEST_TEXT_FILE, TextLoader, parse_yaml, read_text

Document = dict[str, Any]  # the values are text, and lists and dictionaries of it

# Put after a number that ends a file with no line break: it may have lost digits, which matters only if it is read.
UNFINISHED = "\N{HORIZONTAL ELLIPSIS}"

BARE_NUMBERS = "bare numbers"  # the one key of a file that has numbers and no keys
MAX_JSON_BYTES = 32 << 20  # BOP's scene_camera.json has an entry for every frame

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WORD = r"""[^][(){}\s;|"',]+"""
_OST_KEYS = {
    "width": "image_width",
    "height": "image_height",
    "camera matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "rectification": "rectification_matrix",
    "projection": "projection_matrix",
}


def parse(path: Path) -> list[Document]:
    """The file's documents: one, or one for each camera of an ost.txt."""
    text = read_text(path, MAX_JSON_BYTES if path.suffix.lower() == ".json" else LARGEST_TEXT_FILE)
    if '"cam_K"' in text:
        return [_json(text, path)]
    if text.lstrip().startswith("<"):
        return [_xml(text, path)]
    if "[image]" not in text and (words := _bare_numbers(text)):
        return [{BARE_NUMBERS: words}]
    if re.search(r"[\s:=]-?[\d.]+([eE][-+]?\d*)?\Z", text[-64:]):
        text += UNFINISHED
    if re.search(r"^[ \t]*\[image\]", text, re.M):
        return [_ost(part) for part in re.split(r"^[ \t]*\[image\]", text, flags=re.M)[1:]]
    if re.search(r"^[ \t]*\[LEFT_CAM", text, re.M):
        return [_ini(text, path)]
    if re.search(r"^[ \t]*(cam0\s*=|P_rect_0\d\s*:|P[0-3]\s*:\s*\d)", text, re.M):
        return [_lines_of_numbers(text)]
    return [_yaml(text, path)]


def _bare_numbers(text: str) -> list[str]:
    """The numbers of a text with no keys, or none. Comments, titles and brackets are passed over."""
    text = re.sub(r"(#|%|//).*", "", text)
    if re.search("[:=]", text):
        return []
    table = "\n".join(filter(_is_mostly_numbers, text.splitlines()))
    with_points = re.findall(_WORD, table)
    with_commas = re.findall(r"""[^][(){}\s;|"']+""", table)
    # A comma is a decimal mark only if that is the one way to read a 3x3.
    with_commas = [word.strip(",").replace(",", ".") for word in with_commas if word.strip(",")]
    if len(with_points) != 9 and len(with_commas) == 9 and all(re.fullmatch(_NUMBER, word) for word in with_commas):
        return with_commas
    return with_points


def _is_mostly_numbers(line: str) -> bool:
    """A row with one bad value is kept, so that the error can show it."""
    words = re.findall(_WORD, line)
    return 2 * sum(bool(re.fullmatch(_NUMBER, word)) for word in words) > len(words)


def _json(text: str, path: Path) -> Document:
    try:
        document = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}): give the whole file, as its tool wrote it") from None
    return document if isinstance(document, dict) else {}


def _lines_of_numbers(text: str) -> Document:
    """KITTI's and Middlebury's."""
    lines = re.findall(r"^[ \t]*(\w+)[ \t]*[:=](.*)$", text, re.M)
    return {key: re.sub(r"[][;]", " ", values).split() for key, values in lines}


def _yaml(text: str, path: Path) -> Document:
    # OpenCV writes a directive of its own, and reads keys with no space after the colon.
    text = re.sub(r"^[ \t]*%YAML.*", "", text, flags=re.M)
    text = re.sub(r"^([ \t]*[A-Za-z_][\w.]*):(?=\S)", r"\1: ", text, flags=re.M)
    document = parse_yaml(text.expandtabs(2), path, TextLoader)
    if not isinstance(document, dict):
        return {}
    return {key: _unwrapped(value) for key, value in document.items()}


def _unwrapped(value: object) -> object:
    """A matrix is written as rows, cols and data."""
    if isinstance(value, dict) and "data" in value:
        return value["data"]
    return value


def _xml(text: str, path: Path) -> Document:
    try:
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} is not valid XML: {error}") from None
    return {node.tag: (node.findtext("data") or node.text or "").split() for node in root}


def _ini(text: str, path: Path) -> Document:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string("\n".join(line.strip() for line in text.splitlines()))
    except configparser.Error as error:
        raise InputError(f"{path} is not a valid ZED file: {' '.join(str(error).split())}") from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _ost(text: str) -> Document:
    document: Document = {}
    values: list[str] = []
    for written in text.splitlines():
        line = " ".join(written.partition("#")[0].split())
        if line in _OST_KEYS:
            values = document.setdefault(_OST_KEYS[line], [])
        elif line.startswith("["):
            document["camera_name"] = line.strip("[]")
        else:
            values += line.split()
    return document
