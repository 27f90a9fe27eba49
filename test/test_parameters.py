import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cortex_vision_ros.cli import parameters as printed
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.messages.topics import LATCHED, TOPICS
from cortex_vision_ros.parameter_files import presets, read_layers
from cortex_vision_ros.parameters import Parameters, from_layers

ROOT = Path(__file__).parents[1]


def read(tmp_path, text, camera="", namespace="/cortex"):
    (tmp_path / "mine.yaml").write_text(text, "utf-8")
    return from_layers(read_layers(camera, str(tmp_path / "mine.yaml"), namespace))[0]


def test_the_shipped_file_and_the_manual_are_what_the_code_declares():
    assert (ROOT / "config/cortex.yaml").read_text("utf-8") == printed.as_yaml()
    assert (ROOT / "docs/parameters.md").read_text("utf-8").endswith(printed.as_markdown())
    assert [
        topic for topic in (*TOPICS, *LATCHED) if f"`{topic}`" not in (ROOT / "docs/topics.md").read_text("utf-8")
    ] == []


def test_the_shipped_file_gives_the_defaults_commented_or_not(tmp_path):
    assert (
        read(tmp_path, printed.as_yaml()) == read(tmp_path, printed.as_yaml().replace("    # ", "    ")) == Parameters()
    )


@pytest.mark.parametrize("camera", presets())
def test_a_preset_changes_the_retina_and_a_copy_of_the_shipped_file_keeps_it(tmp_path, camera):
    assert read(tmp_path, printed.as_yaml(), camera).retina != Parameters().retina


def test_the_rviz_and_moveit_files_name_real_topics():
    for name in ("cortex.rviz", "moveit_sensors_3d.yaml"):
        named = re.findall(r"/cortex/([\w/]+)", str(yaml.safe_load((ROOT / "config" / name).read_text())))
        assert named and set(named) <= set(TOPICS)


def test_a_nodes_own_section_beats_the_wildcard_and_other_namespaces_are_skipped(tmp_path):
    text = (
        "disparity: {ros__parameters: {nearest: 1}}\n/**: {ros__parameters: {nearest: 0.5}}\n/rear/gist: "
        "{ros__parameters: {max_rate: 1}}"
    )
    parameters = read(tmp_path, "\ufeff" + text.replace("\n", "\r\n"))
    assert (parameters.disparity.nearest, parameters.segregation.nearest, parameters.gist.max_rate) == (1, 0.5, 10)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("disparty: {ros__parameters: {nearest: 1}}", "did you mean 'disparity'"),
        ("disparity: {ros__parameters: {nearest: '0,5'}}", "nearest is '0,5': give a number"),
        ("disparity: {ros__parameters: {nearest: .nan}}", "give a number"),
        ("disparity: {ros__parameters: {nearest: 350}}", "0 to 100 m"),
        ("disparity: {ros__parameters: {nearest: 1, nearest: 2}}", "given twice"),
        ("disparity: {nearest: 1}", "ros__parameters"),
        ("segregation: {ros__parameters: {exclude: hand}}", "FRAME:RADIUS"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, said):
    with pytest.raises(ValueError, match=said):
        read(tmp_path, text)


def test_run_refuses_a_missing_calibration_in_one_line(capsys):
    assert main(["run", "--calibration", "/nowhere.yaml"]) == 2
    assert capsys.readouterr().err == "error: calibration /nowhere.yaml: /nowhere.yaml is not a file: check the path\n"


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("cli.main", "numpy"), ("nodes.graph", "numpy"), ("nodes.disparity", "torch"), ("replay.job", "rclpy")],
)
def test_what_is_not_needed_is_not_imported(module, heavy):
    subprocess.run(
        [sys.executable, "-c", f"import sys, cortex_vision_ros.{module}; assert '{heavy}' not in sys.modules"],
        check=True,
    )
