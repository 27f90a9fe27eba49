"""The parts of a request while they are being read."""

from dataclasses import dataclass, field, replace

from cortex_vision_ros.language import english
from cortex_vision_ros.language.cursor import unglued
from cortex_vision_ros.language.request import Description, Extreme, Look, Relation


@dataclass
class Name:
    """A Look while it is being read."""

    colour_words: list[str] = field(default_factory=list)
    colours: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    part_colours: list[str] = field(default_factory=list)
    use: str = ""

    def look(self) -> Look:
        colours = tuple(dict.fromkeys(self.colours))
        noun = unglued(" ".join(self.words))
        if self.use and (not noun or noun in english.VAGUE_NOUNS):
            return Look(self.use, "", colours, tuple(self.part_colours), is_a_use=True)
        if not noun and not self.parts:
            return Look(colours=colours)
        words = [" and ".join(self.colour_words), noun or "object", *self.parts, self.use]
        return Look(unglued(" ".join(words)), noun, colours, tuple(self.part_colours))


@dataclass
class Draft:
    """A Description while it is being read."""

    names: list[Name] = field(default_factory=lambda: [Name()])
    excluded: list[Description] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    extreme: Extreme | None = None
    rank: int = 0  # 0 until an ordinal is read
    preferred: str = ""

    def description(self) -> Description:
        looks = tuple(name.look() for name in self.names)
        # In "a cup, but not the biggest", it is the biggest cup that is ruled out.
        excluded = [
            replace(other, looks=looks) if other.looks == (Look(),) and not other.relations else other
            for other in self.excluded
        ]
        extreme = self.extreme and replace(self.extreme, rank=self.rank or 1)
        return Description(looks, tuple(excluded), tuple(self.relations), extreme, self.preferred)
