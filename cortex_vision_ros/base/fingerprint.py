"""A digest of everything that a kernel's machine code is made from, and of nothing else.

Numba freezes into a kernel the constants that it reads and the functions that it calls, from whatever file. So the
digest follows the names in its bytecode. Paths, dates, line numbers and comments play no part.
"""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import llvmlite
import numba
import numpy as np
from numba.core import config, types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

# No name leads to the operators that simd.py overloads. It is read at import, as an upgrade may replace it later.
_VECTOR_OPERATIONS = hashlib.sha256(Path(__file__).with_name("simd.py").read_bytes()).hexdigest()


def fingerprint(function: Callable[..., object], argument_types: Iterable[types.Type], options: object) -> str:
    """32 hexadecimal digits. `options` is whatever else shapes the code, such as the CPU, and has a stable repr."""
    versions = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
    numba_settings = (config.OPT, config.BOUNDSCHECK)
    facts = [
        repr((versions, numba_settings, options)),
        _VECTOR_OPERATIONS,
        *_describe_types(argument_types),
        *_Walk(_package_of(function.__module__)).describe(function),
    ]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()[:32]


def _package_of(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


def _describe_types(numba_types: Iterable[types.Type]) -> Iterator[str]:
    for numba_type in numba_types:
        yield str(numba_type)
        if isinstance(numba_type, types.BaseNamedTuple):
            yield repr((numba_type.instance_class.__module__, numba_type.fields))
        if isinstance(numba_type, types.BaseTuple):
            yield from _describe_types(numba_type.types)


class _Walk:
    """Describes a value and all that it leads to. Libraries' functions and modules are known by name alone."""

    def __init__(self, package: str) -> None:
        self._own_packages = {package, _package_of(__name__)}
        self._described: set[FunctionType] = set()

    def describe(self, value: object) -> Iterator[str]:
        if isinstance(value, Dispatcher):
            yield repr(sorted(value.targetoptions.items()))
            yield from self.describe(value.py_func)
        elif isinstance(value, _Intrinsic):
            yield from self.describe(value._defn)
        elif isinstance(value, FunctionType):
            yield from self._describe_function(value)
        elif isinstance(value, CodeType):
            yield repr((value.co_code, getattr(value, "co_exceptiontable", None), value.co_argcount))
            yield repr((value.co_names, value.co_varnames))
            yield from self.describe(value.co_consts)
        elif isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, np.ndarray):
            yield repr((value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).hexdigest()))
        elif isinstance(value, tuple):
            yield repr((len(value), getattr(value, "_fields", None)))
            for item in value:
                yield from self.describe(item)
        elif isinstance(value, frozenset):
            yield repr(sorted(map(repr, value)))
        elif isinstance(value, EnumMeta):
            yield repr(dict(value.__members__))
        elif isinstance(value, type):  # perhaps a named tuple
            yield repr((value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)))
        else:
            yield repr((type(value), value))

    def _describe_function(self, function: FunctionType) -> Iterator[str]:
        yield f"{function.__module__}.{function.__qualname__}"
        if function in self._described or _package_of(function.__module__) not in self._own_packages:
            return
        self._described.add(function)
        enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
        yield from self.describe((function.__code__, function.__defaults__, enclosed))
        yield from self._describe_names(sorted(_names_in(function.__code__)), function.__globals__, frozenset())

    def _describe_names(
        self, names: list[str], namespace: dict[str, object], entered: frozenset[ModuleType]
    ) -> Iterator[str]:
        """Bytecode lists globals and attributes together, so each name is also tried on each module of ours."""
        for name in names:
            if name not in namespace:
                continue
            value = namespace[name]
            yield name
            yield from self.describe(value)
            if not isinstance(value, ModuleType) or value in entered:
                continue
            if _package_of(value.__name__) in self._own_packages:
                yield from self._describe_names(names, vars(value), entered | {value})


def _names_in(code: CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
