"""A request once it is understood: what each thing looks like, and how the things stand."""

from collections.abc import Iterator
from dataclasses import dataclass

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


@dataclass(frozen=True)
class Look:
    """What can be judged from one object's own picture. With no field set, anything fits."""

    text: str = ""  # as the model is given it: "red mug with a white handle"
    noun: str = ""  # its kind alone: "mug"
    colours: tuple[str, ...] = ()  # that it has all of
    part_colours: tuple[str, ...] = ()  # that some part of it has
    is_a_use: bool = False  # the text is a purpose: "to drink from"


@dataclass(frozen=True)
class Relation:
    name: str  # a key of geometry.RELATIONS
    anchors: tuple["Description", ...]  # two for "between", and otherwise one
    is_negated: bool = False


@dataclass(frozen=True)
class Extreme:
    """Chooses one of the things that fit the rest of a description."""

    name: str  # a key of geometry.MEASURES, or "middle"; with an anchor, "nearest" or "farthest"
    rank: int = 1  # 2 for the second biggest
    anchor: "Description | None" = None  # from which the distance is taken, in place of the camera


@dataclass(frozen=True)
class Description:
    looks: tuple[Look, ...] = (Look(),)  # it has any one of them
    excluded: tuple["Description", ...] = ()  # it is none of these
    relations: tuple[Relation, ...] = ()
    extreme: Extreme | None = None
    preferred: str = ""  # a key of geometry.MEASURES that only sorts the answers: "biggest" for "a big cup"

    @property
    def is_plain(self) -> bool:
        """Whether each object can be judged without the others' boxes."""
        return self == Description(self.looks)

    def all_looks(self) -> Iterator[Look]:
        """Its own, and those of every other thing that it mentions."""
        yield from self.looks
        others = [*self.excluded, *(anchor for relation in self.relations for anchor in relation.anchors)]
        if self.extreme and self.extreme.anchor:
            others.append(self.extreme.anchor)
        for other in others:
            yield from other.all_looks()


def reading_of(description: Description) -> str:
    """One sentence that shows a user how the request was read. What the model judges is in quotes."""
    return f"Looking for {_spelt_out(description)}."


def _spelt_out(description: Description) -> str:
    text = " or ".join(map(_look_spelt_out, description.looks))
    clauses = [_relation_spelt_out(relation) for relation in description.relations]
    clauses += [f"not {_nested(other).removeprefix('anything ')}" for other in description.excluded]
    if clauses:
        text += f" that is {' and '.join(clauses)}"
    if extreme := description.extreme:
        rank = "" if extreme.rank == 1 else f"{ORDINALS[extreme.rank - 1]} "
        text += f", and of those the {rank}{extreme.name}"
        if extreme.anchor:
            text += f" {'to' if extreme.name == 'nearest' else 'from'} {_nested(extreme.anchor)}"
    elif description.preferred:
        text += f", the {description.preferred} first"
    return text


def _nested(description: Description) -> str:
    return _spelt_out(description) if description.is_plain else f"({_spelt_out(description)})"


def _look_spelt_out(look: Look) -> str:
    if look.is_a_use:
        return " ".join(["something", *look.colours, f'"{look.text}"'])
    if look.text:
        return f'"{look.text}"'
    return f"anything {' and '.join(look.colours)}".strip()


def _relation_spelt_out(relation: Relation) -> str:
    text = f"{relation.name} {' and '.join(map(_nested, relation.anchors))}"
    return f"not {text}" if relation.is_negated else text
