"""Which built-in words serve a purpose, and which a collective noun covers. Anything else is left to the model."""

import re

_FRUIT = "apple avocado banana grapes lemon lime mango orange peach pear pineapple plum strawberry"
_VEGETABLES = "broccoli cabbage carrot corn cucumber mushroom onion pepper potato tomato"
_FOOD = f"{_FRUIT} {_VEGETABLES} bread cake egg pizza sandwich"
_TOOLS = "clamp drill hammer pliers screwdriver wrench"

# Each gives the words that serve well, then after a comma those that will do.
GROUPS = {
    "fruits?": _FRUIT,
    "citrus(?: fruits?)?": "lemon lime orange",
    "vegetables?|veg|veggies?": _VEGETABLES,
    "food|snacks?|edible object": f"{_FOOD}, packet",
    "drinks?|beverages?": "bottle, can cup",
    "(?:hand |power )?tools?": f"{_TOOLS}, scissors knife",
    "cutlery|silverware|utensils?": "fork knife spoon, spatula",
    "dish(?:es)?|crockery|tableware": "bowl plate, cup",
    "containers?": "basket bottle bowl box bucket can cup jar pitcher",
    "stationery": "eraser pen ruler stapler, scissors tape",
    "electronics|electronic (?:devices?|object)": "calculator camera headphones keyboard laptop mouse phone screen",
    "clothes|clothing": "cloth glove hat shoe sock",
    "animals?|pets?": "cat dog",
    "playthings?": "toy, ball block",
    "sharp object": "knife scissors",
}
# The first that is found in a purpose is taken.
USES = {
    r"(?:cut|open|trim|snip)\w* .*(?:paper|card|string|tape|cloth|fabric|hair|thread|pack)": "scissors, knife",
    r"(?:cut|slic|chop|peel)\w* .*(?:bread|food|fruit|meat|cake|cheese|vegetable|apple|onion)|slic|chop|peel": "knife",
    r"cut|snip": "knife scissors",
    r"(?:drink|sip)\w* .*(?:from|out of|with|in)$|^drinking$|(?:coffee|tea) (?:in|into)$": "cup, bottle can bowl",
    r"drink|sip|quench": "bottle, can cup",
    r"eat\w* (?:\w+ )*(?:from|out of|off|on|in)\b|(?:soup|cereal|salad|food) (?:in|into|on)$|serv": "bowl plate",
    r"eat\w* .*(?:soup|cereal|yogh?urt).* with|stir|scoop": "spoon",
    r"eat\w* .*with": "fork spoon, knife",
    r"eat|snack|nibbl|munch": f"{_FOOD}, packet",
    r"(?:writ|draw)\w* .*\b(?:on|in)$|notes (?:on|in)$": "book",
    r"writ|draw|sign|sketch|scribbl|mark|jot|highlight|notes": "pen",
    r"read|study": "book",
    r"hole|drill|bor(?:e|ing)\b": "drill",
    r"\w+ .*nails?\b|hammer|pound": "hammer",
    r"\w+ .*(?:bolt|nut)s?\b": "wrench, pliers",
    r"\w+ .*screws?\b|(?:un)?screw": "screwdriver, drill",
    r"(?:clamp|clip|grip|pinch)|hold\w* .*together": "clamp, pliers",
    r"stapl|(?:fasten|bind|join)\w* .*(?:paper|page)": "stapler",
    r"stick|glu|tap(?:e|ing)\b|seal": "tape",
    r"eras|rub\w* .*out": "eraser",
    r"measur": "ruler, tape",
    r"typ(?:e|ing)\b": "keyboard, laptop",
    r"click|\w+ .*cursor": "mouse",
    r"call|phon|text|ring": "phone",
    r"photo|film|\w+ .*(?:picture|photo)": "camera, phone",
    r"listen|hear": "headphones",
    r"(?:tell|check|know)\w* .*time": "clock watch, phone",
    r"calculat|\w+ .*sums": "calculator",
    r"(?:brush|clean)\w* .*teeth": "toothbrush",
    r"wash\w* .*hands": "soap",
    r"clean|wip|scrub|wash|mop|soak|dry": "sponge cloth, brush",
    r"throw|bounc|kick|catch|roll|play\w* (?:catch|fetch|tennis|football|soccer|baseball)": "ball",
    r"play": "toy ball, block",
    r"build|stack": "block",
    r"pour|water": "pitcher kettle teapot, bottle",
    r"boil": "kettle, pan",
    r"cook|fry": "pan",
    r"light|illuminat|see\w* .*dark": "flashlight lamp, candle",
    r"unlock|open\w* .*(?:door|lock)": "key",
    r"pay": "wallet",
    r"wear": "cloth glove hat shoe sock, glasses watch",
    r"sit": "chair, pillow",
    r"\w+ .*flowers": "vase, jar pitcher",
    r"carry": "bag backpack basket, box bucket",
    r"stor|(?:put|keep)\w* .*\b(?:in|into)$": "basket box bowl bag, jar cup bucket",
}
WILL_DO = 0.8  # the chance that such a thing serves


def words_in_group(noun: str) -> dict[str, float]:
    """The words that a lower-case noun such as "fruit" covers, each with the chance that it counts. Empty if none."""
    return next((_weighted(words) for pattern, words in GROUPS.items() if re.fullmatch(pattern, noun)), {})


def words_for_use(purpose: str) -> dict[str, float]:
    """The same for a purpose, such as "to drink from" or "for cutting paper"."""
    verb_first = re.sub("^(?:to|for) ", "", purpose)
    for pattern, words in USES.items():
        if re.search(rf"\b(?:{pattern})", verb_first):
            return _weighted(words)
    return {}


def _weighted(words: str) -> dict[str, float]:
    best, _, others = words.partition(",")
    return dict.fromkeys(others.split(), WILL_DO) | dict.fromkeys(best.split(), 1.0)
