"""The page, its style and its script, joined into one file with the data."""

import json
from functools import cache
from pathlib import Path

from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.replay.report.fields import Fields

DATA_MARK = "/*DATA*/"
SCRIPTS = ["elements.js", "pictures.js", "plan.js", "advice.js", "overview.js", "notes.js", "viewer.js"]
INLINED = {"/*STYLE*/": ["page.css"], "/*SCRIPT*/": SCRIPTS}


@cache
def template() -> str:
    """All but the data."""
    page = _source("page.html")
    for mark, names in INLINED.items():
        page = page.replace(mark, "\n".join(map(_source, names)))
    return page


def write_page(path: Path, data: Fields) -> None:
    # With no < in it, nothing that a user named can end the script element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    write_atomically(path, template().replace(DATA_MARK, text).encode())


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
