"""A loader's iterator, which goes on after an error that may be retried."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from nock._errors import Error, InvalidArgument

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
        self._items, self._has_failed = items, False

    def __next__(self) -> Item:
        if self._has_failed:
            raise InvalidArgument(
                "this pass ended at an error in the source, in a function of map, or while "
                "resuming, so it cannot go on; iterate the loader again"
            )
        try:
            item: Item | Retry = next(self._items)
        except Error as error:
            # To a caller who retries, a finished generator would look like the end of the epoch.
            self._has_failed = type(error).retryable
            raise
        if not isinstance(item, Retry):
            return item
        # The traceback must not keep the pass running once the caller has left the loop.
        del self
        raise item.errors.pop()

    def close(self) -> None:
        self._items.close()
