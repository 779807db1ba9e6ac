"""The loaders that users hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from nock import _core
from nock._errors import Unsupported

if TYPE_CHECKING:
    from nock._load.engine import Engine

Item = TypeVar("Item")
Result = TypeVar("Result")
Same = TypeVar("Same")


def mapped(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    # With the builtin map, a StopIteration from the function would end the epoch in silence.
    return (function(item) for item in items)


class Sampler:
    """Takes the epoch from a trainer, such as Lightning, that looks for `sampler.set_epoch`."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    def set_epoch(self, epoch: int) -> None:
        """Set the loader's epoch, and that of an iterator that has given no batch yet."""
        # Lightning makes its iterator first, and names the epoch afterwards.
        self._engine.set_epoch(epoch, of_latest_pass=True)


class BaseLoader(Generic[Item]):
    """Gives an engine's batches, or what some functions make of each."""

    # If a validation loader has a sampler, Lightning expects this attribute too.
    batch_sampler = None

    def __init__(self, engine: "Engine", functions: Sequence[Callable[[Any], Any]] = ()) -> None:
        self._engine, self._functions = engine, functions

    def __iter__(self) -> Iterator[Item]:
        items: Iterator[Any] = self._engine.batches(self._engine.next_place())
        for function in self._functions:
            items = mapped(function, items)
        return items

    def __len__(self) -> int:
        """This rank's batches in a whole epoch. Raises `TypeError` if they cannot be known."""
        return self._engine.num_batches()

    def __bool__(self) -> bool:
        return True

    @property
    def num_rows(self) -> int:
        """This rank's rows in a whole epoch. Raises `TypeError` if they cannot be known."""
        return self._engine.num_rows()

    @property
    def sampler(self) -> Sampler:
        return Sampler(self._engine)

    def set_epoch(self, epoch: int) -> None:
        """Choose the shuffle of the passes that start from now on."""
        self._engine.set_epoch(epoch)

    def map(self, function: Callable[[Item], Result]) -> "BaseLoader[Result]":
        """Return a loader of the function's results. It runs on the thread that iterates."""
        if not callable(function):
            raise TypeError(f"map needs a function, not {type(function).__name__}")
        return BaseLoader(self._engine, (*self._functions, function))

    def state_dict(self) -> dict[str, Any]:
        """Return the epoch and the place after the latest batch, as a dict that survives JSON."""
        return self._engine.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass start at a saved place, unless another epoch is set before it.

        Any rank's state serves all, and their number may have changed. Raises `InvalidArgument`
        for the state of another source, or of arguments that give another order.
        """
        self._engine.load_state_dict(state)

    def close(self) -> None:
        """Stop every pass, and free what they and the cache hold."""
        self._engine.close()

    def __enter__(self: Same) -> Same:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Loader(BaseLoader[_core.Batch]):
    """Batches on a device, read ahead of their use. `nock.load` makes one."""

    @property
    def schema(self) -> Any:
        """The PyArrow schema of the batches. Finding it may open the source."""
        import pyarrow as pa

        return pa.schema(self)

    def __arrow_c_schema__(self) -> object:
        return self._engine.schema_capsule()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        with self._engine.exported() as reader:
            return reader.export_stream()

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, *, sync: bool | None = None, **kwargs: object
    ) -> object:
        if unknown := [name for name, value in kwargs.items() if value is not None]:
            raise Unsupported(f"unknown keyword {unknown[0]!r}")
        with self._engine.exported() as reader:
            return reader.export_device_stream(sync is not False)
