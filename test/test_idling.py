import pytest

from cortex_vision_ros.nodes.idling import IdlePace


@pytest.mark.parametrize(
    ("rate_hz", "cost_s", "expected_hz"), [(5, 0.01, 5), (5, 0.1, 2), (5, 0.45, 0.8), (0, 0.1, 10), (0, 0.01, 100)]
)
def test_an_idle_node_works_for_a_fifth_of_the_time_but_rests_under_a_second(rate_hz, cost_s, expected_hz):
    pace = IdlePace()
    pace.rate_hz = rate_hz
    now, frames = 0.0, 0
    while now < 100:
        if not pace.is_resting(now) and pace.accepts(now):
            pace.note_work(now, now + cost_s)
            now += cost_s
            frames += 1
        else:
            now += 0.002
    assert frames / 100 == pytest.approx(expected_hz, rel=0.02)
