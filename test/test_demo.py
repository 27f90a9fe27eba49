"""The first run shows what the README says that it does."""

import pytest

from cortex_vision_ros.cli import demo_pick

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("text", "held"),
    [(demo_pick.REQUEST, "red can"), ("the can to the right of the green ball", "blue can"), ("the banana", None)],
)
def test_the_hand_lifts_what_was_asked_for(text, held):
    picture, lifted = demo_pick.pick(text)
    before, after = picture[40:, :640], picture[40:, -640:]  # under the captions
    assert (lifted, (before != after).any()) == (held, held is not None)
