"""This module describes a loader by its arguments alone, so that printing one reads nothing."""

import os
import re
from collections.abc import Iterator

from nock._display import aligned, counted, first_few
from nock._load.engine import Engine
from nock._load.sources import Source
from nock._load.sources.files import FileSource


def loader_text(engine: Engine, maps: int) -> str:
    """`maps` is the number of functions that `map` has added."""
    status = "closed" if engine.is_closed else f"epoch {engine.epoch}"
    return "\n".join([f"<nock.Loader: {status}>", *aligned(facts(engine, maps))])


def facts(engine: Engine, maps: int) -> Iterator[tuple[str, str]]:
    arguments, order = engine.arguments, engine.arguments.order
    devices = arguments.device if isinstance(arguments.device, list | tuple) else [arguments.device]
    yield "source", source_text(engine.source)
    yield "device", " or ".join(map(str, devices))
    yield "batches", counted(order.rows, "row") + " each" if order.rows else "as in the source"
    if engine.source.selection.columns:
        yield "columns", first_few(engine.source.selection.columns)
    if arguments.categories:
        yield "codes", first_few(list(arguments.categories))
    if order.shuffle:
        window = f", in windows of {counted(arguments.window, 'row')}" if arguments.window else ""
        yield "shuffle", f"seed {order.seed}{window}"
    if order.ranks > 1 or arguments.finds_rank:
        yield "shard", "auto" if arguments.finds_rank else f"rank {order.rank} of {order.ranks}"
    others = {
        "a filter": engine.source.selection.filter is not None,
        "a transform": arguments.transform is not None,
        "a cache": order.cache,
        f"remainder={order.remainder!r}": order.remainder != "keep",
        f"decoder={arguments.decoder!r}": arguments.decoder != "pyarrow",
        counted(maps, "mapped function"): maps > 0,
    }
    if chosen := [name for name, is_on in others.items() if is_on]:
        yield "with", ", ".join(chosen)


def source_text(source: Source) -> str:
    items = source.data if isinstance(source.data, list) else [source.data]
    if isinstance(source, FileSource):
        return first_few([without_secrets(os.fsdecode(each)) for each in items])
    return first_few([type(each).__name__ for each in items])


def without_secrets(path: str) -> str:
    """A URI may have a password before its host, or a token in its query."""
    if "://" not in path:
        return path
    # A password may have a slash in it, so a colon before the first one counts as its start.
    return re.sub(r"(?<=://)([^/?]*:[^?]*|[^/?]*)(?=@)|(?<=\?).+", "...", path, flags=re.S)
