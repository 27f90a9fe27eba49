"""Nodes that share a process take turns."""

import threading
import time

import pytest

from cortex_vision_ros.nodes.turns import Turns


def start(turns, role, work):
    thread = threading.Thread(target=turns.take, args=(role, work), daemon=True)
    thread.start()
    return thread


def hold(turns, role):
    """Gives the event that ends the turn."""
    has_begun, may_end = threading.Event(), threading.Event()
    start(turns, role, lambda: has_begun.set() or may_end.wait())
    has_begun.wait()
    return may_end


def test_a_frame_is_finished_before_depth_begins_the_next():
    turns, order = Turns(60), []
    may_end = hold(turns, "gist")
    roles = ("disparity", "segregation", "categorisation")
    threads = [start(turns, role, lambda role=role: order.append(role)) for role in roles]
    while len(turns._waiting) < len(roles):
        time.sleep(0.001)
    assert turns.take("retina", lambda: True) and order == []
    may_end.set()
    for thread in threads:
        thread.join()
    assert order == ["categorisation", "segregation", "disparity"]


def test_a_node_that_is_stuck_or_fails_does_not_stop_the_others():
    turns = Turns(0.01)
    may_end = hold(turns, "segregation")
    assert turns.take("disparity", lambda: True)
    may_end.set()

    turns = Turns(3600)
    with pytest.raises(ZeroDivisionError):
        turns.take("segregation", lambda: 1 / 0)
    waiting = start(turns, "disparity", lambda: True)
    waiting.join(30)
    assert not waiting.is_alive()
