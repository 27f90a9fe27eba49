"""The one kind of node. It runs the stages that the graph gives its role, and only carries their data."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.graph import Services, Setup, Stages, steps_of
from cortex_vision_ros.nodes.arguments import Arguments
from cortex_vision_ros.nodes.clock import sample_clock_sparingly
from cortex_vision_ros.nodes.demand import Demand
from cortex_vision_ros.nodes.exchange import Exchange
from cortex_vision_ros.nodes.gallery_watcher import GalleryWatcher
from cortex_vision_ros.nodes.hand_source import HandSource
from cortex_vision_ros.nodes.health import ERROR, WARNING, Health
from cortex_vision_ros.nodes.idling import IdlePace
from cortex_vision_ros.nodes.ids import fresh_ids
from cortex_vision_ros.nodes.inbox import MessageCounter
from cortex_vision_ros.nodes.memory import Memory
from cortex_vision_ros.nodes.node_parameters import NodeParameters
from cortex_vision_ros.nodes.outbox import Outbox
from cortex_vision_ros.nodes.resources import lower_priority, release_freed_memory
from cortex_vision_ros.nodes.run_folder import is_supervised
from cortex_vision_ros.nodes.sources import source_for
from cortex_vision_ros.nodes.turns import Turns
from cortex_vision_ros.nodes.world_services import PRODUCT, WorldServices
from cortex_vision_ros.parameters.schema import Parameters

TICK = 0.25  # seconds between looks at who subscribes
WARM_FRAMES = 3  # at full priority, or a restarted node would load its code in what a busy graph leaves over


class StageNode(Node):
    """With an exchange, it shares its process with the other nodes."""

    def __init__(self, role: str, arguments: Arguments, exchange: Exchange | None = None) -> None:
        # Undeclared names reach our own check, which can say what was meant; rclpy's refusal names nothing.
        super().__init__(role, allow_undeclared_parameters=True)
        self._role = role
        self._is_alone = exchange is None
        self._turns = exchange.turns if exchange else Turns(0.0)
        self._steps = steps_of(role)
        self._stages = Stages(self._steps, Services(fresh_ids(), fresh_ids(), ThreadPoolExecutor(1)))
        self._memories = {
            step.writes: Memory(step.writes) for step in self._steps if step.remembers and is_supervised()
        }
        for product, memory in self._memories.items():
            if last := memory.load():
                self._stages.resume(product, last, last.stamp)
        self._settings = NodeParameters(self, role, arguments)
        has_world = any(step.writes == PRODUCT for step in self._steps)
        reads_gallery = has_world or any(step.reads_gallery for step in self._steps)  # `find` knows taught names
        self._watcher = GalleryWatcher(self._settings.shared.gallery, reads_gallery)
        self._counter = MessageCounter()
        self._health = Health(self)
        self._outbox = Outbox(self, role, exchange)
        self._demand = Demand(self, role)
        self._idle_pace = IdlePace()
        hand = HandSource(self, self._counter, lambda: self._stages[PRODUCT].hand_frame) if has_world else None
        self._source = source_for(self, role, self._counter, exchange, hand)
        self._world_services = WorldServices(self, self._stages, hand, self._health.note_bug) if hand else None
        self._setup: Setup | None = None  # until its parameters are right
        self._fitted: Setup | None = None  # as the source has amended it
        self.refusal = ""
        self._is_healthy = False
        self._frames = 0
        self._watcher.refresh()
        self._configure_afresh()
        self._settings.serve(self._watcher.path, self._configure)
        if any(step.remembers for step in self._steps):
            self.create_service(Trigger, "reset", self._reset)

    def serve(self, stopping: Callable[[], bool]) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        next_tick = 0.0
        patience = 0.0
        while not stopping():
            try:
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK
                    self._on_tick()
                self._receive_and_reply(executor, min(patience, TICK))
                if self._idle_pace.is_resting(time.monotonic()):
                    patience = TICK
                elif self._source.has_frame() and self._work_in_turn():
                    patience = 0
                else:
                    pause = self._source.pause
                    patience = TICK if pause is None else pause
            except InputError as error:
                self._health.note_drop(str(error))
            except Exception as error:  # the next frame may well work, and a restart would only lose the tracks
                self._health.note_bug(error)

    def _receive_and_reply(self, executor: SingleThreadedExecutor, timeout_s: float) -> None:
        services = self._world_services
        if services:
            timeout_s = min(timeout_s, services.calls.seconds_left)
        self._counter.drain(executor, timeout_s, self._source.has_frame)
        if services:
            services.send_replies(self._why_no_frame)

    def _why_no_frame(self) -> str:
        if self._setup is None:
            return self.refusal
        if not self._setup.parameters.world.remember:
            return "set the world node's `remember` to true"
        status = self._source.status(starved=True)
        return status.warning or status.note

    def _configure(self, parameters: Parameters) -> None:
        """Raises an InputError, with nothing changed, if a stage or the source cannot take them."""
        setup = Setup(parameters, self._watcher.gallery, self._watcher.catalogue)
        try:
            self._source.configure(setup)
            self._configure_stages(setup)
        except InputError:
            if self._setup:
                self._source.configure(self._setup)
                self._configure_stages(self._setup)
            raise
        self.refusal = ""

    def _configure_stages(self, setup: Setup) -> None:
        self._fitted = self._source.fitted(setup)
        self._stages.configure(self._fitted)
        self._setup = setup
        self._outbox.publish_latched(setup)

    def _configure_afresh(self) -> None:
        try:
            self._configure(self._settings.checked())
        except InputError as error:
            self.refusal = str(error)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._stages.reset()
        for memory in self._memories.values():
            memory.clear()
        response.success = True
        return response

    def _work_in_turn(self) -> bool:
        """An idle node takes no turns, or it would hold up those that are subscribed to."""
        return self._work() if self._idle_pace.rate_hz else self._turns.take(self._role, self._work)

    def _work(self) -> bool:
        """Whether there was a frame to work on."""
        began = time.monotonic()
        percept = self._source.take() if self._setup else None
        if percept is None:
            return False
        if not self._idle_pace.accepts(percept.frame.seconds):
            self._health.note_rest()
            return True
        self._stages.begin_frame(percept.frame.stamp)
        self._outbox.next_frame()
        needed = self._demand.to_run | {"frame"}  # the frame is always checked
        for step in self._steps:
            if step.writes in needed:
                percept = self._stages.run(step, percept)
            self._outbox.publish(step.writes, percept, step.writes in needed)
        self._source.finished()
        if self._world_services and self._setup and percept.world_model:
            self._world_services.calls.offer(percept.world_model, self._setup)
        for product in self._memories.keys() & needed:
            self._memories[product].save_if_due(getattr(percept, product))
        statuses = self._stages.statuses()
        self._is_healthy = not any(status.fault for status in statuses)
        self._health.note_frame(percept.frame.stamp)
        self._health.note_statuses(statuses)
        self._idle_pace.note_work(began, time.monotonic())
        self._frames += 1
        if self._frames == WARM_FRAMES and self._is_alone:
            lower_priority(self._role)
        return True

    def _on_tick(self) -> None:
        if self._setup:
            is_in_use = bool(self._world_services and self._world_services.is_in_use)
            self._demand.update(self._outbox.subscribed_topics(), self._setup, is_in_use)
            self._idle_pace.rate_hz = 0 if self._demand.is_watched else self._setup.parameters.world.idle_rate
        if self._health.is_due:
            self._report(bool(self._demand.to_feed))
            release_freed_memory()
        if self._watcher.refresh() or self._settings.others_changed:
            self._settings.others_changed = False
            self._configure_afresh()
        sample_clock_sparingly(self)
        if self._health.is_starved:
            self._is_healthy = False
        if self._setup is None or not self._source.listen(self._demand.to_feed, self._is_healthy):
            self._health.note_rest()
        if self._setup and self._source.fitted(self._setup) != self._fitted:
            self._configure_stages(self._setup)

    def _report(self, active: bool) -> None:
        health = self._health
        health.note(ERROR, self.refusal)
        health.note_statuses([self._source.status(health.is_starved)])
        statuses = self._stages.statuses()
        health.note_statuses(status for status in statuses if status.stands or (active and not health.is_starved))
        health.note(WARNING, self._settings.warning)
        health.note(WARNING, self._watcher.fault)
        facts = {name: value for status in statuses for name, value in status.facts.items()}
        health.report(not active, self._source.dropped, facts)
