"""A request as lower-case words, and a place among them."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import TypeVar

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.language import english
from cortex_vision_ros.language.other_languages import begins_a_foreign_relation

Key = TypeVar("Key")

# Begins a name that is taken whole, and stands for its spaces, so that the grammar sees no word inside it.
GLUE = "\0"
CURE = "name one thing, and say where it is in English, as in 'the red cup left of the box'"

_ANY_COLOUR = "|".join(english.COLOURS.values())
_REWRITES = (
    (r"\b(?:can't|cannot)\b", "can not"),
    (r"\b(is|are|was|do|does|did|would|could)n'?t\b", r"\1 not"),
    (r"\blet's\b", "let us"),
    (r"\b(that|what|where|which|who|it|there)'s\b|\b(that|where|what)s\b", r"\1\2 is"),
    (r"\b(i|we|you)'d\b", r"\1 would"),
    (r"\b(i|we|you)'ll\b", r"\1 will"),
    (r"\b(i|we|you)'ve\b", r"\1 have"),
    (r"\b(we|you)'re\b", r"\1 are"),
    (r"\bi'm\b", "i am"),
    (r"\b(?:to|on|at) (the (?:[\w-]+ ){0,3}?[\w-]+)'s (left|right)(?: side)?\b", r"\2 of \1"),
    (r"[,;:!?()¿¡。，！？]|\.(?!\w)| [-–—] ", " , "),
    (rf"-(?=(?:most|left|right|side|colou?red|to|of|\w+est|and|{_ANY_COLOUR})\b)", " "),
    (r"\b(left|right|and)-", r"\1 "),
)
_QUOTED = re.compile(r"""(?<!\S)(?:"([^"]+)"|'([^']+)')(?!\w)""")
# Capitalised words after an article, with the small words between them: "the Lord of the Rings book".
_TITLE = re.compile(r"(?<=\b(?:the|The) )[A-Z][\w'-]*(?:(?: (?:an?|the|of|and|in|on|to|for|with))* [A-Z][\w'-]*)+")


def glued(name: str) -> str:
    return GLUE + GLUE.join(name.split())


def unglued(text: str) -> str:
    return " ".join(text.replace(GLUE, " ").split())


def with_titles_glued(text: str) -> str:
    """A text in which every word is capitalised has no titles."""
    if not any(word.islower() and len(word) > len("the") for word in text.split()):
        return text
    return _TITLE.sub(lambda title: glued(title[0]), text)


def _begins_a_name(rest: str) -> bool:
    word = rest.partition(" ")[0]
    if word.startswith(GLUE):
        return True
    if word in english.FUNCTION_WORDS or not any(map(str.isalnum, word)):
        return False
    if word.endswith("est") and word not in english.NOUNS_IN_EST:
        return False
    return not begins_a_foreign_relation(rest)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Matches whole words only. Each word of a cursor's text is followed by a space."""
    return re.compile(f"(?:{pattern}) ")


class Cursor:
    def __init__(self, text: str, names: Collection[str] = ()) -> None:
        """Each of `names` is taken whole, whatever words it has in it."""
        text = " ".join(text.lower().translate(str.maketrans("‘’“”", "''\"\"")).split())
        whole = _QUOTED.fullmatch(text)
        text = _QUOTED.sub(lambda quote: glued(quote[1] or quote[2]), text[1:-1] if whole else text)
        for name in sorted(map(str.lower, names), key=len, reverse=True):
            if name in text and not (name.isalpha() and _begins_a_name(name)):
                text = re.sub(rf"(?<![\w{GLUE}]){re.escape(name)}(?![\w{GLUE}])", lambda it: glued(it[0]), text)
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text)
        text = " ".join(text.split()) + " "
        self._text = re.sub(rf"(?<!\S)(?:{english.COMPOUNDS})(?= )", lambda name: glued(name[0]), text)
        self.position = 0

    @property
    def is_at_end(self) -> bool:
        return not self._text[self.position :].strip()

    def sees(self, pattern: str) -> bool:
        return _compiled(pattern).match(self._text, self.position) is not None

    def take(self, pattern: str) -> str:
        """The words that match here, which are then passed; or an empty string."""
        match = _compiled(pattern).match(self._text, self.position)
        if match is None:
            return ""
        self.position = match.end()
        return match[0].strip()

    def take_longest(self, patterns: Mapping[Key, str]) -> Key | None:
        """The key of the pattern that takes most words; of equals, the first."""
        best = None
        end = self.position
        for key, pattern in patterns.items():
            match = _compiled(pattern).match(self._text, self.position)
            if match and match.end() > end:
                best = key
                end = match.end()
        self.position = end
        return best

    def sees_a_name(self) -> bool:
        """Whether the next word may be part of a thing's name."""
        return _begins_a_name(self._text[self.position :])

    def sees_only_closing(self) -> bool:
        """Whether nothing is left but politeness and the like."""
        start = self.position
        while self.take(english.FURTHER_ORDER) or self.take(english.CLOSING):
            pass
        is_at_end = self.is_at_end
        self.position = start
        return is_at_end

    def take_word(self) -> str:
        return self.take(r"\S+")

    def refusal(self, start: int | None = None, why: str = CURE) -> InputError:
        """Names the words from `start`, or from here. At the end of the text, it names them all."""
        part = self._text[self.position if start is None else start :].strip(" ,") or self._text.strip(" ,")
        return InputError(f"{unglued(part).replace(' ,', ',')!r} is not understood: {why}")
