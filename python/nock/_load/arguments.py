"""The checked arguments of `nock.load`, from which any process can make the same loader."""

import dataclasses
import operator
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from nock import _core
from nock._encode import Encoder
from nock._errors import InvalidArgument
from nock._load.plan import Order

if TYPE_CHECKING:
    from nock._load.sources import Source

REMAINDERS = ["keep", "drop", "pad"]


@dataclasses.dataclass(frozen=True)
class Arguments:
    open_source: Callable[[], "Source"]
    device: "_core._Destination"
    order: Order
    window: int | None
    prefetch: int
    max_bytes: int | None
    categories: dict[str, Encoder | _core.Column]
    decoder: str
    transform: Callable[[Any], object] | None
    has_local_codes: bool
    """True if another loader has read some of the rows, and so may have given out other codes."""
    finds_rank: bool
    stream: "_core._Stream | None"
    release: Literal["context", "stream"]

    def with_order(self, **changes: Any) -> "Arguments":
        return dataclasses.replace(self, order=dataclasses.replace(self.order, **changes))

    def pipeline(self, decoder_bytes: int) -> _core.Pipeline:
        """Return the C++ pipeline, with what the decoder has left of `max_bytes`."""
        coded = self.categories.items()
        return _core.Pipeline(
            self.device,
            self.order.rows,
            self.prefetch,
            self.max_bytes and self.max_bytes - decoder_bytes,
            REMAINDERS.index(self.order.remainder),
            self.order.shuffle,
            self.window,
            self.order.window_seed,
            {name: it for name, it in coded if isinstance(it, _core.Column)},
            self.has_local_codes,
            {name: it for name, it in coded if not isinstance(it, _core.Column)},
            self.order.cache,
            self.stream,
            self.release,
        )

    def stored(self) -> dict[str, Any]:
        """Return those that a stored state must agree with, since they decide the order."""
        order = self.order
        return {
            "rows": order.rows,
            "shuffle": self.window or order.shuffle,
            "seed": order.seed,
            "remainder": order.remainder,
            "cache": order.cache,
            "num_workers": order.workers,
            "worker": order.worker,
            # Without `rows`, the cap decides where a large row group is cut into batches.
            "max_bytes": self.max_bytes if order.rows is None else None,
        }


def int_in_range(name: str, value: Any, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not least <= number < 2**63:
        raise InvalidArgument(f"{name} must be from {least} to 2**63 - 1, not {number}")
    return number


def checked_shard(shard: object) -> tuple[int, int]:
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be (index, count) or 'auto', not {shard!r}")
    index = int_in_range("a shard's index", shard[0], 0)
    if index >= (count := int_in_range("the number of shards", shard[1], 1)):
        raise InvalidArgument(f"a shard's index must be below their number, but shard is {shard}")
    return index, count


def shard_of_process() -> tuple[int, int]:
    """Return this process's rank and the number of ranks, for `shard="auto"`."""
    # A program that has not imported it has no process group.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    rank, ranks = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if rank in ("", "0") and ranks in ("", "1"):
        return 0, 1
    if not (rank.isdecimal() and ranks.isdecimal() and int(rank) < int(ranks)):
        raise InvalidArgument(
            f"shard='auto' found no process group, and RANK={rank!r} is not a rank of "
            f"WORLD_SIZE={ranks!r}; set both, or pass shard=(index, count)"
        )
    return int(rank), int(ranks)
