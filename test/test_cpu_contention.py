"""A node says when other programs starve it, and only then."""

import pytest

from cortex_vision_ros.nodes.cpu_contention import CpuContention


def warnings_of(seconds, niceness=0):
    """Each second is the shares of it for which the thread ran and waited."""
    contention = CpuContention()
    running = waiting = 0.0
    said = []
    for now, (ran, waited) in enumerate(seconds):
        running += ran
        waiting += waited
        said.append(contention.note(now, running, waiting, niceness))
    return said


def test_a_lasting_load_is_reported_until_it_ends():
    said = warnings_of([(0.25, 0.7)] * 15 + [(0.6, 0.05)] * 10)
    assert not any(said[:10])
    assert all("starved of CPU" in text and "70%" in text for text in said[10:15])
    assert not said[-1]


@pytest.mark.parametrize(
    ("seconds", "niceness"),
    [
        ([(0.5, 0.45)] * 20, 0),  # it shares a core with one other
        ([(0.15, 0.8)] * 20, 8),  # and yields to it, as it is meant to
        ([(0.01, 0.1)] * 20, 0),  # it has little to do
        ([(0.1, 0.9)] * 3 + [(0.5, 0.1)] * 17, 0),
    ],
)
def test_the_graphs_own_load_and_a_passing_one_are_not(seconds, niceness):
    assert not any(warnings_of(seconds, niceness))
