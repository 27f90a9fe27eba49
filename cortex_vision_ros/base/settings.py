"""How a parameter is declared. ROS descriptors, command-line options and the reference page derive from it."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

from cortex_vision_ros.base.errors import InputError

Self = TypeVar("Self", bound="Settings")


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


def setting(
    default: Any, help: str, unit: str = "", within: tuple[float, float] | None = None, choices: tuple[str, ...] = ()
) -> Any:
    return dataclasses.field(default=default, metadata={"about": About(help, unit, within, choices)})


@dataclass(frozen=True)
class Settings:
    """A stage's parameters. A value's type is that of its default: bool, int, float or str."""

    def __post_init__(self) -> None:
        for name, default, about in self.declared():
            object.__setattr__(self, name, _checked(name, getattr(self, name), type(default), about))

    @classmethod
    def declared(cls) -> list[tuple[str, Any, About]]:
        return [(field.name, field.default, field.metadata["about"]) for field in dataclasses.fields(cls)]

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    def changed(self: Self, values: Mapping[str, Any]) -> Self:
        for name in values:
            check_name(name, self.names(), "parameter")
        return dataclasses.replace(self, **values)


def check_name(name: str, known: list[str], kind: str) -> None:
    if name not in known:
        close = difflib.get_close_matches(str(name), known, 1)
        cure = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"there is no {kind} {name!r}: {cure}")


def _checked(name: str, value: Any, kind: type, about: About) -> Any:
    number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if number and (kind is float or (kind is int and value == int(value))):
        value = kind(value)
    elif type(value) is not kind or kind is float:
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[kind]
        raise InputError(f"{name} is {value!r}: give {wanted}")
    if (about.within and not about.within[0] <= value <= about.within[1]) or (
        about.choices and value not in about.choices
    ):
        raise InputError(f"{name} is {value!r}: give {'one of ' if about.choices else ''}{about.allowed}")
    return value
