"""The built-in words: what a robot meets indoors, how large it is, and the kinds of thing that each word covers."""

import re
from typing import NamedTuple

from cortex_vision_ros.language import english


class Meaning(NamedTuple):
    least_cm: int  # the range of such a thing's longest side
    greatest_cm: int
    kinds: str = ""  # with commas between them


MEANINGS = {
    "person": Meaning(15, 220, "man, woman, child, human face, person's legs"),
    "hand": Meaning(5, 80, "human hand, human arm, fingers, hand holding something, gloved hand"),
    "apple": Meaning(5, 11, "green apple, red apple"),
    "avocado": Meaning(6, 14),
    "backpack": Meaning(25, 70),
    "bag": Meaning(15, 70, "plastic bag, paper bag, handbag, tote bag"),
    "ball": Meaning(3, 30, "tennis ball, baseball, football, golf ball, rubber ball, basketball"),
    "banana": Meaning(10, 26),
    "basket": Meaning(15, 70),
    "battery": Meaning(3, 12),
    "bicycle": Meaning(80, 200),
    "bin": Meaning(25, 120, "waste bin, storage bin, plastic crate"),
    "block": Meaning(2, 25, "wooden block, toy building block, foam brick, Rubik's cube"),
    "book": Meaning(12, 35, "paperback book, children's book, notebook, magazine"),
    "bottle": Meaning(
        6,
        38,
        "water bottle, plastic bottle, glass bottle, shampoo bottle, spray bottle, sauce bottle, pill bottle,"
        " detergent bottle, glue bottle",
    ),
    "bowl": Meaning(10, 35, "plastic bowl, ceramic bowl"),
    "box": Meaning(
        4,
        70,
        "cardboard box, cereal box, box of crackers, box of tea, tissue box, medicine box, milk carton, "
        "juice carton, "
        "toothpaste box, product box, plastic food container",
    ),
    "bread": Meaning(8, 60, "bread roll, croissant"),
    "broccoli": Meaning(8, 22),
    "brush": Meaning(10, 40, "hairbrush, paintbrush, scrubbing brush"),
    "bucket": Meaning(22, 70),
    "cabbage": Meaning(12, 28, "lettuce"),
    "cable": Meaning(5, 100, "charger with a cable"),
    "cake": Meaning(5, 35),
    "calculator": Meaning(10, 22),
    "camera": Meaning(6, 22),
    "can": Meaning(
        5, 26, "tin can, can of food, can of soup, soda can, can of meat, spray can, canister of crisps, coffee tin"
    ),
    "candle": Meaning(4, 30),
    "car": Meaning(200, 550),
    "carrot": Meaning(8, 28),
    "cat": Meaning(20, 80),
    "chair": Meaning(45, 130),
    "clamp": Meaning(5, 30, "spring clamp, clothes peg"),
    "clock": Meaning(8, 45),
    "cloth": Meaning(10, 100, "towel, folded clothes, shirt"),
    "corn": Meaning(12, 28),
    "cucumber": Meaning(12, 38),
    "cup": Meaning(5, 16, "mug, coffee cup, paper cup, plastic cup, drinking glass"),
    "dog": Meaning(25, 130),
    "drill": Meaning(13, 35, "cordless power drill"),
    "egg": Meaning(4, 8),
    "eraser": Meaning(2, 15),
    "flashlight": Meaning(8, 35),
    "fork": Meaning(12, 25),
    "game controller": Meaning(10, 20),
    "glasses": Meaning(11, 18, "sunglasses"),
    "glove": Meaning(14, 35),
    "glue stick": Meaning(6, 13),
    "grapes": Meaning(8, 25),
    "hair dryer": Meaning(18, 32),
    "hammer": Meaning(20, 42),
    "hat": Meaning(18, 50, "cap, helmet"),
    "headphones": Meaning(12, 25),
    "iron": Meaning(20, 33, "clothes iron"),
    "jar": Meaning(5, 25, "glass jar, jar of food"),
    "kettle": Meaning(16, 32),
    "key": Meaning(4, 12),
    "keyboard": Meaning(25, 50, "computer keyboard"),
    "knife": Meaning(14, 38, "kitchen knife, table knife"),
    "lamp": Meaning(20, 170),
    "laptop": Meaning(24, 45, "open laptop computer"),
    "lemon": Meaning(4, 11, "yellow lemon, lemon fruit"),
    "light bulb": Meaning(6, 16),
    "lime": Meaning(4, 8, "green lime fruit"),
    "lock": Meaning(4, 11, "padlock"),
    "mango": Meaning(8, 16),
    "motorcycle": Meaning(100, 260),
    "mouse": Meaning(7, 14, "computer mouse"),
    "mushroom": Meaning(3, 14),
    "onion": Meaning(4, 11),
    "orange": Meaning(5, 11, "orange fruit, tangerine, ripe orange citrus fruit"),
    "packet": Meaning(
        5,
        40,
        "snack packet, bag of crisps, packet of sweets, pouch of food, pack of wipes, blister pack, packet of"
        " noodles, plastic-wrapped package",
    ),
    "pan": Meaning(20, 55, "frying pan, saucepan"),
    "paper roll": Meaning(9, 30, "roll of toilet paper, roll of paper towels"),
    "peach": Meaning(5, 10, "ripe peach fruit, nectarine"),
    "pear": Meaning(6, 13, "green pear, pear fruit"),
    "pen": Meaning(9, 19, "marker pen, ballpoint pen, pencil"),
    "pepper": Meaning(7, 15, "bell pepper"),
    "phone": Meaning(10, 18, "smartphone"),
    "pillow": Meaning(30, 80),
    "pineapple": Meaning(15, 38),
    "pitcher": Meaning(15, 36, "jug, water pitcher, plastic jug"),
    "pizza": Meaning(15, 42),
    "plant": Meaning(10, 180, "potted plant, flowers"),
    "plate": Meaning(15, 45, "dinner plate, saucer"),
    "pliers": Meaning(11, 30),
    "plum": Meaning(3, 7, "purple plum fruit"),
    "potato": Meaning(5, 15),
    "remote control": Meaning(11, 26),
    "robot": Meaning(15, 180, "robot arm, robot gripper"),
    "ruler": Meaning(15, 52),
    "sandwich": Meaning(8, 25),
    "scissors": Meaning(10, 26),
    "screen": Meaning(18, 130, "computer monitor, tablet computer"),
    "screw": Meaning(1, 12, "bolt and nut"),
    "screwdriver": Meaning(10, 32),
    "shoe": Meaning(15, 36),
    "soap": Meaning(6, 12, "bar of soap"),
    "sock": Meaning(12, 42),
    "spatula": Meaning(20, 38),
    "sponge": Meaning(7, 20),
    "spoon": Meaning(10, 38),
    "stapler": Meaning(7, 22, "office stapler"),
    "strawberry": Meaning(2, 6, "red strawberry"),
    "tape": Meaning(5, 14, "roll of tape, tape measure"),
    "teapot": Meaning(15, 30),
    "teddy bear": Meaning(12, 70),
    "toaster": Meaning(20, 42),
    "tomato": Meaning(3, 10, "red tomato"),
    "toothbrush": Meaning(14, 24),
    "toy": Meaning(
        3, 60, "toy animal, stuffed toy, toy car, toy aeroplane, doll, plastic figurine, rubber duck, plastic toy"
    ),
    "tray": Meaning(18, 60),
    "tube": Meaning(8, 24, "tube of toothpaste, tube of cream"),
    "umbrella": Meaning(22, 120),
    "vase": Meaning(14, 55),
    "wallet": Meaning(8, 20),
    "watch": Meaning(4, 24, "wristwatch"),
    "wrench": Meaning(10, 40),
}
WORDS = sorted(MEANINGS)

# Containers, playthings and a few fruits far outnumber the rest on a table or a shelf. Balls are left out, since the
# model already takes any small, round thing for one.
COMMONEST = frozenset(
    "apple bag banana block book bottle bowl box can cup hand jar lemon orange packet pen person toy".split()  # noqa: SIM905
)

# What a poor view, or a piece of the room, looks like. These take their share of the probability, and give no name.
NOTHING = (
    "blurry shape",
    "piece of a table",
    "piece of a wall",
    "piece of a floor",
    "shadow",
    "scrap of paper",
    "stone",
    "piece of metal",
    "piece of plastic",
    "piece of wood",
)


def is_about_people(phrase: str) -> bool:
    return re.search(rf"\b{english.PEOPLE}\b", phrase.lower()) is not None


def kinds_of(word: str) -> list[str]:
    """The word itself first."""
    kinds = MEANINGS[word].kinds
    return [word, *kinds.split(", ")] if kinds else [word]


# Other nouns for a kind of one of the words.
OTHER_NOUNS = {
    "bag": "handbag sack",
    "ball": "baseball basketball football softball",
    "block": "brick cube",
    "book": "magazine notebook novel paperback",
    "bottle": "flask",
    "box": "carton",
    "can": "canister tin tub",
    "cloth": "rag towel",
    "cup": "beaker glass mug teacup tumbler",
    "flashlight": "torch",
    "hat": "cap",
    "motorcycle": "motorbike",
    "packet": "pack package pouch sachet",
    "pen": "ballpoint highlighter marker pencil",
    "phone": "cellphone smartphone",
    "pitcher": "jug",
    "remote control": "remote",
    "screen": "monitor tablet",
    "toy": "doll figurine",
    "wrench": "spanner",
}
_WORD_OF_NOUN = {noun: word for word, nouns in OTHER_NOUNS.items() for noun in nouns.split()} | {
    word: word for word in WORDS
}


def singular(noun: str) -> str:
    """Of a built-in word, or of a noun that ends in one. Any other noun stays as it is."""
    for ending, replacement in (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "fe")):
        candidate = noun.removesuffix(ending) + replacement
        if noun.endswith(ending) and word_of(candidate):
            return candidate
    return noun


def word_of(noun: str) -> str | None:
    """The built-in word that a noun is a kind of: "cup" for "coffee mug"."""
    words = noun.split()
    return _WORD_OF_NOUN.get(" ".join(words[-2:])) or _WORD_OF_NOUN.get(" ".join(words[-1:]))
