"""What every module of the package shares."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

Progress = Callable[[int, int], "bool | None"]
"""Takes (done, total) during a long call, and stops it by returning False or by raising."""


class Resource:
    """Holds one of the library's objects until it is closed or collected."""

    _handle: object = None

    def close(self) -> None:
        """Let go of the object. Calls in progress, and whatever was built on it, still work."""
        self._handle = None

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._handle is None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            f"a ferry.{type(self).__name__} cannot be pickled or copied; "
            "create it in the process that uses it"
        )


def one_of(name: str, value: object, table: Mapping[Any, T]) -> T:
    """Look up an option that is given by its name."""
    try:
        return table[value]
    except (KeyError, TypeError):
        raise ValueError(f"{name}: {value!r} is none of {', '.join(map(str, table))}") from None


def integer(name: str, value: Any, least: int = 0) -> int:
    """Check a count or a position, so that it fits the library's 64 bits."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}: {value!r} is not an integer") from None
    if number < least:
        raise ValueError(f"{name} is {number}; it must be at least {least}")
    if number >> 63:
        raise ValueError(f"{name}: the number is too large")
    return number


def positive(name: str, value: Any) -> int | None:
    """Check an option whose default is None here and 0 in the library, so that 0 is refused."""
    return None if value is None else integer(name, value, 1)


def entries(get: Callable[[int], T]) -> Iterator[T]:
    """Walk one of the library's numbered lists."""
    try:
        yield from map(get, count())
    except EOFError:
        return
