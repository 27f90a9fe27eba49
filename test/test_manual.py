"""The manual can be followed as it is written."""

import inspect
import re
from pathlib import Path

import pytest

import cortex_vision_ros

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
PYTHON = (ROOT / "docs/python.md").read_text("utf-8")


@pytest.mark.slow
def test_the_python_example_finds_the_ball_and_its_grasps(capsys):
    names = {}
    exec(re.search(r"```python\n(.*?)```", PYTHON, re.DOTALL)[1], names)
    assert names["percept"].world[0].center == pytest.approx((0.6, 0, 0.03), abs=0.015)
    assert re.fullmatch(r".* has [1-8] grasps\n", capsys.readouterr().out)


@pytest.mark.parametrize("name", ["Pipeline", "Pipeline.process", "estimate_disparity", "segregate"])
def test_a_signature_is_the_code_s(name):
    function = cortex_vision_ros
    for part in name.split("."):
        function = getattr(function, part)
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    signature = inspect.Signature([p for p in parameters if p.name != "self"])
    assert f"`{function.__name__}{signature}`".replace("'", '"') in PYTHON


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
