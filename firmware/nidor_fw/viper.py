"""The names that viper code uses, for CPython and the type checker.

MicroPython's compiler knows them by spelling, so a bundle leaves this module and its import out.
"""

from array import array
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])
_Constant = TypeVar("_Constant", int, str)

if TYPE_CHECKING:
    ptr8: TypeAlias = bytearray
    ptr16: TypeAlias = array[int]
    ptr32: TypeAlias = array[int]
else:
    ptr8, ptr16, ptr32 = bytearray, array, array


class micropython:
    @staticmethod
    def viper(function: _Function) -> _Function:
        return function

    native = viper


def const(value: _Constant) -> _Constant:
    return value


def skip(words: ptr16, count: int) -> ptr16:
    """What follows the first `count` words. Use it only as `pointer = skip(pointer, count)`.

    In viper a bundle makes that statement one addition. Viper keeps a function's first two
    arguments in registers, so walking them takes a third of the work of `words[at]`. A pointer
    that has skipped must not be passed to another function, since bytecode has no such thing.
    """
    return memoryview(words)[count:]  # type: ignore[return-value]  # A cast would cost a call.
