"""The stages, what each reads and writes, and how fresh each input must be.

`Pipeline` and the nodes both walk this one description. They only carry data, so they cannot disagree.
A product's name is that of a field of `Percept`, and of the stage's inputs.
`raw`, `body` and `hand_pose` come from outside.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from cortex_vision_ros.attention.saliency_stage import SaliencyInputs, SaliencyStage
from cortex_vision_ros.attention.stage import AttentionInputs, AttentionStage
from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.stage import RetinaInputs, RetinaStage
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.gist.stage import GistInputs, GistStage
from cortex_vision_ros.grasping.stage import GraspInputs, GraspStage
from cortex_vision_ros.motion.stage import MotionInputs, MotionStage
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.finding import WorldSearcher
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.recognition.stage import CategorisationInputs, CategorisationStage, category_names
from cortex_vision_ros.segregation.stage import SegregationInputs, SegregationStage
from cortex_vision_ros.stereo.stage import DisparityInputs, DisparityStage
from cortex_vision_ros.teaching.gallery import Catalogue, Gallery
from cortex_vision_ros.viewer.stage import ViewerInputs, ViewerStage
from cortex_vision_ros.world.cloud_stage import MapCloudInputs, MapCloudStage
from cortex_vision_ros.world.free_space import FreeSpaceInputs, FreeSpaceStage
from cortex_vision_ros.world.held_stage import HeldBoxInputs, HeldBoxStage
from cortex_vision_ros.world.stage import WorldInputs, WorldStage

StageT = TypeVar("StageT", bound=Stage[Any, Any])


@dataclass(frozen=True)
class Services:
    """What a stage is made with. The defaults are those offline, where every run gives the same."""

    track_ids: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    face_ids: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    background: Executor | None = None  # for slow jobs; with none, they are done at once


@dataclass(frozen=True)
class Setup:
    """What a stage is configured with."""

    parameters: Parameters
    gallery: Gallery | None = None
    catalogue: Catalogue = field(default_factory=Catalogue)
    recogniser: Recogniser | None = None  # the caller's own, in place of the gallery's objects

    @property
    def categories(self) -> list[str]:
        return category_names(self.parameters.categorisation, self.catalogue, self.recogniser)

    @property
    def is_searching(self) -> bool:
        return bool(self.parameters.attention.look_for.strip())

    @property
    def scene_contexts(self) -> dict[str, Context]:
        """Of the taught scenes that tell the later stages anything."""
        return {name: thing.context for name, thing in self.catalogue.entries.items() if thing.context != Context()}


class Freshness(Enum):
    THIS_FRAME = auto()
    LATEST = auto()  # of this frame, or if its writer skipped that, of the last one before
    EARLIER = auto()  # of the last frame before this one, so that nothing waits for it


@dataclass(frozen=True)
class Read:
    product: str
    freshness: Freshness = Freshness.THIS_FRAME
    optional: bool = False  # the stage goes on with None while the writer is dead or stalled
    max_age: float = 0.0  # seconds; an older one is None
    needed: Callable[[Setup], bool] = lambda _: True
    both_eyes: bool = False  # a frame with its right image or its own depth

    def accepts(self, stamp: int, frame_stamp: int) -> bool:
        """Whether a product of that stamp may serve this frame. Both are nanoseconds."""
        age = frame_stamp - stamp
        if age == 0:
            return self.freshness is not Freshness.EARLIER
        return 0 < age <= self.max_age * 1e9


@dataclass(frozen=True)
class Step(Generic[StageT]):
    node: str
    writes: str
    reads: tuple[Read, ...]
    inputs: type  # a dataclass with a field for each read
    make: Callable[[Services], StageT]
    configure: Callable[[StageT, Setup], None]
    reads_gallery: bool = False
    remembers: bool = False  # it resumes after a restart, and the service `reset` makes it anew
    on_request: bool = False  # `Pipeline.process` leaves it out
    always: Callable[[Setup], bool] = lambda _: False  # it remembers, so it works while nobody subscribes

    def inputs_from(self, percept: Percept) -> Any:
        return self.inputs(**{read.product: getattr(percept, read.product) for read in self.reads})


def _optional(product: str) -> Read:
    return Read(product, optional=True)


FRAME = Read("frame")
BOTH_EYES = Read("frame", both_eyes=True)
LATEST_GIST = Read("gist", Freshness.LATEST, optional=True, max_age=0.5)
SCENE = Read("gist", Freshness.EARLIER, max_age=5.0, needed=lambda setup: bool(setup.scene_contexts))
SCENE_AND_OVALS = replace(
    SCENE, needed=lambda setup: bool(setup.scene_contexts) or setup.parameters.categorisation.recogniser == "thesis"
)
SCAN_PATH = Read("attention", Freshness.EARLIER, max_age=2.0)
LAST_WORLD = Read("world_model", Freshness.EARLIER, max_age=2.0, needed=lambda setup: setup.parameters.world.remember)
HELD_BOX = replace(LAST_WORLD, product="held_box")
# The best grasp is shown only on a target, since grasps cost nothing until they are asked for.
FOR_A_TARGET = [
    Read(product, optional=True, needed=lambda setup: setup.is_searching) for product in ("world_model", "grasp_plan")
]
NAMED = Read("detections", Freshness.EARLIER, max_age=2.0, needed=lambda setup: setup.parameters.gist.local_evidence)

# Each comes after those whose products of this frame it reads.
STEPS: tuple[Step[Any], ...] = (
    Step(
        node="retina",
        writes="frame",
        reads=(Read("raw"),),
        inputs=RetinaInputs,
        make=lambda _: RetinaStage(),
        configure=lambda stage, setup: stage.configure(setup.parameters.retina),
    ),
    Step(
        node="disparity",
        writes="depth_map",
        reads=(BOTH_EYES,),
        inputs=DisparityInputs,
        make=lambda _: DisparityStage(),
        configure=lambda stage, setup: stage.configure(
            setup.parameters.disparity, setup.parameters.segregation.nearest
        ),
    ),
    Step(
        node="segregation",
        writes="motion",
        reads=(FRAME, Read("depth_map"), Read("body")),
        inputs=MotionInputs,
        make=lambda _: MotionStage(),
        configure=lambda _stage, _setup: None,
    ),
    Step(
        node="gist",
        writes="gist",
        reads=(FRAME, NAMED),
        inputs=GistInputs,
        reads_gallery=True,
        make=lambda _: GistStage(),
        configure=lambda stage, setup: stage.configure(
            setup.parameters.gist, setup.gallery.scenes() if setup.gallery else {}, setup.scene_contexts
        ),
    ),
    Step(
        node="segregation",
        writes="segmentation",
        reads=(FRAME, Read("depth_map"), Read("body"), Read("motion"), SCENE, HELD_BOX),
        inputs=SegregationInputs,
        reads_gallery=True,
        make=lambda services: SegregationStage(services.track_ids),
        configure=lambda stage, setup: stage.configure(setup.parameters.segregation),
    ),
    Step(
        node="attention",
        writes="saliency_maps",
        reads=(FRAME, _optional("depth_map"), _optional("motion"), LATEST_GIST),
        inputs=SaliencyInputs,
        make=lambda _: SaliencyStage(),
        configure=lambda stage, setup: stage.configure(
            setup.parameters.attention.max_rate, setup.parameters.attention.saliency_model
        ),
    ),
    Step(
        node="categorisation",
        writes="detections",
        reads=(FRAME, Read("depth_map"), Read("segmentation"), SCAN_PATH, SCENE_AND_OVALS),
        inputs=CategorisationInputs,
        reads_gallery=True,
        make=lambda services: CategorisationStage(services.face_ids, services.background),
        configure=lambda stage, setup: stage.configure(
            setup.parameters.categorisation,
            setup.gallery,
            setup.catalogue,
            setup.recogniser,
            setup.parameters.attention.look_for,
        ),
    ),
    Step(
        node="attention",
        writes="attention",
        reads=(
            FRAME,
            Read("saliency_maps"),
            *map(_optional, ("depth_map", "motion", "segmentation", "detections")),
            LATEST_GIST,
            LAST_WORLD,
        ),
        inputs=AttentionInputs,
        reads_gallery=True,
        make=lambda services: AttentionStage(WorldSearcher(services.background)),
        configure=lambda stage, setup: stage.configure(
            setup.parameters.attention, setup.categories, setup.parameters.categorisation.threshold
        ),
    ),
    Step(
        node="world",
        writes="world_model",
        reads=(
            BOTH_EYES,
            Read("depth_map"),
            Read("motion"),
            Read("segmentation"),
            Read("detections"),
            Read("hand_pose"),
        ),
        inputs=WorldInputs,
        make=lambda services: WorldStage(services.background),
        configure=lambda stage, setup: stage.configure(
            setup.parameters.world, setup.parameters.segregation.farthest, setup.parameters.segregation.fixed_frame
        ),
        remembers=True,
        always=lambda setup: setup.parameters.world.remember,
    ),
    Step(
        node="world",
        writes="held_box",
        reads=(Read("world_model"),),
        inputs=HeldBoxInputs,
        make=lambda _: HeldBoxStage(),
        configure=lambda _stage, _setup: None,
    ),
    Step(
        node="world",
        writes="free_space",
        reads=(Read("segmentation"), Read("world_model")),
        inputs=FreeSpaceInputs,
        make=lambda _: FreeSpaceStage(),
        configure=lambda stage, setup: stage.configure(setup.parameters.world, setup.parameters.segregation.farthest),
        on_request=True,
    ),
    Step(
        node="world",
        writes="grasp_plan",
        reads=(Read("world_model"), Read("attention", optional=True, needed=lambda setup: setup.is_searching)),
        inputs=GraspInputs,
        make=lambda _: GraspStage(),
        configure=lambda stage, setup: stage.configure(setup.parameters.world, setup.is_searching),
        on_request=True,
    ),
    Step(
        node="world",
        writes="map_cloud",
        reads=(Read("world_model"),),
        inputs=MapCloudInputs,
        make=lambda _: MapCloudStage(),
        configure=lambda stage, setup: stage.configure(setup.parameters.world),
        on_request=True,
    ),
    Step(
        node="viewer",
        writes="picture",
        reads=(
            FRAME,
            *map(_optional, ("motion", "segmentation", "detections", "attention")),
            LATEST_GIST,
            *FOR_A_TARGET,
        ),
        inputs=ViewerInputs,
        make=lambda _: ViewerStage(),
        configure=lambda stage, setup: stage.configure(setup.parameters.viewer),
        on_request=True,
    ),
)
WRITERS = {step.writes: step for step in STEPS}


class Stages:
    """A running stage for each of some steps. When time jumps back, as a bag loops, they all start afresh."""

    def __init__(self, steps: Collection[Step[Any]], services: Services) -> None:
        self._steps = steps
        self._services = services
        self._stages: dict[str, Any] = {step.writes: step.make(services) for step in steps}
        self._setup: Setup | None = None
        self._last_stamp: int | None = None

    def __getitem__(self, product: str) -> Any:
        """The stage that writes it."""
        return self._stages[product]

    def configure(self, setup: Setup) -> None:
        for step in self._steps:
            step.configure(self._stages[step.writes], setup)
        self._setup = setup

    def begin_frame(self, stamp: int) -> None:
        """Call it before a frame's first step. The stamp is nanoseconds."""
        if self._last_stamp is not None and stamp < self._last_stamp:
            self.remake(self._steps)
        self._last_stamp = stamp

    def run(self, step: Step[Any], percept: Percept) -> Percept:
        """The percept with the step's product."""
        return replace(percept, **{step.writes: self._stages[step.writes].step(step.inputs_from(percept))})

    def resume(self, product: str, last: object, stamp: int) -> None:
        """From a stage's last output before a restart, and its frame's stamp."""
        self._stages[product].resume(last)
        self._last_stamp = stamp

    def reset(self) -> None:
        """Those that remember start with nothing, in memory and on disk."""
        steps = [step for step in self._steps if step.remembers]
        for step in steps:
            self._stages[step.writes].erase()
        self.remake(steps)

    def remake(self, steps: Collection[Step[Any]]) -> None:
        for step in steps:
            self._stages[step.writes] = self._stages[step.writes].replaced_by(step.make(self._services))
            if self._setup:
                step.configure(self._stages[step.writes], self._setup)

    def statuses(self) -> list[Status]:
        return [stage.status() for stage in self._stages.values()]


def steps_of(node: str) -> list[Step[Any]]:
    return [step for step in STEPS if step.node == node]


def sources_of(products: Collection[str], setup: Setup) -> set[str]:
    """The stages' products that go into these, however indirectly, and of whichever frame."""
    sources: set[str] = set()
    unread = list(products)
    while unread:
        for read in WRITERS[unread.pop()].reads:
            if read.product in WRITERS and read.product not in sources and read.needed(setup):
                sources.add(read.product)
                unread.append(read.product)
    return sources


def reads_of(steps: Collection[Step[Any]], setup: Setup) -> list[Read]:
    """What these stages read, but for what they write themselves."""
    own = {step.writes for step in steps}
    reads = [read for step in steps for read in step.reads if read.product not in own and read.needed(setup)]
    return list(dict.fromkeys(reads))
