"""The depth search follows the workspace, and what is nearer gives no depth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RIG, table, texture, wall
from skimage.data import stereo_motorcycle

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.model import Camera
from cortex_vision_ros.camera.retina import Frame, Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.stereo.depth import DepthSettings, depth_of, search_counts

VGA = StereoRig.pinhole(640, 480, 520, 0.06)
FOCAL_BASELINE = 520 * 0.06
ZED = StereoRig.pinhole(1280, 720, 700, 0.12)


def card_before_wall(shift, side=120, x=400, wall_pair=None):
    """A square card with one shift, from row 150 and column `x`, before a wall at 20 px."""
    left, right = wall_pair or wall(20, 640, 480)
    card = texture(side, side, seed=1, sigma=2)
    left[150 : 150 + side, x : x + side] = card
    hidden = max(shift - x, 0)
    right[150 : 150 + side, x - shift + hidden : x - shift + side] = card[:, hidden:]
    return left, right


def measured(pair, rig=VGA, workspace=0.15, **settings):
    return depth_of(Frame(0, *pair, rig=rig), DepthSettings(**settings), workspace)


@given(st.integers(90, 205), st.integers(40, 160))
def test_a_card_anywhere_in_the_workspace_has_its_depth(shift, side):
    depth = measured(card_before_wall(shift, side))
    on_card = depth.metres[156 : 144 + side, 406 : 394 + side]
    assert np.mean(np.abs(on_card * shift / FOCAL_BASELINE - 1) < 0.01) > 0.9
    assert len(depth.too_near) == 0


def test_an_ordinary_scene_is_searched_no_further_than_it_needs():
    depth = measured(wall(20, 640, 480))
    assert depth.search == (0, 95) and depth.nearest == pytest.approx(FOCAL_BASELINE / 223)
    assert measured(table()[:2], RIG).search == (0, 95)


@pytest.mark.parametrize(("shift", "x"), [(240, 400), (330, 400), (420, 430), (260, 160)])
def test_what_is_nearer_than_the_search_has_no_depth_and_is_noted(shift, x):
    depth = measured(card_before_wall(shift, 200, x))
    assert np.isnan(depth.metres[155:345, x : x + 195]).all()
    assert np.nanmedian(depth.metres[:100]) == pytest.approx(FOCAL_BASELINE / 20, rel=0.01)
    assert np.median(depth.too_near[:, 2]) == pytest.approx(FOCAL_BASELINE / shift, rel=0.02)
    assert np.median(depth.too_near[:, 1]) == pytest.approx(250, abs=16)


def test_a_near_thing_does_not_bring_a_repeated_wall_nearer():
    paper = np.tile(texture(480, 100), (1, 7))
    depth = measured(card_before_wall(180, wall_pair=(paper[:, :640].copy(), paper[:, 20:660].copy())))
    assert np.nanmedian(depth.disparity[160:260, 410:510]) == pytest.approx(180, abs=0.2)
    assert not (np.abs(depth.disparity - 120) < 5).any()


def test_a_nearest_that_is_set_is_searched_in_every_frame():
    assert measured(wall(20, 640, 480), nearest=0.2).search == (0, 159)
    short = measured(card_before_wall(100), nearest=1.0)
    assert short.search == (0, 63) and np.isnan(short.metres[155:265, 405:515]).all() and len(short.too_near) > 30


def test_the_workspace_is_followed_as_far_as_the_rig_allows():
    assert search_counts(ZED, DepthSettings(), 0.15) == (256, 512)
    assert search_counts(ZED, DepthSettings(), 0.0) == (256, 512)
    assert search_counts(ZED, DepthSettings(), 1.0) == (96, 96)
    assert search_counts(ZED, DepthSettings(model="l"), 0.15) == (128, 128)


def test_a_nearest_that_needs_too_many_disparities_is_refused():
    with pytest.raises(InputError, match=r"0.15 m, which needs 562 disparities.*at least 0.165"):
        measured(wall(20, 1280, 720), ZED, nearest=0.15)
    assert search_counts(ZED, DepthSettings(nearest=0.165), 0.15) == (512, 512)


@given(st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_tiny_and_thin_pairs_give_depth_of_their_size(width, height, long):
    width += 900 * long
    frame = Frame(0, *wall(1, width, height), rig=StereoRig.pinhole(width, height, 30, 0.1))
    depth = depth_of(Retina(RetinaSettings()).update(frame), DepthSettings(), 0.15)
    assert depth.metres.shape == (height, width)


def test_the_real_motorcycle_pair_against_its_truth():
    left, right, true_shift = stereo_motorcycle()
    focal, baseline, offset = 994.978, 0.193001, 31.086  # from the pair's documentation
    cameras = []
    for centre_x, tx in ((311.193, 0), (311.193 + offset, -focal * baseline)):
        k = np.array([[focal, 0, centre_x], [0, focal, 254.877], [0, 0, 1]])
        cameras.append(Camera.checked((741, 500), k, [], p=np.c_[k, [tx, 0, 0]]))
    rig = StereoRig.of(*cameras)
    left, right = left[..., ::-1].copy(), right[..., ::-1].copy()

    frame = Retina(RetinaSettings()).update(Frame(0, left, right, rig=rig))
    depth = depth_of(frame, DepthSettings(), 0.15)
    known = np.isfinite(true_shift)
    error = np.abs(depth.metres * (true_shift + offset) / (focal * baseline) - 1)[known]
    assert (frame.fault, frame.warning, len(depth.too_near)) == ("", "", 0)
    assert np.isfinite(error).mean() > 0.85
    assert np.nanmedian(error) < 0.005 and np.mean(error[np.isfinite(error)] < 0.03) > 0.94
    assert "swapped" in Retina(RetinaSettings()).update(Frame(0, right, left, rig=rig)).fault
