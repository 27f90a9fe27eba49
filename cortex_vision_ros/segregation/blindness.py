"""When finding no objects would not mean that there are none. Each function gives the cause, or ""."""

import math
from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array, check_same_size, grey, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.stereo.depth import TOO_NEAR_SAMPLES, Depth

CELLS = 80  # along the longer side of the grid on which the view is judged
SPECK = np.ones((2, 2), np.uint8)  # cells; what cannot hold this is a sensor's speckle
GAP = np.ones((7, 7), np.uint8)  # cells; a smaller hole in depth is an ordinary one, and counts as seen
ROBOT_RIM = np.ones((5, 5), np.uint8)  # cells, by which coarse depth spreads beyond the robot
TOUCHING = 0.03  # metres in depth between the robot's fingers and what they hold

# Shares of the view.
ROBOT_HIDES = 0.8  # over which the robot blinds the camera
SCARCE = 0.18  # with depth, under which only a lone object can be reported
NEXT_TO_NOTHING = 0.02  # with depth, under which not even that
ENOUGH_TO_CALL_EMPTY = 0.3  # with depth, from which no objects means an empty table
SIZEABLE = 0.01  # of one region that is too near, from which it blinds

ON_LONE_THING = 0.8  # the share of scarce depth that must lie on one object
OPEN_LENS_DETAIL = 12  # grey levels of the cells' Laplacian: more than noise, or a blurred finger

# A surface runs on through the workspace if, so many metres past the near limit, it fills such a share of the view.
RUNS_ON = ((0.15, 0.02), (0.05, 0.15))
SURFACE_DEPTH = 0.45  # metres past the near limit, within which it is looked for
ON_SURFACE = 0.012  # metres
SURFACE_TRIALS = 40  # RANSAC's draws


def why_blind(image: Array, depth: Array, rig: StereoRig, nearest: float, excluded: Array | None) -> Fault:
    """Whether the workspace can be seen at all.

    `image` is rectified, `depth` is HxW float32 metres with NaN, `nearest` is the workspace's near limit in metres,
    and `excluded` is HxW, non-zero on the robot.
    """
    cells = sampled_cells(depth)
    robot = _robot_cells(excluded, cells)
    if robot.mean() > ROBOT_HIDES:
        return _hidden_by(robot)
    if cause := _intruder(cells, robot, rig, nearest):
        return cause
    seen = _seen(cells, robot)
    if seen.mean() < SCARCE and not _may_be_a_lone_thing(image, seen):
        return _too_little(cells, robot)
    return NO_FAULT


def why_unconvincing(depth: Array, excluded: Array | None, labels: Array) -> Fault:
    """Whether enough was seen to say that the objects in the HxW `labels` are all that there are."""
    cells = sampled_cells(depth)
    robot = _robot_cells(excluded, cells)
    seen = _seen(cells, robot)
    if seen.mean() >= ENOUGH_TO_CALL_EMPTY:
        return NO_FAULT
    if not labels.any():
        return _too_little(cells, robot)
    if seen.mean() >= SCARCE:
        return NO_FAULT
    cells_by_object = np.bincount(sampled_cells(labels)[seen], minlength=2)[1:]
    if cells_by_object.max() < ON_LONE_THING * seen.sum():
        return _too_little(cells, robot)
    return NO_FAULT


def why_too_near(depth_map: Depth, rig: StereoRig, body: Body, nearest: float) -> Fault:
    """Whether something other than the robot is nearer than `nearest` metres, or than depth can measure."""
    limit = max(nearest, depth_map.nearest)
    cells = _with_unmeasured(sampled_cells(depth_map.metres), depth_map)
    if np.mean(cells < limit) < SIZEABLE:
        return NO_FAULT
    robot = _body_cells(body, cells, depth_map, rig)
    return _intruder(cells, robot | _held_cells(body, cells, depth_map, rig, limit), rig, limit)


def robot_and_load(depth_map: Depth, rig: StereoRig, body: Body, nearest: float) -> Array | None:
    """HxW bool: the robot's own body, and what it holds nearer than `nearest` metres. None if it has no parts."""
    excluded = body.excluded(depth_map.metres, rig)
    if excluded is None:
        return None
    limit = max(nearest, depth_map.nearest)
    cells = _with_unmeasured(sampled_cells(depth_map.metres), depth_map)
    if not (cells < limit).any():
        return excluded
    held = _held_cells(body, cells, depth_map, rig, limit)
    around = cv2.dilate(held.view(np.uint8), None)
    around = cv2.resize(around, size_of(excluded), interpolation=cv2.INTER_NEAREST).view(bool)
    return excluded | (around & ~(depth_map.metres > limit + TOUCHING))


def _body_cells(body: Body, cells: Array, depth_map: Depth, rig: StereoRig) -> Array:
    if body.mask is not None:
        check_same_size(depth_map.metres, body.mask, "the robot's mask")
        body = replace(body, mask=sampled_cells(body.mask))
    robot = body.excluded(cells, rig.at_size(size_of(cells), "scaled"))
    return np.zeros(cells.shape, bool) if robot is None else robot


def _held_cells(body: Body, cells: Array, depth_map: Depth, rig: StereoRig, limit: float) -> Array:
    """The regions nearer than `limit` metres that touch the robot: a capsule, or its mask at about the same depth."""
    grown = Body(capsules=tuple((start, end, radius + TOUCHING) for start, end, radius in body.capsules))
    touches = _body_cells(grown, cells, depth_map, rig)
    masked = _body_cells(Body(mask=body.mask), cells, depth_map, rig)
    has_depth = masked & np.isfinite(cells)
    least = cv2.erode(np.where(has_depth, cells, np.float32(np.inf)), ROBOT_RIM)
    most = cv2.dilate(np.where(has_depth, cells, np.float32(0)), ROBOT_RIM)
    is_level_with_it = (most == 0) | ((cells > least - TOUCHING) & (cells < most + TOUCHING))
    touches |= (cv2.dilate(masked.view(np.uint8), ROBOT_RIM) > 0) & is_level_with_it
    is_near = cells < limit
    _, regions = cv2.connectedComponents(is_near.view(np.uint8))
    return np.isin(regions, regions[touches & is_near])


def sampled_cells(plane: Array) -> Array:
    """A sample from the middle of each cell, as a new array."""
    step = math.ceil(max(plane.shape[:2]) / CELLS)
    first_y, first_x = (min(step // 2, side - 1) for side in plane.shape[:2])
    return plane[first_y::step, first_x::step].copy()


def _robot_cells(excluded: Array | None, cells: Array) -> Array:
    return np.zeros(cells.shape, bool) if excluded is None else sampled_cells(excluded) > 0


def _without_specks(mask: Array) -> Array:
    eroded = cv2.erode(mask.astype(np.uint8), SPECK, anchor=(0, 0))
    return cv2.dilate(eroded, SPECK, anchor=(1, 1))


def _seen(cells: Array, robot: Array) -> Array:
    """Depth that is sparse but spread out sees more than as much of it in one corner."""
    known = _without_specks(np.isfinite(cells) & ~robot)
    rim = len(GAP)  # of unseen cells, or closing would also fill the gaps up to the image's edge
    closed = cv2.morphologyEx(cv2.copyMakeBorder(known, rim, rim, rim, rim, cv2.BORDER_CONSTANT), cv2.MORPH_CLOSE, GAP)
    return (closed[rim:-rim, rim:-rim] > 0) & ~robot


def _may_be_a_lone_thing(image: Array, seen: Array) -> bool:
    """A thing held up before a background that is out of range is an island of depth, and the lens is plainly open."""
    touches_the_edge = seen.sum() > seen[1:-1, 1:-1].sum()
    if seen.mean() < NEXT_TO_NOTHING or touches_the_edge:
        return False
    light = grey(sampled_cells(image))
    is_void = np.median(light[~seen]) == 0  # a simulator's empty sky: a real cover is never quite black
    detail = np.abs(cv2.Laplacian(light, cv2.CV_32F))
    return bool(is_void or np.median(detail[~seen]) > OPEN_LENS_DETAIL)


def _hidden_by(robot: Array) -> Fault:
    return Fault(
        FaultCode.HIDDEN_BY_ROBOT,
        f"the robot's own body hides {robot.mean():.0%} of the view: move it, or check `exclude` and the mask",
    )


def _too_little(cells: Array, robot: Array) -> Fault:
    if robot.mean() > 0.5:
        return _hidden_by(robot)
    share = np.mean(np.isfinite(cells) & ~robot)
    return Fault(
        FaultCode.LITTLE_DEPTH,
        f"only {share:.0%} of the image has depth: "
        "the lens may be covered, or the view blank, dark, too near or a repeated pattern",
    )


def _with_unmeasured(cells: Array, depth_map: Depth) -> Array:
    """The cells, with the coarse depth of what was too near to measure painted in."""
    samples = np.reshape(depth_map.too_near, (-1, 3))
    if not len(samples):
        return cells
    x, y, metres = samples.T
    height, width = depth_map.metres.shape
    rows = (y * cells.shape[0] / height).astype(int)
    columns = (x * cells.shape[1] / width).astype(int)
    for down, across in np.ndindex(CELLS // TOO_NEAR_SAMPLES, CELLS // TOO_NEAR_SAMPLES):
        cells[np.minimum(rows + down, cells.shape[0] - 1), np.minimum(columns + across, cells.shape[1] - 1)] = metres
    return cells


def _intruder(cells: Array, robot: Array, rig: StereoRig, limit: float) -> Fault:
    near = cells < limit
    if near.mean() < SIZEABLE:
        return NO_FAULT
    near &= cv2.dilate(robot.astype(np.uint8), ROBOT_RIM) == 0
    if _sizeable_region(near) is None:
        return NO_FAULT
    points = rig.at_size(size_of(cells), "scaled").rays * cells[..., None]
    beyond = np.where(robot, np.nan, cells - limit)
    region = _sizeable_region(near & ~_on_a_long_surface(points, near, beyond))
    if region is None:
        return NO_FAULT
    return Fault(
        FaultCode.TOO_NEAR,
        f"something is too near, at about {np.median(cells[region]):.2f} m: nothing is seen nearer than {limit:.2f} m",
    )


def _sizeable_region(mask: Array) -> Array | None:
    count, regions = cv2.connectedComponents(_without_specks(mask), connectivity=4)
    if count == 1:
        return None
    largest = regions == 1 + np.argmax(np.bincount(regions.ravel())[1:])
    return largest if largest.mean() >= SIZEABLE else None


def _on_a_long_surface(points: Array, near: Array, beyond: Array) -> Array:
    """The cells of a plane that runs from among the near ones on through the workspace, as a table under a low camera.

    `points` is HxWx3 metres. `beyond` is HxW metres past the near limit, NaN on the robot and where unknown.
    """
    in_workspace = (beyond > 0) & (beyond < SURFACE_DEPTH)
    if not in_workspace.any():
        return np.zeros_like(near)
    candidates = points[in_workspace]
    first, second, third = np.random.default_rng(0).choice(candidates, (3, SURFACE_TRIALS))
    normals = np.cross(second - first, third - first)
    with np.errstate(invalid="ignore"):  # a point drawn twice gives a plane of NaN, on which nothing lies
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    offsets = (normals * first).sum(axis=1)
    on_plane = np.abs(points @ normals.T - offsets) < ON_SURFACE  # H x W x trials

    def share(cells: Array) -> Array:
        return np.asarray(on_plane[cells].sum(axis=0) / cells.size)

    runs_on = np.logical_or.reduce([share(in_workspace & (beyond > metres)) >= least for metres, least in RUNS_ON])
    # A plane through the camera is a line in the image, which cuts through everything.
    is_surface = runs_on & (np.abs(offsets) > 2 * ON_SURFACE) & (share(in_workspace) >= share(near) / 2)
    if not is_surface.any():
        return np.zeros_like(near)
    return on_plane[..., np.argmax(np.where(is_surface, share(in_workspace | near), 0))]
