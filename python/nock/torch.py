"""A loader as a PyTorch dataset. This module imports PyTorch, and `import nock` does not."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic

import torch.utils.data

from nock._errors import InvalidArgument
from nock._load.arguments import Arguments
from nock._load.engine import OPENED_BY_WORKER, Engine
from nock._load.loader import BaseLoader, Item
from nock._load.sources.streams import StreamSource
from nock._load.state import Place

__all__ = ["dataset"]


class _Dataset(torch.utils.data.IterableDataset, Generic[Item]):  # type: ignore[misc]
    def __init__(self, loader: BaseLoader[Item]) -> None:
        self._loader, engine = loader, loader._engine
        self._process = os.getpid()
        self._in_worker: BaseLoader[Item] | None = None
        # Persistent workers outlive an epoch, so they learn of the next through shared memory.
        engine.counters = torch.as_tensor(engine.counters, device="cpu").share_memory_()

    def __reduce__(self) -> tuple[object, ...]:
        engine = self._loader._engine
        _refuse_stream(engine.arguments)
        # A spawned worker has no process group to ask for its rank.
        engine.find_rank()
        arguments = dataclasses.replace(engine.arguments, finds_rank=False)
        place = engine.place if engine.resumes else None
        return _rebuilt, (arguments, self._loader._functions, engine.counters, place)

    def _own_loader(self) -> BaseLoader[Item]:
        """Return the loader, or in a worker a new one for that worker's part of the batches."""
        if (worker := torch.utils.data.get_worker_info()) is None:
            return self._loader
        engine = self._loader._engine
        if engine.resumes:
            raise InvalidArgument(
                "a DataLoader's workers cannot resume from the loader's own state; "
                "use num_workers=0, or torchdata's StatefulDataLoader and its state"
            )
        _refuse_stream(engine.arguments)
        if self._in_worker is None:
            own = Engine(self._arguments_of(worker), engine.counters, is_worker=True)
            self._in_worker = BaseLoader(own, self._loader._functions)
        return self._in_worker

    def _arguments_of(self, worker: Any) -> Arguments:
        engine = self._loader._engine
        source, kind = engine.source, type(engine.source.data).__name__
        if not source.survives_fork and self._process != os.getpid():
            raise InvalidArgument(
                f"a {kind} may hang in a forked worker; "
                "pass multiprocessing_context='spawn' or num_workers=0 to the DataLoader"
            )
        arguments = dataclasses.replace(engine.arguments, has_local_codes=True)
        if source.is_countable:
            return arguments.with_order(worker=worker.id, workers=worker.num_workers)
        is_torchs = isinstance(source.data, torch.utils.data.IterableDataset)
        if is_torchs and type(source) is StreamSource and worker.num_workers > 1:
            raise InvalidArgument(
                f"this {kind} may split itself among the workers, but only the first reads a "
                "stream; pass num_workers=1 to the DataLoader"
            )
        if isinstance(source, StreamSource) and worker.id == 0:
            # The pass of an earlier worker has left no trace in this copy of the source.
            source.passes += int(engine.counters[OPENED_BY_WORKER])
            engine.counters[OPENED_BY_WORKER] = 1
        # The source may hold the stream's first batch, from which it took the schema.
        return dataclasses.replace(
            arguments.with_order(worker=worker.id), open_source=lambda: source
        )

    def __iter__(self) -> Iterator[Item]:
        loader = self._own_loader()
        order = loader._engine.arguments.order
        # A stream cannot be split, so the first worker reads all of it.
        return iter(loader if order.worker < order.workers else ())

    def __len__(self) -> int:
        return len(self._loader)

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        return self._own_loader().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._own_loader().load_state_dict(state)


def _refuse_stream(arguments: Arguments) -> None:
    if arguments.stream is not None:
        raise InvalidArgument(
            "a stream belongs to one process, so a DataLoader's workers cannot use the "
            "loader's; pass num_workers=0, or leave out stream and release"
        )


def _rebuilt(
    arguments: Arguments,
    functions: Sequence[Callable[[Any], Any]],
    counters: Any,
    place: Place | None,
) -> _Dataset[Any]:
    engine = Engine(arguments, counters)
    if place:
        engine.place, engine.resumes = place, True
    return _Dataset(BaseLoader(engine, functions))


def dataset(loader: BaseLoader[Item]) -> _Dataset[Item]:
    """Return an `IterableDataset` of the loader's batches, for a `DataLoader(batch_size=None)`.

    It gives each row once, however many workers there are. It keeps the loader alive, and has the
    loader's length, `set_epoch`, `state_dict` and `load_state_dict`.

    Raises `TypeError` unless `loader` comes from `nock.load`. A worker raises `InvalidArgument` if
    the loader has a `stream`, or was resumed from its own state.
    """
    if not isinstance(loader, BaseLoader):
        raise TypeError(f"dataset needs a loader from nock.load, not {type(loader).__name__}")
    return _Dataset(loader)
