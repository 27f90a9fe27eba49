"""config/nav2_costmap.yaml, under the rules of Nav2's VoxelLayer and ObservationBuffer."""

import pytest
import yaml

from cortex_vision_ros.parameters.files import config_folder

FILE = yaml.safe_load((config_folder() / "nav2_costmap.yaml").read_text())
COSTMAP = FILE["local_costmap"]["local_costmap"]["ros__parameters"]
LAYER = COSTMAP["cortex_layer"]


def uses_of_a_point(height):
    """A source drops a point outside its heights, for marking and for clearing alike."""
    sources = [LAYER[name] for name in LAYER["observation_sources"].split()]
    keeping = [source for source in sources if source["min_obstacle_height"] <= height <= source["max_obstacle_height"]]
    return {use for source in keeping for use in ("marking", "clearing") if source[use]}


def test_the_lidars_layer_is_kept_and_inflation_comes_last():
    assert set(COSTMAP) == {"plugins", "cortex_layer"}
    assert COSTMAP["plugins"] == ["voxel_layer", "cortex_layer", "inflation_layer"]


@pytest.mark.parametrize("height", [-0.05, 0.0, 0.05, 2.6])
def test_the_floor_and_the_ceiling_clear_and_do_not_mark(height):
    assert uses_of_a_point(height) == {"clearing"}


@pytest.mark.parametrize("height", [0.1, 0.75, 1.9])
def test_an_obstacle_marks_and_clears_the_way_to_it(height):
    assert uses_of_a_point(height) == {"marking", "clearing"}


@pytest.mark.parametrize("camera_height", [0.1, 0.8, 1.2, 2.0])
def test_the_camera_is_within_the_grid_so_that_its_rays_are_traced(camera_height):
    voxel = (camera_height - LAYER["origin_z"]) / LAYER["z_resolution"]
    assert 0 <= voxel < LAYER["z_voxels"] <= 16
