"""Service calls that wait for a frame no older than themselves, and are answered by their deadline."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from rclpy.node import Node

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.graph import Setup
from cortex_vision_ros.messages.questions import Question
from cortex_vision_ros.messages.replies import Outcome, Reply
from cortex_vision_ros.world.stage import World

DEFAULT_TIMEOUT_S = 5.0
MAX_TIMEOUT_S = 60.0
WAITING_SHARE = 0.2  # of a call's timeout, for which frames that are too early for it are passed over
MAX_CALLS = 32  # that wait at one time
OTHER_CLOCK_S = 3600  # a stamp this far from the node's clock is a recording's, and says nothing of the frame's age
STILL_WORKING = Reply(Outcome.UNDECIDED, "too_slow", "the answer was not ready in time: give a longer `timeout`")


@dataclass(eq=False)
class _Call:
    question: Question
    send: Callable[[Reply], None]
    asked_at: int  # nanoseconds, by the node's clock
    deadline: float  # by the steady clock, since a simulator may be paused
    waits_until: float  # likewise: for a frame that is not too early
    work: Future[Reply] | None = None
    interim: Reply | None = None  # what is sent if the time runs out
    passed_over: tuple[World, Setup] | None = None  # the last such frame, which serves if no other comes
    too_old_s: float = 0.0  # by which the last frame that could not serve came before the call


class Calls:
    """All its methods are for the node's own thread. `on_bug` is given any exception but an InputError."""

    def __init__(self, node: Node, on_bug: Callable[[Exception], None]) -> None:
        self._clock = node.get_clock()
        self._on_bug = on_bug
        self._worker = ThreadPoolExecutor(1)
        self._wake = node.create_guard_condition(lambda: None)
        self._calls: list[_Call] = []

    @property
    def any_changes_stage(self) -> bool:
        return any(call.question.changes_stage for call in self._calls)

    @property
    def seconds_left(self) -> float:
        """Until the first deadline, or infinite."""
        return min((max(call.deadline - time.monotonic(), 0) for call in self._calls), default=float("inf"))

    def add(self, question: Question, send: Callable[[Reply], None], timeout_s: float) -> None:
        if not 0 <= timeout_s <= MAX_TIMEOUT_S:
            raise InputError(f"timeout is {timeout_s}: give up to {MAX_TIMEOUT_S:g} seconds, or 0 for the default")
        if len(self._calls) >= MAX_CALLS:
            send(Reply(Outcome.UNDECIDED, "busy", f"{MAX_CALLS} calls are waiting already: wait for their replies"))
            return
        timeout_s = timeout_s or DEFAULT_TIMEOUT_S
        now = time.monotonic()
        asked_at = self._clock.now().nanoseconds
        self._calls.append(_Call(question, send, asked_at, now + timeout_s, now + WAITING_SHARE * timeout_s))

    def offer(self, world: World, setup: Setup) -> None:
        """A frame's world, to each call that is not being worked on."""
        for call in self._calls:
            if call.work:
                continue
            too_old_s = (call.asked_at - world.stamp) / 1e9
            if 0 < too_old_s < OTHER_CLOCK_S:
                call.too_old_s = too_old_s
            elif time.monotonic() < call.waits_until and call.question.is_too_early(world, setup):
                call.passed_over = world, setup
            else:
                self._start(call, world, setup)

    def send_replies(self, why_no_frame: Callable[[], str]) -> None:
        """Those that are ready or due."""
        for call in list(self._calls):
            if reply := self._reply_to(call, why_no_frame):
                self._calls.remove(call)
                call.send(reply)

    def _start(self, call: _Call, world: World, setup: Setup) -> None:
        call.passed_over = None
        work = partial(call.question.answer, world, setup)
        if call.question.changes_stage:
            call.work = Future()
            call.work.set_result(self._answer(work))
        else:
            call.work = self._worker.submit(work)
            call.work.add_done_callback(lambda _: self._wake.trigger())

    def _reply_to(self, call: _Call, why_no_frame: Callable[[], str]) -> Reply | None:
        if call.passed_over and time.monotonic() >= call.waits_until:
            self._start(call, *call.passed_over)
        if call.work and call.work.done():
            call.interim = self._answer(call.work.result)
            call.work = None
            if call.interim.is_final:
                return call.interim
        if time.monotonic() < call.deadline:
            return None
        if call.work:
            call.work.cancel()
        if call.interim:
            return call.interim
        if call.work:
            return STILL_WORKING
        if call.too_old_s:
            sentence = (
                f"the newest frame is stamped {call.too_old_s:.2f} s before the request: "
                "give a longer `timeout`, or check the camera's clock and `use_sim_time`"
            )
            return Reply(Outcome.CANNOT_SEE, "old_frame", sentence)
        return Reply(Outcome.CANNOT_SEE, "no_frame", f"no frame has come since the request: {why_no_frame()}")

    def _answer(self, work: Callable[[], Reply]) -> Reply:
        try:
            return work()
        except InputError as error:
            return refused(error)
        except Exception as error:  # the caller must have a reply even so
            self._on_bug(error)
            return Reply(Outcome.FAILED, "bug", f"a bug in cortex_vision_ros: {type(error).__name__}: {error}")


def refused(error: InputError) -> Reply:
    return Reply(Outcome.BAD_REQUEST, "bad_request", str(error))
