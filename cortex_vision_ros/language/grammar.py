"""From a request in words to a Description, by recursive descent.

    request      politeness and orders, a description, politeness
    description  a name, then clauses: where it is, which of them it is, what it is not, its colour, its use
    name         a determiner, sizes and superlatives, colours, any other words, and parts after "of" or "with"

Nouns are not listed, since the model reads those. The words that it would pass over are listed, and each must be used
by a rule, or the request is refused. A clause belongs to the last thing named, unless a comma or "and" comes between.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.language import english
from cortex_vision_ros.language.cursor import GLUE, Cursor, with_titles_glued
from cortex_vision_ros.language.drafts import Draft
from cortex_vision_ros.language.names import (
    choose,
    read_colour_of,
    read_lettering,
    read_name,
    read_part,
    sees_an_adjective,
    sees_the_name_end,
    take_colour_clause,
    take_use,
)
from cortex_vision_ros.language.request import Description, Extreme, Look, Relation

MAX_DEPTH = 4  # of things that are placed by other things
_BEGINS_A_CLAUSE = f"{english.A_RELATION} (?:{english.DETERMINER})|to|on|in|at|(?:what|which) can (?:i|you|we|be)"
_RANKS = {rank: f"(?:the )?(?:{words})" for rank, words in english.ORDINALS.items()}
_PLACES = {"": f"{english.SETTING}|(?:out )?of (?:the|these|those) (?:{english.NUMBER})"} | english.PLACES
_EXTREMES = {name: f"(?:the )?(?:{pattern})(?: one)?" for name, pattern in english.EXTREMES.items()}
_DISTANCES = {name: f"(?:the )?(?:{pattern})" for name, pattern in english.DISTANCES_FROM.items()}
_NOT_A_LANDMARK = "only loose objects can place a thing, so leave that part out"


def parse(text: str, names: Collection[str] = ()) -> Description:
    """Raises an InputError that names the part which is not understood. Each of `names` is taken as one noun."""
    try:
        return _Parser(Cursor(text, names)).request()
    except InputError:
        titled = with_titles_glued(text)
        if titled == text:
            raise
        return _Parser(Cursor(titled, names)).request()


class _Parser:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._depth = 0
        self._is_an_order = False

    def request(self) -> Description:
        cursor = self._cursor
        has_destination = self._opening()
        start = cursor.position
        if cursor.sees("do not"):
            raise cursor.refusal(why="say what to find, and put 'not' after it, as in 'a cup that is not red'")
        description = self._contrast() or self._choice_among() or self._description()
        if has_destination:  # "put the cup on the plate" asks for the cup, wherever it is
            if len(description.relations) != 1 or not description.relations[0].anchors[0].is_plain:
                raise cursor.refusal(start, "say only what to find, and not where to put it")
            description = replace(description, relations=())
        while self._take_closing():
            pass
        if not cursor.is_at_end:
            raise cursor.refusal(start if cursor.sees(english.DETERMINER) else None)
        return description

    def _opening(self) -> bool:
        """Passes politeness and orders. Whether the order also says where the thing is to go."""
        cursor = self._cursor
        while True:
            start = cursor.position
            if cursor.take(f"(?:to )?(?:{english.ORDER_WITH_A_DESTINATION})"):
                return True
            taken = cursor.take_longest({"order": f"(?:to )?(?:{english.ORDER})", "opening": english.OPENING})
            if taken == "order":
                self._is_an_order = True
                cursor.take(english.RECIPIENT)
            if taken is None or cursor.is_at_end:
                cursor.position = start
                return False

    def _take_closing(self) -> bool:
        cursor = self._cursor
        if cursor.take(english.FURTHER_ORDER) or cursor.take(english.CLOSING):
            return True
        return self._is_an_order and bool(cursor.take(english.CLOSING_OF_AN_ORDER))

    def _contrast(self) -> Description | None:
        """The request "not the blue ball" asks for another ball, and "not the ball" for anything else."""
        if not self._cursor.take("not"):
            return None
        other = self._description()
        kinds = tuple(Look(look.noun.split()[-1], look.noun.split()[-1]) for look in other.looks if look.noun)
        if kinds and other != Description(kinds):
            return Description(kinds, (other,))
        return Description(excluded=(other,))

    def _choice_among(self) -> Description | None:
        """As in "of the two cans, the left one"."""
        cursor = self._cursor
        start = cursor.position
        if not cursor.take("(?:out )?of|among"):
            return None
        group = Draft()
        self._names(group, stops_at_and=False)
        self._opening()
        chosen = self._description()
        if chosen.looks != (Look(),) or not group.description().is_plain:
            raise cursor.refusal(start)
        return replace(chosen, looks=group.description().looks)

    def _description(self, stops_at_and: bool = False) -> Description:
        cursor = self._cursor
        start = cursor.position
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise cursor.refusal(why="name fewer things")
        draft = Draft()
        # "Left of the box" asks for anything there, unless a name follows.
        has_place = self._depth == 1 and cursor.sees(_BEGINS_A_CLAUSE) and self._clause(draft, is_linked=False)
        if not has_place or cursor.take(
            f"(?:, )?(?:there )?(?:is|are|{english.ORDER}|,)(?= (?:{english.DETERMINER}) )"
        ):
            self._names(draft, stops_at_and)
        if self._depth > 1 and any(name.words[-1] in english.SURROUNDINGS for name in draft.names if name.words):
            raise cursor.refusal(start, _NOT_A_LANDMARK)
        while self._linked_clause(draft):
            pass
        if draft.rank and (draft.extreme is None or draft.extreme.name == "middle"):
            raise cursor.refusal(start, "say from which side to count, as in 'the second cup from the left'")
        self._depth -= 1
        return draft.description()

    def _names(self, draft: Draft, stops_at_and: bool) -> None:
        """One name, or several of which any will do."""
        cursor = self._cursor
        read_name(cursor, draft, draft.names[0], stops_at_and)
        either = "(?:, )?or" if self._depth > 1 else f"(?:, )?(?:or|and(?= (?:{english.DETERMINER}) (?!one |is )))"
        while cursor.take(either):
            start = cursor.position
            other = Draft()
            read_name(cursor, other, other.names[0], stops_at_and)
            if draft.extreme or other.extreme or other.excluded or other.rank:
                raise cursor.refusal(start, "ask for one thing at a time")
            for earlier in draft.names:
                earlier.words = earlier.words or other.names[0].words  # "a red or blue cup"
            draft.names += other.names

    def _linked_clause(self, draft: Draft) -> bool:
        cursor = self._cursor
        start = cursor.position
        link = english.LINK if self._depth > 1 else f"{english.JOINT}|{english.LINK}"
        while not cursor.sees_only_closing():
            if self._clause(draft, is_linked=cursor.position > start):
                return True
            if not cursor.take(link):
                break
        cursor.position = start
        return False

    def _clause(self, draft: Draft, is_linked: bool) -> bool:
        cursor = self._cursor
        is_vague = not draft.names[-1].words
        if cursor.take(f"{english.NOT}|{english.EXCEPT}") or (is_vague and cursor.take("but(?! not )")):
            self._negation(draft)
        elif not is_vague and cursor.sees("in") and re.fullmatch(english.PEOPLE, draft.names[-1].words[-1]):
            read_part(cursor, draft, draft.names, stops_at_and=False)  # "the man in a red shirt"
        elif take_colour_clause(cursor, draft) or self._placing(draft) or take_use(cursor, draft):
            pass
        elif cursor.sees(english.LETTERING):
            read_lettering(cursor, draft)
        elif cursor.sees(english.PART) and not (is_vague and cursor.sees("of")):
            read_part(cursor, draft, draft.names, stops_at_and=False)
        elif (is_linked or is_vague) and (size := cursor.take_longest(english.SIZES)):
            draft.preferred = size
        elif (is_linked or is_vague) and sees_an_adjective(cursor):
            adjective = cursor.take_word()
            for name in draft.names:
                name.words = [adjective, *(name.words or ["object"])]
        else:
            return False
        return True

    def _negation(self, draft: Draft) -> None:
        cursor = self._cursor
        while cursor.take("looks?|seems?|sitting|standing|lying|placed|located"):
            pass
        start = cursor.position
        other = Draft()
        if take_colour_clause(cursor, other):
            while cursor.take(f"and(?= {english.A_COLOUR} )"):
                read_colour_of(cursor, other.names)
        elif material := cursor.take(f"(?:made (?:of|from) )?(?:{english.MATERIALS})(?= $| ,| and | please )"):
            other.names = [replace(name, words=[material.split()[-1], *name.words]) for name in draft.names]
        elif self._placing(other):
            if not other.relations and not other.extreme:
                raise cursor.refusal(start, _NOT_A_LANDMARK)
            if other.relations:
                draft.relations.append(replace(other.relations[0], is_negated=True))
                return
        elif cursor.sees(f"{english.DETERMINER}|{GLUE}\\S+") or not draft.names[-1].words:
            draft.excluded.append(self._description())
            return
        else:
            raise cursor.refusal(why="after 'not', give a colour, a place, or a thing such as 'the Coke can'")
        draft.excluded.append(other.description())

    def _placing(self, draft: Draft) -> bool:
        """Where it is, or which of them it is."""
        cursor = self._cursor
        start = cursor.position
        # "Right behind the box" is not "on the right, behind the box".
        if not cursor.sees(f"right {english.A_RELATION}") and self._takes_place(draft):
            return True
        if draft.extreme and draft.extreme.name in english.DISTANCES_FROM and not draft.extreme.anchor:
            # "The nearest cup to the box."
            if cursor.take(f"(?:away )?(?:to|from) {english.VIEWER}|away"):
                return True
            if cursor.take(f"(?:away )?(?:to|from)(?= (?:{english.DETERMINER}) )"):
                draft.extreme = replace(draft.extreme, anchor=self._description())
                return True
        name = cursor.take_longest(english.RELATIONS | _DISTANCES)
        if name is None:
            return False
        if cursor.sees_only_closing():
            cursor.position = start
            return False
        if name in _DISTANCES:
            choose(cursor, draft, Extreme(name, anchor=self._description()), start)
        elif name == "between":
            first = self._description(stops_at_and=True)
            is_plural = all(look.noun.endswith("s") for look in first.looks)
            if cursor.take("and|&"):
                draft.relations.append(Relation(name, (first, self._description())))
            elif is_plural:
                draft.relations.append(Relation(name, (first, first)))
            else:
                raise cursor.refusal(start, "name two things, as in 'between the cup and the box'")
        else:
            draft.relations.append(Relation(name, (self._description(),)))
        return True

    def _takes_place(self, draft: Draft) -> bool:
        """One that names no other thing: "on the left", "on the table", "the tallest"."""
        cursor = self._cursor
        start = cursor.position
        rank = cursor.take_longest(_RANKS)
        after_rank = cursor.position
        for table in (_PLACES, _EXTREMES):
            cursor.position = after_rank
            name = cursor.take_longest(table)
            if name is None or self._goes_on():
                continue
            draft.rank = rank or draft.rank
            if name:
                choose(cursor, draft, Extreme(name), start)
            return True
        cursor.position = start
        return False

    def _goes_on(self) -> bool:
        """Whether the words just taken are only the beginning of a relation: "on the left" in "on the left box"."""
        cursor = self._cursor
        if cursor.sees_only_closing() or cursor.sees(f"of (?:them )?all|of the (?:{english.NUMBER})(?= $)|that|which"):
            return False
        if cursor.sees(f"of|than|to|from|away|one|{english.DETERMINER}"):
            return not cursor.sees(f"{english.SETTING}|{english.A_RELATION}")
        return cursor.sees_a_name() and not sees_the_name_end(cursor)
