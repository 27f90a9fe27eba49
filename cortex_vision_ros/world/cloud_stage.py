"""The map's occupied places as points, for planners and RViz."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Pace, Stage
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World

VOXEL = 0.01  # metres along the side of a cube, which has one point at most


@dataclass(frozen=True, eq=False)
class MapCloud:
    points: Array  # Nx3 float32 metres, in the world
    bgr: Array  # Nx3 uint8


@dataclass(frozen=True)
class MapCloudInputs:
    world_model: World


class MapCloudStage(Stage[MapCloudInputs, MapCloud | None]):
    def __init__(self) -> None:
        self._pace = Pace()

    def configure(self, settings: WorldSettings) -> None:
        self._rate = settings.map_rate

    def step(self, inputs: MapCloudInputs) -> MapCloud | None:
        """None between its turns, and until something has been seen."""
        now = inputs.world_model.stamp / 1e9
        if not inputs.world_model.map.frames or not self._pace.is_due(now, self._rate):
            return None
        self._pace.done(now)
        surface = inputs.world_model.map.surface()
        voxels = np.floor(surface.points / VOXEL).astype(np.int64) & (1 << 21) - 1
        _, first = np.unique(voxels @ (1, 1 << 21, 1 << 42), return_index=True)
        return MapCloud(surface.points[first].astype(np.float32), surface.bgr[first])
