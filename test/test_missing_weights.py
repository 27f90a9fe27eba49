"""With SigLIP's weights missing nothing can tell a hand, so there are no grasps. Each case runs in a fresh process."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from live import running_graph
from recordings import table_exposure
from scenes import RIG, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.networks.features import NETWORKS
from cortex_vision_ros.networks.weights import SIGLIP, weights_file

pytestmark = pytest.mark.slow


def link_into(cache, weights):
    repository = Path(weights_file(weights)).parents[2]
    (cache / repository.name).symlink_to(repository)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The one that new processes use. It has only the MobileNets."""
    for weights in NETWORKS:
        link_into(tmp_path, weights)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return tmp_path


def outcome(**options):
    left, _, depth, _ = table()
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", UserWarning)
        pipeline = Pipeline(RIG, **options)
    percept = [pipeline.process(left, depth=depth) for _ in range(6)][-1]
    return {
        "names": sorted(thing.category for thing in percept.objects),
        "grasps": sum(len(pipeline.grasps(thing.track_id)) for thing in percept.objects),
        "said": " ".join(str(warning.message) for warning in said if warning.category is UserWarning),
    }


def outcomes():
    left, _, _, labels = table()
    taught = Recogniser()
    taught.teach("carton", [left], [labels == 1])
    return {
        "default": outcome(),
        "own words": outcome(parameters={"words": "ball, box"}),
        "taught, with words": outcome(recogniser=taught, parameters={"words": "ball"}),
        "no vocabulary": outcome(parameters={"vocabulary": False}),
        "own recogniser": outcome(recogniser=taught),
        "only a phrase": outcome(parameters={"vocabulary": False, "look_for": "green toy"}),
    }


def test_only_those_who_chose_to_do_without_words_get_grasps(cache):
    code = "from test_missing_weights import *; print(json.dumps(outcomes()))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    got = json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))
    for case in ("default", "own words", "taught, with words"):
        assert got[case]["grasps"] == 0
        assert all(part in got[case]["said"] for part in ("no grasps", SIGLIP.repository, "cortex-vision prepare"))
    assert got["default"]["names"] == ["unknown"] * 3
    assert "carton" in got["taught, with words"]["names"]
    for case in ("no vocabulary", "own recogniser"):
        assert got[case]["grasps"] > 0 and got[case]["said"] == ""
    assert got["only a phrase"]["grasps"] > 0
    assert "'green toy' gets no answer" in got["only a phrase"]["said"]


def test_the_nodes_say_why_there_are_no_grasps_and_give_them_once_the_weights_come(ros, cache):
    with running_graph(ros, composed=True) as robot:
        robot.listen("world", "grasps")
        robot.show(table_exposure, lambda: "no grasps" in robot.said["categorisation"], period=0.1)
        assert "cortex-vision prepare" in robot.said["categorisation"]
        robot.show(table_exposure, lambda: len(robot.heard["world"]) > 10, period=0.1)
        assert len(robot.heard["world"][-1].detections) == 3
        assert not robot.heard["grasps"]
        link_into(cache, SIGLIP)
        robot.show(table_exposure, lambda: any(grasps.detections for grasps in robot.heard["grasps"]), period=0.2)
        robot.show(table_exposure, lambda: robot.said["categorisation"] == "running", period=0.2)
