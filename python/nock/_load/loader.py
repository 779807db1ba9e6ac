"""The loaders that users hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from nock import _core
from nock._errors import Unsupported
from nock._load.iteration import Iteration

if TYPE_CHECKING:
    from nock._load.engine import Engine

Item = TypeVar("Item")
Result = TypeVar("Result")
Same = TypeVar("Same")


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

    batch_sampler = None
    """Always None. Lightning expects this attribute of a validation loader that has a `sampler`."""

    def __init__(self, engine: "Engine", functions: Sequence[Callable[[Any], Any]] = ()) -> None:
        self._engine, self._functions = engine, functions

    def __iter__(self) -> Iterator[Item]:
        """Start a pass over the epoch. Leaving the loop stops its threads and frees what they hold.

        Each batch stays valid for as long as you keep it. The loop raises `FileError` for a file
        that cannot be read, `OutOfMemory` if a batch has no room, and `InvalidArgument` once the
        loader is closed. An exception from your own source or transform reaches you unchanged.
        After a `retryable` error of the loader's own, the iterator can go on.
        """
        return Iteration(self._engine.batches(self._engine.next_place()), self._functions)

    def __len__(self) -> int:
        """Return the number of batches that this rank gets in an epoch.

        Raises `TypeError` if the loader has no `rows`, or if `num_rows` cannot be known.
        """
        return self._engine.num_batches()

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        from nock._load.description import loader_text

        return loader_text(self._engine, len(self._functions))

    @property
    def num_rows(self) -> int:
        """The number of rows that this rank gets in an epoch. Finding it may open the source.

        Raises `TypeError` if the source is a stream, or if a transform changes the number of rows.
        """
        return self._engine.num_rows()

    @property
    def sampler(self) -> Sampler:
        """An object whose `set_epoch` lets a trainer, such as Lightning, set the loader's epoch."""
        return Sampler(self._engine)

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch of the passes that start from now on. Each epoch has its own shuffle.

        Raises `InvalidArgument` for a negative epoch.
        """
        self._engine.set_epoch(epoch)

    def map(self, function: Callable[[Item], Result]) -> "BaseLoader[Result]":
        """Return a loader that gives `function(batch)` in place of each batch.

        The function runs on the thread that iterates. The two loaders share their length, epoch and
        state, and closing one closes both.
        """
        if not callable(function):
            raise TypeError(f"map needs a function, not {type(function).__name__}")
        return BaseLoader(self._engine, (*self._functions, function))

    def state_dict(self) -> dict[str, Any]:
        """Return the epoch and the place after your latest batch, in a new dict that JSON can hold.

        Raises `InvalidArgument` if a `DataLoader`'s workers are reading this loader, since only
        they know its place.
        """
        return self._engine.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass start at a saved place, unless you first set another epoch.

        One rank's state serves all ranks, even if the number of ranks has changed. Raises
        `InvalidArgument` if the state is from another source, or from arguments that give another
        order.
        """
        self._engine.load_state_dict(state)

    def close(self) -> None:
        """Stop every pass, and free what they and the cache hold. Your batches stay valid."""
        self._engine.close()

    def __enter__(self: Same) -> Same:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Loader(BaseLoader[_core.Batch]):
    """An iterable of batches on a device, which reads ahead of your loop. `nock.load` makes one.

    Each loop over it is a new *pass*. Other libraries can also read it as an Arrow stream. To free
    what it holds, call `close` or use it in a `with` block.
    """

    @property
    def schema(self) -> Any:
        """The batches' `pyarrow.Schema`. Finding it may open the source, and raise `FileError`."""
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
