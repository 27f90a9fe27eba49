"""How a parameter is declared. ROS descriptors, command-line options and the reference page derive from it."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, TypeVar

from cortex_vision_ros.base.errors import InputError

Self = TypeVar("Self", bound="Settings")
Value = TypeVar("Value", bool, int, float, str)

MAX_TEXT_LENGTH = 4096  # characters: Linux's longest path
TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class About:
    help: str
    unit: str = ""
    within: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        if self.within:
            return f"{self.within[0]:g} to {self.within[1]:g} {self.unit}".strip()
        return ", ".join(choice or "''" for choice in self.choices)


class Declared(NamedTuple):
    name: str
    default: object
    about: About


def setting(
    default: Value, help: str, unit: str = "", within: tuple[float, float] | None = None, choices: tuple[str, ...] = ()
) -> Value:
    """A field of a `Settings`."""
    return dataclasses.field(default=default, metadata={"about": About(help, unit, within, choices)})


@dataclass(frozen=True)
class Settings:
    """A stage's parameters. A value's type is that of its default: bool, int, float or str."""

    def __post_init__(self) -> None:
        for name, default, about in self.declared():
            value = _as_type(name, getattr(self, name), type(default))
            _check_allowed(name, value, about)
            object.__setattr__(self, name, value)

    @classmethod
    def declared(cls) -> list[Declared]:
        return [Declared(field.name, field.default, field.metadata["about"]) for field in dataclasses.fields(cls)]

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def about(cls, name: str) -> About:
        return next(declared.about for declared in cls.declared() if declared.name == name)

    def changed(self: Self, values: Mapping[str, object]) -> Self:
        for name in values:
            check_name(name, self.names(), "parameter")
        return dataclasses.replace(self, **values)


def check_name(name: str, known: list[str], kind: str) -> None:
    """Raises an InputError that offers the nearest of the known names."""
    if name not in known:
        close = difflib.get_close_matches(str(name), known, 1)
        cure = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"there is no {kind} {name!r:.200}: {cure}")


def _as_type(name: str, value: object, kind: type) -> object:
    if kind in (bool, str) and type(value) is kind:
        return value
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        number = float(value)
        if kind is float:
            return number
        if kind is int and number.is_integer():
            return int(number)
    raise InputError(f"{name} is {value!r:.200}: give {TYPE_NAMES[kind]}")


def _check_allowed(name: str, value: object, about: About) -> None:
    if isinstance(value, str) and (len(value) > MAX_TEXT_LENGTH or "\0" in value):
        raise InputError(f"{name} is {value!r:.60}: give at most {MAX_TEXT_LENGTH} characters of text")
    if about.within and isinstance(value, int | float) and not about.within[0] <= value <= about.within[1]:
        raise InputError(f"{name} is {value!r}: give {about.allowed}")
    if about.choices and value not in about.choices:
        raise InputError(f"{name} is {value!r:.200}: give one of {about.allowed}")
