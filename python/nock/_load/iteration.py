"""A loader's iterator, which goes on after an error that may be retried."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Items = Generator[Any, None, None]


class Retry(NamedTuple):
    """Carries a retryable error through generators, which would end if it were raised in them."""

    errors: list[Exception]
    """The error is popped when it is raised, so that it forms no cycle with its traceback."""


def mapped(function: Callable[[Any], Any], items: Items) -> Items:
    # With the builtin map, a StopIteration from the function would end the epoch in silence.
    return (item if type(item) is Retry else function(item) for item in items)


class Iteration(Iterator[Item]):
    def __init__(self, items: Items, functions: Sequence[Callable[[Any], Any]]) -> None:
        for function in functions:
            items = mapped(function, items)
        self._items = items

    def __next__(self) -> Item:
        item: Item | Retry = next(self._items)
        if not isinstance(item, Retry):
            return item
        # The traceback must not keep the pass running once the caller has left the loop.
        del self
        raise item.errors.pop()

    def close(self) -> None:
        self._items.close()
