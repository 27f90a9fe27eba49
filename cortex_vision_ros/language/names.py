"""Reading what one thing looks like: its name, colours, parts and use. Where it stands is in grammar.py.

A `read_` function is called where its words must be. A `take_` function says whether they were there, and moves the
cursor only if so.
"""

from dataclasses import replace

from cortex_vision_ros.language import english
from cortex_vision_ros.language.cursor import Cursor, unglued
from cortex_vision_ros.language.drafts import Draft, Name
from cortex_vision_ros.language.request import Description, Extreme, Look, Relation

MAX_BARE_WORDS = 5  # of a name with no English article; more may be a sentence in a language that is not listed

_AFTER_A_NAME = "|".join(
    [
        english.A_RELATION,
        english.LINK,
        english.EXCEPT,
        english.LETTERING,
        english.PART,
        "all the way|(?:used|good) (?:to|for)",
    ]
)


def read_name(cursor: Cursor, draft: Draft, name: Name, stops_at_and: bool) -> None:
    start = cursor.position
    cursor.take("either")
    has_determiner = bool(cursor.take(english.DETERMINER))
    is_counted = has_determiner and bool(cursor.take(english.NUMBER))
    after_determiner = cursor.position
    extreme_before = draft.extreme
    while _take_adjective(cursor, draft, name):
        pass
    if is_counted and draft.extreme != extreme_before:
        raise cursor.refusal(start, "ask for one thing at a time")
    is_anything = bool(cursor.take(english.ANYTHING))
    if cursor.position > after_determiner and _take_partitive(cursor, draft):
        read_name(cursor, draft, name, stops_at_and)
        return
    if not is_anything:
        _read_noun(cursor, name, stops_at_and)
        if not name.words and name.colour_words[-1:] == ["orange"] and (has_determiner or draft != Draft([name])):
            name.words.append(name.colour_words.pop())  # the fruit
            name.colours.pop()
    if cursor.position == after_determiner or (len(name.words) > MAX_BARE_WORDS and not has_determiner):
        raise cursor.refusal(start)
    if (
        name.words
        and cursor.sees("of")
        and not cursor.sees(f"of (?:the )?(?:{english.NUMBER}|all|them)|{english.EXCEPT}")
    ):
        read_part(cursor, draft, [name], stops_at_and)


def _take_adjective(cursor: Cursor, draft: Draft, name: Name) -> bool:
    """One that stands before the noun."""
    start = cursor.position
    cursor.take(",|and|&|very|really")
    if cursor.take(f"(?:non|not)(?= {english.A_COLOUR} )"):
        draft.excluded.append(Description((Look(colours=(_read_colour(cursor)[0],)),)))
    elif cursor.sees(english.A_COLOUR):
        read_colour_of(cursor, [name])
    elif rank := cursor.take_longest(english.ORDINALS):
        draft.rank = rank
    elif size := cursor.take_longest(english.SIZES):
        draft.preferred = size
    elif not (draft.extreme and cursor.sees(english.A_PLACE)) and (extreme := cursor.take_longest(english.EXTREMES)):
        choose(cursor, draft, Extreme(extreme), start)
    else:
        cursor.position = start
        return False
    return True


def _take_partitive(cursor: Cursor, draft: Draft) -> bool:
    """As in "the bigger of the two cups". "The top of the box" is no such thing."""
    if draft.extreme is None:
        return False
    several = rf"(?:{english.NUMBER}) (?!$)|(?:\S+ )*?\S+s "
    return bool(cursor.take(rf"(?:out )?(?:of|among)(?: all)?(?= (?:the|these|those|my) (?:{several}))"))


def _read_noun(cursor: Cursor, name: Name, stops_at_and: bool) -> None:
    """The words that are left to the model, and any colours among them."""
    cursor.take(english.MEASURE_WORD)
    while True:
        if cursor.sees(english.A_COLOUR) and not (name.words and cursor.sees("orange")):
            read_colour_of(cursor, [name])
        elif name.words and sees_the_name_end(cursor):
            break
        elif cursor.take(english.ANYTHING):  # "the shiny one"
            name.words.append("object")
            break
        elif cursor.sees_a_name():
            name.words.append(cursor.take_word())
        elif not (name.words and not stops_at_and and _take_inner_and(cursor, name.words)):
            break


def sees_the_name_end(cursor: Cursor) -> bool:
    """The grammar's rarer words, which could also be read as more of the name."""
    if cursor.sees("one") or cursor.sees("(?:stands|rests|marked)(?= $)"):
        return False
    return cursor.sees(_AFTER_A_NAME) or cursor.sees_only_closing()


def _take_inner_and(cursor: Cursor, words: list[str]) -> bool:
    """As in "salt and pepper shaker"."""
    start = cursor.position
    is_a_name = cursor.take("and|&") and cursor.sees_a_name() and not sees_the_name_end(cursor)
    if is_a_name and not cursor.sees(f"(?:{english.ORDER}|\\S+) (?:it|them|{english.DETERMINER})"):
        words.append("and")
        return True
    cursor.position = start
    return False


def _read_colour(cursor: Cursor) -> tuple[str, str]:
    """Its plain name, and the words as given. One must be next."""
    name = next(name for name, pattern in english.COLOUR_PHRASES.items() if cursor.sees(pattern))
    words = cursor.take(f"(?:{english.SHADE})*(?:{english.COLOURS[name]})")
    cursor.take(english.COLOURED)
    return name, words


def read_colour_of(cursor: Cursor, names: list[Name]) -> None:
    colour, words = _read_colour(cursor)
    for name in names:
        name.colours.append(colour)
        name.colour_words.append(words)


def sees_an_adjective(cursor: Cursor) -> bool:
    """One last word, as in "the box that is open", or "something soft"."""
    if not cursor.sees_a_name() or cursor.sees(english.LINK):
        return False
    start = cursor.position
    cursor.take_word()
    is_alone = not cursor.sees_a_name() and not cursor.sees(f"than|it|them|{english.DETERMINER}")
    cursor.position = start
    return is_alone


def take_colour_clause(cursor: Cursor, draft: Draft) -> bool:
    start = cursor.position
    cursor.take("in(?: the colou?r)?|(?:whose|with the) colou?r(?: is)?|colou?red|painted")
    if cursor.sees(english.A_COLOUR):
        colour, words = _read_colour(cursor)
        if not cursor.sees_a_name() or sees_the_name_end(cursor):
            others = []
            while cursor.take(f"or(?= {english.A_COLOUR} )"):
                copies = [replace(name, colours=[], colour_words=[]) for name in draft.names]
                read_colour_of(cursor, copies)
                others += copies
            for name in draft.names:
                name.colours.append(colour)
                name.colour_words.append(words)
            draft.names += others
            return True
    cursor.position = start
    return False


def choose(cursor: Cursor, draft: Draft, extreme: Extreme, start: int) -> None:
    if draft.extreme and draft.extreme != extreme:
        raise cursor.refusal(start, f"it is already the {draft.extreme.name}: choose by one measure")
    draft.extreme = extreme


def take_use(cursor: Cursor, draft: Draft) -> bool:
    """As in "to drink from", "that I can write with"."""
    start = cursor.position
    opening = cursor.take(english.USE)
    joint = cursor.take("to|for")
    if cursor.position == start or not cursor.sees_a_name():
        cursor.position = start
        return False
    words = [joint or "to", cursor.take_word()]
    particle = "|".join(sorted(english.USE_PARTICLES))
    place = f"{english.A_PLACE}|{english.A_RELATION} (?:{english.DETERMINER})(?! (?:\\S+ )*with $)"
    while (cursor.sees_a_name() or cursor.sees(particle)) and not (cursor.sees(place) or cursor.sees_only_closing()):
        words.append(cursor.take_word())
    # "That I write with" is a purpose, and "that I bought yesterday" is not.
    is_bare = not joint and opening.endswith(english.SUBJECTS)
    if is_bare and draft.names[-1].words and words[-1] not in english.USE_PARTICLES:
        raise cursor.refusal(start)
    for name in draft.names:
        name.use = unglued(" ".join(words))
    return True


def read_lettering(cursor: Cursor, draft: Draft) -> None:
    cursor.take(english.LETTERING)
    words = []
    while cursor.sees_a_name():
        words.append(cursor.take_word())
    if not words:
        raise cursor.refusal(why="put printed words in quotes")
    cursor.take("on it")
    for name in draft.names:
        name.parts += ["labelled", *words]


def read_part(cursor: Cursor, draft: Draft, names: list[Name], stops_at_and: bool) -> None:
    """As in "of soup", "with a red cap"; or a second thing, as in "with a ball in it"."""
    start = cursor.position
    joint = cursor.take(f"{english.PART}|in")
    words = ["with" if joint.endswith(("has", "have", "having")) else joint]
    article = cursor.take("an?|the|some")
    part = Name()
    while cursor.sees(english.A_COLOUR):
        read_colour_of(cursor, [part])
        cursor.take(f"and(?= {english.A_COLOUR} )")
    _read_noun(cursor, part, stops_at_and)
    if not part.words and not part.colours:
        raise cursor.refusal(start)
    may_be_a_thing = article and words == ["with"] and part.words and part.words[-1] not in english.MARKS
    if may_be_a_thing and (converse := cursor.take_longest(english.CONVERSES)):
        draft.relations.append(Relation(converse, (Description((part.look(),)),)))
        return
    cursor.take("(?:printed |written )?(?:on|in|inside) (?:it|its (?:side|front|top))|on top(?! of)")
    for name in names:
        name.parts += [*words, article, " and ".join(part.colour_words), *part.words]
        name.part_colours += part.colours if part.words or joint != "of" else []
