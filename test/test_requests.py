"""The grammar of requests, and which boxes answer them. No model runs here."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortex_vision_ros.attention.search import parse_query
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import Box, inverse, turn_about_z
from cortex_vision_ros.language import english
from cortex_vision_ros.language.answering import answers
from cortex_vision_ros.language.geometry import MEASURES, RELATIONS, Layout
from cortex_vision_ros.language.grammar import parse
from cortex_vision_ros.language.request import reading_of
from cortex_vision_ros.recognition import uses
from cortex_vision_ros.recognition.colours import COLOURS, PASSING
from cortex_vision_ros.recognition.everyday import OTHER_NOUNS, WORDS
from cortex_vision_ros.simulation import head_pose

# Each reading, and wordings that must give it, with semicolons between them.
WORDINGS = {
    '"mug"': "Where did you last see my mug?; have you seen my mug anywhere; I can't find my mug; where's the mug gone;"
    " Hey robot, would you mind passing me that mug?; go and fetch the mug for me, thanks;"
    " when did you last see the mug; pick the mug up;"
    " I'd like you to grab a mug, please; take the mug off the table and bring it here;"
    " do you remember where I left my mug; put the mug next to the plate; I am looking for a mug; MUG",
    '"red mug"': "the mug that's red; a mug in red; the red-coloured mug; mug, red; the mug whose colour is red;"
    " which mug is red?; can I get the red mug",
    '"can", and of those the leftmost': "the left-most can; the can at the far left; the can that is farthest left;"
    " whichever can is most to the left; the can on your left; the first can from the left; the left can;"
    " the can over on the left-hand side; the can all the way to the left; the can at the left end of the row;"
    " the can furthest on the left; the can on the very left; the far-left can",
    '"can", and of those the nearest': "the closer can; the can nearest to the robot; the can at the front;"
    " the can that's closest; the closest can to you; the front can; the can in the foreground; the can nearest me",
    '"can", and of those the farthest': "the can furthest from you; the can at the very back; the rearmost can;"
    " the can that is farthest away; the most distant can; the can in the back; the far can",
    '"box", and of those the biggest': "the largest box; the box that is the biggest; the bigger box;"
    " the biggest box of all; the largest box you see; the box which is largest",
    '"boxes", and of those the smallest': "the smaller of the two boxes; the tiniest of the boxes;"
    " of the three boxes, pick the smallest one; which of the boxes is the smallest",
    '"can", and of those the second rightmost': "the second can from the right; the can second from the right",
    '"cup" that is left of "box"': "cup left of box; the cup that's on the left side of the box;"
    " the cup just to the left of the box; the cup to the box's left; the cup with the box on its right;"
    " the cup standing on the left of the box; the cup which is located left of the box;"
    " the cup on the left-hand side of the box; to the left of the box there is a cup; left of the box, the cup",
    '"cup" that is beside "box"': "the cup by the box; the cup right next to the box; the cup close to the box;"
    " the cup adjacent to the box; the cup near the box; the cup alongside the box; the cup that sits beside the box",
    '"cup" that is behind "box"': "the cup directly behind the box; the cup at the back of the box",
    '"cup" that is in front of "box"': "the cup that is just in front of the box; the cup ahead of the box",
    '"cup" that is on "box"': "the cup on top of the box; the cup resting on the box; take the cup off the box",
    '"cup" that is in "box"': "the cup inside the box; get the cup out of the box",
    '"cup" that is on or in "box"': "take the cup from the box",
    '"cup" that is under "box"': "the cup underneath the box; the cup with a box on top",
    '"cup" that is between "box" and "can of tuna"': "the cup in between the box and the can of tuna",
    '"cup", and of those the nearest to "box"': "the cup closest to the box; the nearest cup to the box;"
    " the cup that is nearest the box; the cup which stands closer to the box; the cup that's the closest to the box",
    '"cup" that is not white': "the cup that isn't white; a non-white cup; any cup but the white one;"
    " the cup, not the white one; a cup other than the white one; the cup which is not coloured white;"
    " any cup except for the white one; a cup, but not a white one; a cup of any colour but white",
    '"ball" that is not "blue ball"': "not the blue ball; a ball other than the blue ball",
    '"cup" that is not beside "box"': "the cup that's not near the box",
    '"cup" that is left of "box" and not red': "the cup left of the box and not red; the non-red cup left of the box",
    '"cup" that is left of ("box", and of those the biggest)': "the cup left of the largest box",
    '"bowl" that is right of "camera"': "the bowl right of the camera",
    '"book" that is on "lord of the rings box"': "the book on the Lord of the Rings box",
    'something "to write with"': "I need something to write with; anything I can write with; what can I write with?",
    '"bottle with a red cap"': "the bottle with a red cap; the bottle that has a red cap on it",
    '"red cup" or "blue cup"': "a red or blue cup; a cup that is red or blue; either the red cup or the blue cup",
    "anything orange": "the orange one; something orange",
    '"orange"': "an orange",
}


@pytest.mark.parametrize("reading", WORDINGS)
def test_many_wordings_are_read_alike(reading):
    readings = {text: reading_of(parse(text)) for text in WORDINGS[reading].split("; ")}
    assert readings == dict.fromkeys(readings, f"Looking for {reading}.")


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("null", "null"),
        ("please", "please"),
        ("the heaviest box", "heaviest"),
        ("the cup opposite the box", "opposite the box"),
        ("the cup without a handle", "without a handle"),
        ("the other cup", "other cup"),
        ("the ball that I bought yesterday", "bought yesterday"),
        ("don't take the knife", "do not take"),
        ("wash the cup", "wash"),
        ("the ball under the table", "the table"),
        ("the second cup", "second cup"),
        ("the two biggest cups", "two biggest"),
        ("the top of the box", "of the box"),
        ("the cup left of", "of"),
        ("the cup that is not empty", "empty"),
        ("the cup heavier than the box", "heavier than"),
        ("die Tasse links von der Schachtel", "links"),
        ("la taza en la caja", "en la caja"),
        ("la tasse a cote de la boite", "cote"),
        ("la tazza più grande", "più"),
        ("не красная чашка", "не"),
        ("箱の左のカップ", "左"),
        ("상자 옆의 컵", "옆"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(text, part):
    with pytest.raises(InputError, match=f"{part}.* is not understood"):
        parse(text)


PLAIN_NAMES = (
    "die rote tasse; tasse en verre; taza de café; красная чашка; 杯子; 7 up can; top hat; coffee pod; non-stick pan;"
    " salt and pepper shaker; can of orange juice; tool chest; hand cream; pack of cards; cheez-it box"
)


@pytest.mark.parametrize("name", PLAIN_NAMES.split("; "))
def test_a_plain_name_is_left_whole_and_unchecked_for_colour(name):
    (look,) = parse(name).looks
    assert (look.text, look.colours, look.part_colours) == (name, (), ())


@pytest.mark.parametrize(
    ("text", "colours", "part_colours"),
    [
        ("red and gray box", ("red", "grey"), ()),
        ("a pair of turquoise scissors", ("teal",), ()),
        ("white bottle with the orange label", ("white",), ("orange",)),
        ("pack of blue socks", (), ("blue",)),
        ("big orange", (), ()),
    ],
)
def test_the_colours_that_are_checked(text, colours, part_colours):
    (look,) = parse(text).looks
    assert (look.colours, look.part_colours) == (colours, part_colours)


def test_a_taught_name_is_one_noun_whatever_its_words():
    description = parse("the Left Shoe next to Ernest", ["left shoe", "Ernest"])
    assert reading_of(description) == 'Looking for "left shoe" that is beside "ernest".'


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("PARCEL", "category", "Parcel"),
        (" please bring me the parcel", "category", "Parcel"),
        ("Orange", "category", "orange"),
        ("Color: Orange", "colour", "orange"),
        ("find red", "colour", "red"),
        ("a Circle", "shape", "circle"),
        ("red   cup", "phrase", "red cup"),
        ("the red one", "phrase", "the red one"),
    ],
)
def test_what_a_search_means(text, kind, name):
    assert parse_query(text, ["Parcel", "orange"])[:2] == (kind, name)


@pytest.mark.parametrize("text", ["???", "cup\x07", "very " * 50 + "big"])
def test_what_is_no_phrase_is_refused(text):
    with pytest.raises(InputError, match="give a few words"):
        parse_query(text, [])


def test_every_table_speaks_of_what_exists():
    assert set(english.RELATIONS) | set(english.CONVERSES) <= {*RELATIONS, "between"}
    assert set(english.EXTREMES) | set(english.PLACES) | set(english.SIZES) <= {*MEASURES, "middle"}
    assert set(english.COLOURS) <= {*COLOURS, *PASSING}
    served = " ".join([*uses.GROUPS.values(), *uses.USES.values()]).replace(",", " ").split()
    assert {*served, *OTHER_NOUNS} <= set(WORDS)


@pytest.mark.parametrize(
    ("purpose", "best"),
    [
        ("to drink out of", ["cup"]),
        ("to drink", ["bottle"]),
        ("for cutting paper", ["scissors"]),
        ("to slice bread with", ["knife"]),
        ("to write on", ["book"]),
        ("to sign my name with", ["pen"]),
        ("to tighten a screw", ["screwdriver"]),
        ("to eat soup from", ["bowl", "plate"]),
        ("to fly with", []),
    ],
)
def test_what_serves_a_purpose(purpose, best):
    assert [word for word, chance in uses.words_for_use(purpose).items() if chance == 1] == best


def standing(x, y, size=(0.06, 0.06, 0.1), z=0.0):
    """The camera looks along x, so y is to its left."""
    return Box(np.array([x, y, z + size[2] / 2]), np.array(size), np.eye(3))


TABLE = {
    "red cup": standing(0.6, 0.3),
    "blue cup": standing(0.62, 0.12, (0.08, 0.08, 0.08)),
    "white cup": standing(0.9, -0.02, (0.05, 0.05, 0.14)),
    "green cup": standing(0.5, -0.3, (0.04, 0.04, 0.05)),
    "brown box": standing(0.7, 0, (0.1, 0.1, 0.1)),
    "red ball": standing(0.7, 0, (0.05, 0.05, 0.05), z=0.1),
    "white bowl": standing(0.48, 0, (0.16, 0.16, 0.07)),
    "blue ball": standing(0.48, 0.01, (0.05, 0.05, 0.05), z=0.03),
}


def layout_of(boxes, pose):
    return Layout.of([box.moved(inverse(pose)) for box in boxes])


def answered(text, things=TABLE, pose=None, doubts=()):
    def fits(look):
        wanted = {*look.colours, *look.noun.removesuffix("s").split()}
        return np.array([(wanted <= set(name.split())) * dict(doubts).get(name, 1.0) for name in things])

    chances = answers(parse(text), fits, layout_of(things.values(), head_pose() if pose is None else pose))
    return [list(things)[index] for index in np.argsort(-chances, kind="stable") if chances[index] >= 0.5]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("the cup left of the box", ["blue cup", "red cup"]),
        ("the cup right of the box", ["green cup"]),
        ("the cup behind the box", ["white cup"]),
        ("the bowl in front of the box", ["white bowl"]),
        ("the bowl behind the box", []),
        ("the cup next to the box", ["blue cup"]),
        ("the cup between the red cup and the box", ["blue cup"]),
        ("the ball on the box", ["red ball"]),
        ("the ball in the box", []),
        ("the ball in the bowl", ["blue ball"]),
        ("the ball that is not in the bowl", ["red ball"]),
        ("what is under the red ball", ["brown box"]),
        ("the bowl with a ball in it", ["white bowl"]),
        ("the cup left of the banana", []),
        ("the cup that is not left of the banana", []),
        ("not the blue ball", ["red ball"]),
        ("the leftmost cup", ["red cup"]),
        ("the leftmost cup that is not red", ["blue cup"]),
        ("the second cup from the right", ["white cup"]),
        ("the farthest cup", ["white cup"]),
        ("the biggest cup", ["blue cup"]),
        ("the smallest cup", ["green cup"]),
        ("the tallest cup", ["white cup"]),
        ("the cup taller than the box", ["white cup"]),
        ("the cup closest to the red cup", ["blue cup"]),
        ("the cup farthest from the red cup", ["green cup"]),
        ("the middle cup that is not green", ["blue cup"]),
        ("the small cup on the left", ["green cup"]),
        ("the cup left of the cup behind the box", ["blue cup", "red cup"]),
        ("the leftmost bowl", ["white bowl"]),
    ],
)
def test_the_boxes_answer(text, found):
    assert answered(text) == found


def test_a_doubtful_rival_withholds_the_answer():
    assert answered("the leftmost cup", doubts={"red cup": 0.45, "blue cup": 0.8}) == []


def test_left_holds_for_things_behind_the_camera_as_if_it_had_turned():
    things = {"red cup": standing(-1, -0.15), "box": standing(-1, 0), "blue cup": standing(-1, 0.15)}
    assert answered("the cup left of the box", things) == ["red cup"]


lengths = st.floats(0.02, 0.2)
boxes = st.builds(standing, st.floats(0.4, 1.2), st.floats(-0.4, 0.4), st.tuples(lengths, lengths, lengths))
tables = st.lists(boxes, min_size=2, max_size=6)
WORDS_OF_THE_GRAMMAR = sorted({word for text in WORDINGS.values() for word in text.replace(";", "").split()})


@given(tables, st.floats(0, 1.2))
def test_no_thing_is_on_both_sides_of_another(table, tilt):
    layout = layout_of(table, head_pose(0.5, tilt))
    for one, opposite in [("left of", "right of"), ("behind", "in front of"), ("on", "under"), ("beside", "away from")]:
        assert (np.minimum(RELATIONS[one](layout, 0), RELATIONS[opposite](layout, 0))[1:] <= 0.5).all()


@given(tables, st.floats(-0.3, 0.3))
def test_who_is_behind_or_beside_does_not_depend_on_where_the_head_points(table, pan):
    ahead, turned = (layout_of(table, head_pose(0.5, 0, angle)) for angle in (0, pan))
    for name in ("left of", "behind", "beside", "on"):
        assert RELATIONS[name](turned, 0)[1:] == pytest.approx(RELATIONS[name](ahead, 0)[1:], abs=0.05)


@given(tables, st.floats(0, 3))
def test_a_gap_is_no_more_than_the_distance_and_no_less_than_the_balls_round_the_boxes_leave(table, angle):
    table[0] = Box(table[0].center, table[0].size, turn_about_z(angle))
    layout = layout_of(table, head_pose())
    radii = np.linalg.norm(layout.sizes, axis=1) / 2
    assert (layout.gaps(0) <= layout.distances(0) + 1e-9).all()
    assert (layout.gaps(0) >= layout.distances(0) - radii - radii[0] - 1e-9).all()


@given(tables, st.sampled_from(sorted(MEASURES)))
def test_a_superlative_chooses_exactly_one(table, measure):
    assert len(answered(f"the {measure} cup", {f"cup {index}": box for index, box in enumerate(table)})) == 1


@given(st.sampled_from([text for texts in list(WORDINGS.values())[2:12] for text in texts.split("; ")]))
def test_an_order_changes_nothing(text):
    if text.startswith("the "):
        assert parse(f"Could you please bring me {text}? Thank you!") == parse(text)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS_OF_THE_GRAMMAR), max_size=12).map(" ".join) | st.text(max_size=40))
def test_any_text_is_refused_or_answered_and_leaves_no_relation_to_the_model(text):
    try:
        query = parse_query(text, ["cup"])
    except InputError:
        return
    if query:
        chances = answers(query.description, lambda _: np.full(len(TABLE), 0.7), layout_of(TABLE.values(), head_pose()))
        assert ((chances >= 0) & (chances <= 1)).all() and query.reading.endswith(".")
        for look in query.description.all_looks():
            assert not {"not", "left", "right", "behind", "nearest"} & set(look.text.split())
