import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scenes import RIG, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.cli import parameters as printed
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.graph import STEPS
from cortex_vision_ros.messages.topics import LATCHED, TOPICS
from cortex_vision_ros.nodes.arguments import Arguments
from cortex_vision_ros.nodes.processes import parameter_arguments
from cortex_vision_ros.parameters.configuration import Configuration, only_namespace
from cortex_vision_ros.parameters.files import files_for, presets, read_parameter_file
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.parameters.schema import Parameters

ROOT = Path(__file__).parents[1]


def layers(tmp_path, text, camera=""):
    (tmp_path / "mine.yaml").write_text(text, "utf-8")
    return [read_parameter_file(path) for path in files_for(camera, str(tmp_path / "mine.yaml"))]


def read(tmp_path, text, camera="", namespace="/cortex"):
    return Configuration.of(layers(tmp_path, text, camera), namespace).parameters()


def test_the_shipped_file_and_the_manual_are_what_the_code_declares():
    assert (ROOT / "config/cortex.yaml").read_text("utf-8") == printed.as_yaml()
    assert (ROOT / "docs/parameters.md").read_text("utf-8").endswith(printed.as_markdown())
    assert [
        topic for topic in (*TOPICS, *LATCHED) if f"`{topic}`" not in (ROOT / "docs/topics.md").read_text("utf-8")
    ] == []


def test_each_node_has_stages_and_parameters():
    assert set(NODES) == {step.node for step in STEPS} == {field.name for field in dataclasses.fields(Parameters)}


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
        ("/cortex/disparity: {ros__parameters: {nearst: 1}}", "did you mean 'nearest'"),
        ("/**: {ros__parameters: {exlude: 'hand:0.1'}}", "did you mean 'exclude'"),
        ("/cortx/segregation: {ros__parameters: {farthest: 1}}", "/cortx/segregation matches no node in /cortex"),
        ("/cortex: {ros__parameters: {farthest: 1}}", "name it /cortex/segregation"),
        ("/cortex/objects: {ros__parameters: {exclude: 'hand:0.1'}}", "name it /cortex/segregation"),
        ("/head/**: {ros__parameters: {exclude: 'hand:0.1'}}", "matches no node"),
        ("gist: {ros__parameters: {}}\n/head/segregation: {ros__parameters: {exclude: 'hand:0.1'}}", "matches no node"),
        ("ros__parameters: {farthest: 1}", "under no node"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, said):
    with pytest.raises(ValueError, match=said):
        read(tmp_path, text)


SHARED_FILE = """
/**:
  ros__parameters: {use_sim_time: true, robot_name: r2, max_rates: [1, 2], farthest: 1.2, wheels: {radius: 0.1}}
controller_server:
  ros__parameters: {FollowPath: {plugin: dwb, max_vel_x: 0.3}}
camera_driver:
  ros__parameters: {frame_id: camera_link}
/stereo/disparity_node:
  ros__parameters: {min_disparity: 0}
/robot1/*/gist:
  ros__parameters: {working_size: 200}
/**/cortex/disparity:
  ros__parameters:
    model: fine
    start_type_description_service: true
    qos_overrides:
      /robot1/cortex/depth/image: {publisher: {reliability: best_effort}}
"""


def test_a_robots_shared_file_gives_us_only_what_is_ours(tmp_path):
    configuration = Configuration.of(layers(tmp_path, SHARED_FILE), "/robot1/cortex")
    ours = {"segregation": {"farthest": 1.2}, "gist": {"working_size": 200}, "disparity": {"model": "fine"}}
    assert configuration.parameters() == Parameters().changed(ours)
    assert configuration.shared().use_sim_time and not configuration.warnings
    assert configuration.qos["disparity"] == {
        "qos_overrides./robot1/cortex/depth/image.publisher.reliability": "best_effort"
    }


def test_two_rigs_sections_are_never_merged(tmp_path):
    front = "/front/segregation: {ros__parameters: {farthest: 1}}\n"
    both = layers(tmp_path, front + "/rear/segregation: {ros__parameters: {smallest: 0.1}}")
    with pytest.raises(ValueError, match=r"several rigs .*/front, /rear.*--namespace"):
        only_namespace(both)
    rear = Configuration.of(both, "/rear")
    assert rear.parameters() == Parameters().changed({"segregation": {"smallest": 0.1}})
    assert "/front/segregation matches no node" in rear.warnings["segregation"]
    assert only_namespace(layers(tmp_path, front)) == "/front"


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=20), st.floats(1e-7, 1e7))
def test_values_reach_a_node_as_they_were_given(text, number):
    values = {"attention": {"look_for": text, "dwell": number}, "viewer": {"shapes": False}}
    arguments = Arguments.split(["--ros-args", "-r", "a:=b", *parameter_arguments(values)])
    assert arguments.for_ros == ["--ros-args", "-r", "a:=b"]
    assert Configuration.of(arguments.layers(), "/").values.items() >= values.items()


def test_a_pipeline_takes_parameters_in_every_form_and_a_reset_forgets_its_tracks(tmp_path):
    (tmp_path / "mine.yaml").write_text("/head/segregation: {ros__parameters: {farthest: 0.82}}")
    forms = [{"farthest": 0.82}, {"segregation.farthest": 0.82}, {"segregation": {"farthest": 0.82}}]
    for form in [*forms, tmp_path / "mine.yaml", str(tmp_path / "mine.yaml")]:
        pipeline = Pipeline(RIG, Recogniser("cortical"), parameters=form)
        assert [thing.track_id for thing in pipeline.process(*table()[:2], stamp=9).objects] == [1, 2]
    assert [thing.track_id for thing in pipeline.process(*table()[:2], stamp=0).objects] == [3, 4]
    pipeline.reset()
    assert [thing.track_id for thing in pipeline.process(*table()[:2]).objects] == [1, 2]
    with pytest.raises(ValueError, match="did you mean 'farthest'"):
        Pipeline(RIG, parameters={"fartest": 1})
    with pytest.raises(ValueError, match="`exclude`"):
        Pipeline(RIG, Recogniser("cortical"), parameters={"exclude": "hand:0.1"}).process(*table()[:2])


def test_run_refuses_a_missing_calibration_in_one_line(capsys):
    assert main(["run", "--calibration", "/nowhere.yaml"]) == 2
    assert capsys.readouterr().err == "error: calibration /nowhere.yaml: /nowhere.yaml is not a file: check the path\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli.main", "numpy"),
        ("nodes.executables", "numpy"),
        ("nodes.processes", "numpy"),
        ("nodes.stage_node", "torch"),
        ("replay.job", "rclpy"),
    ],
)
def test_what_is_not_needed_is_not_imported(module, heavy):
    subprocess.run(
        [sys.executable, "-c", f"import sys, cortex_vision_ros.{module}; assert '{heavy}' not in sys.modules"],
        check=True,
    )
