"""No command's output option overwrites one of its inputs, or a gallery."""

import shutil
from pathlib import Path

import cv2
import pytest
from recordings import table_entries, write_bag
from scenes import table
from test_calibration import FORMATS, save
from test_replay_safety import contents

from cortex_vision_ros.cli.main import main
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.views import ObjectView

TEACH = "teach cup --gallery gallery.db --from"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for folder in ("classes/cup", "rig", "scores"):
        Path(folder).mkdir(parents=True)
    for name in ("a.png", "a.mask.png", "evaluation.png"):
        cv2.imwrite(f"classes/cup/{name}", table()[0])
    Gallery("gallery.db").teach("mug", [ObjectView.checked(table()[0])])
    for copy in ("other.db", "scores/evaluation.json"):
        shutil.copy("gallery.db", copy)
    Path("link.png").symlink_to("gallery.db")
    Path("mine.yaml").write_text("/**:\n  ros__parameters:\n    threads: 1\n")
    save(Path("rig"), FORMATS["ros"])
    write_bag(Path("run"), table_entries(1))
    shutil.copytree("run", "results/run/bag")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "what"),
    [
        ("gallery views mug --gallery gallery.db --preview gallery.db", "gallery"),
        ("gallery views mug --gallery gallery.db --preview link.png", "gallery"),
        ("gallery views mug --gallery gallery.db --preview other.db", "gallery"),
        (f"{TEACH} classes/cup --preview rig/../gallery.db", "gallery"),
        (f"{TEACH} classes/cup --preview data/cortex_vision_ros/gallery.db", "gallery"),
        ("teach cup --from classes/cup --gallery new.db --preview new.db", "gallery"),
        (f"{TEACH} classes/cup --preview classes/cup/a.png", "input"),
        (f"{TEACH} classes/cup/a.png --preview classes/cup/a.mask.png", "input"),
        (f"{TEACH} run --preview run/run.mcap", "input"),
        (f"{TEACH} run --calibration rig --preview rig/left.yaml", "input"),
        (f"{TEACH} run --params mine.yaml --preview mine.yaml", "input"),
        ("demo --out gallery.db", "gallery"),
        ("evaluate classes --model cortical --out scores", "gallery"),
        ("evaluate classes --model cortical --out rig/../classes/cup", "input"),
        ("replay results/run/bag --out results/run --overwrite", "input"),
        ("batch run results/run/bag --out results", "input"),
    ],
)
def test_a_slip_is_refused_and_harms_nothing(home, capsys, line, what):
    before = contents(home)
    assert main(line.split()) == 2
    assert f" the {what} " in capsys.readouterr().err
    assert contents(home) == before


def test_an_earlier_preview_is_replaced(home):
    Path("views.png").write_text("earlier")
    assert main(f"{TEACH} classes/cup --preview views.png".split()) == 0
    assert cv2.imread("views.png").shape == (128, 256, 3)
