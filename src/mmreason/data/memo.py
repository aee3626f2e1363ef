"""A cache of a method's results that a loader's worker process can be handed."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Memo(Generic[Result]):
    """`lru_cache` over a bound method can't be pickled. This can, and arrives empty."""

    def __init__(self, function: Callable[[str], Result], size: int) -> None:
        self._function, self._size, self._cached = function, size, lru_cache(size)(function)

    def __call__(self, key: str) -> Result:
        return self._cached(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._function, self._size)
