"""The tables of docs/performance.md, each made from the figures of one part of the benchmarks."""

import dataclasses
from collections.abc import Callable, Iterator

import busy
import running
import sharing
from loading import BY_HAND

# These are the figures of one part, by the work and then by who did it.
Figures = dict[str, dict[str, float]]

# Each is the most time that nock may take, as a multiple of the link's.
TRANSFER_TARGETS = {
    "upload 16 x 1,024 int64": 4,
    "upload 40 x 65,536 int32": 2.5,
    "upload 1,000 x 4,096 int32": 3,
    "upload 16 x 8 Mi int64": 1.12,
    "upload 1,024 rows of 16 x 8 Mi int64": 4,
    "download 40 x 65,536 int32": 2.5,
    "download 1,000 x 4,096 int32": 2.5,
    "download 16 x 8 Mi int64": 2.5,
}
PEERS = ["Arrow C++", "PyTorch", "PyTorch, pinned", "CuPy", "cuDF"]


@dataclasses.dataclass(frozen=True)
class Goal:
    """A figure with the range that it must lie in."""

    figure: float
    at_least: float = 0
    at_most: float = float("inf")

    def is_met(self) -> bool:
        return self.at_least <= self.figure <= self.at_most


# A row has its name, and a cell for each heading. A cell that was not measured is None.
Row = tuple[str, dict[str, Goal | float | None]]


def picked(figures: dict[str, float], *names: str) -> dict[str, Goal | float | None]:
    return {name: figures.get(name) for name in names}


def starting(figures: Figures, start: str) -> Iterator[tuple[str, dict[str, float]]]:
    return ((work, each) for work, each in figures.items() if work.startswith(start))


def transfers(figures: Figures) -> Iterator[Row]:
    for work, target in TRANSFER_TARGETS.items():
        times = figures[work]
        ratio = {"x link": Goal(times["nock"] / times["link"], at_most=target)}
        others = picked(times, "nock, Python", "PyArrow's export", *PEERS)
        yield work, {**picked(times, "link", "nock"), **ratio, **others}


def conditions(figures: Figures) -> Iterator[Row]:
    names = ["4 threads", "1 thread", "plain", "after idle", "plain, after idle", "fresh pages"]
    return ((work, picked(figures[work], *names)) for work in TRANSFER_TARGETS)


def layouts(figures: Figures) -> Iterator[Row]:
    base = figures["upload 32 MiB int64"]["nock"]
    for work, times in starting(figures, "upload 32 MiB"):
        ratio = {"x int64": Goal(times["nock"] / base, at_most=1.3)}
        others = picked(times, "4 threads", "1 thread", "plain")
        yield work, {**picked(times, "link", "nock"), **ratio, **others}


def exchanges(figures: Figures) -> Iterator[Row]:
    for work, times in starting(figures, "exchange"):
        ratio = Goal(times["Arrow C++"] / times["nock"], 4) if "Arrow C++" in times else None
        yield work, {**picked(times, "nock", "new schema", "Arrow C++"), "x faster": ratio}


def validation(figures: Figures) -> Iterator[Row]:
    for work, times in starting(figures, "validate"):
        yield work, {"GB/s": Goal(2**30 / times["nock"] / 1e3, 200)}


def checks(figures: Figures) -> Iterator[Row]:
    allocations, loop = "1,000 allocations and frees of 4 MiB", "20 kernels over 1 GiB"
    whole, any_ratio = f"{loop}, allocated and freed", float("inf")
    for name, work, base, who, target in [
        ("1,000 checked launches", "1,000 launches", "bare", "nock", 1.05),
        (f"{allocations}, on one stream", allocations, "bare", "nock", 1),
        ("The same, for use on any stream", allocations, "bare", "any stream", any_ratio),
        (f"{loop}, guard", loop, "off", "guard", 1.1),
        ("The same, canary", loop, "off", "canary", 1.5),
        ("The same, compute-sanitizer's memcheck", loop, "off", "sanitizer", any_ratio),
        ("With the buffer's allocation and free, guard", whole, "off", "guard", any_ratio),
        ("With the buffer's allocation and free, canary", whole, "off", "canary", any_ratio),
    ]:
        if who in (times := figures[work]):
            ratio = Goal(times[who] / times[base], at_most=target)
            yield name, {"plain": times[base], "checked": times[who], "x plain": ratio}


def matrices(figures: Figures) -> Iterator[Row]:
    plain, ours = (figures["two matrices"][who] for who in ("plain", "nock"))
    name = "65,536 rows from the host to two matrices"
    yield name, {"by hand": plain, "nock": ours, "x faster": Goal(plain / ours, 7)}


def kernels(figures: Figures) -> Iterator[Row]:
    for start, target in {"to_matrix": 70, "padded": 50}.items():
        for work, rates in starting(figures, start):
            copy, ours = rates["plain"] / 1e3, rates["nock"] / 1e3
            yield work, {"device copy": copy, "nock": ours, "%": Goal(100 * ours / copy, target)}


def share(rates: dict[str, float], who: str, target: float) -> Goal | None:
    return Goal(100 * rates[who] / rates["yardstick"], target) if "yardstick" in rates else None


def take_and_encode(figures: Figures) -> Iterator[Row]:
    for work, rates in figures.items():
        percent = share(rates, "nock", 100 if work.startswith("take") else 200)
        yield work, {"peer": rates.get("yardstick"), "nock": rates["nock"], "%": percent}


def from_tables(figures: Figures) -> Iterator[Row]:
    for work, rates in starting(figures, "a table"):
        has_strings = "string" in work
        cost = rates["shuffled, CPU s/GB"]
        cells = {
            "link": rates["yardstick"],
            "shuffled": rates["shuffled"],
            "%": share(rates, "shuffled", 55 if has_strings else 65),
            "CPU seconds a GB": cost if has_strings else Goal(cost, at_most=0.3),
            "in order": rates["in order"],
        }
        yield work, cells


def behind_a_step(figures: Figures) -> Iterator[Row]:
    for work, each in starting(figures, "behind a step"):
        yield work, {"cores": Goal(each["cores"], at_most=1)}


def from_parquet(figures: Figures) -> Iterator[Row]:
    for work, rates in starting(figures, "Parquet"):
        cells = {
            "PyArrow alone": rates["yardstick"],
            "shuffled": rates["shuffled"],
            "%": share(rates, "shuffled", 80),
            "in order": rates["in order"],
            "% in order": share(rates, "in order", 80),
        }
        yield work, cells | picked(rates, BY_HAND)


def from_cache(figures: Figures) -> Iterator[Row]:
    for work, rates in starting(figures, "a cached epoch"):
        percent = share(rates, "shuffled", 70 if "65,536" in work else 40)
        yield work, {"PyTorch": rates["yardstick"], "nock": rates["shuffled"], "%": percent}


def at_ten_times(figures: Figures) -> Iterator[Row]:
    for work, each in figures.items():
        if "ten times" in each:
            ratio = each["ten times"] / each["once"]
            yield work, {**picked(each, "once", "ten times"), "ratio": ratio}


def with_cudf(figures: Figures) -> Iterator[Row]:
    for work, rates in figures.items():
        cells = {
            "cuDF alone": rates["yardstick"],
            "nock": rates["shuffled"],
            "%": share(rates, "shuffled", 70),
            "cores": Goal(rates["shuffled, cores"], at_most=6),
        }
        yield work, cells | picked(rates, BY_HAND)


def between_processes(figures: Figures) -> Iterator[Row]:
    times = figures[sharing.WORK]
    ratio = Goal(times["pickled"] / times["shared"], 20)
    yield sharing.WORK, {**picked(times, "pickled", "shared"), "x faster": ratio}


def on_a_busy_gpu(figures: Figures) -> Iterator[Row]:
    for work in (busy.PENDING, busy.SIZES, busy.RETURN):
        yield work, picked(figures[work], "quiet", "loaded")


def under_nock_run(figures: Figures) -> Iterator[Row]:
    for work, times in figures.items():
        ratios = {
            "x plain": Goal(times["nock run"] / times["plain"], at_most=2),
            "x faster than memcheck": Goal(times["memcheck"] / times["nock run"], 15),
        }
        yield work, {**picked(times, *running.WAYS), **ratios}


# Each part has its tables, with the first heading of each. The page marks a table by its name.
TABLES: dict[str, dict[Callable[[Figures], Iterator[Row]], str]] = {
    "transfers": {
        transfers: "Microseconds",
        conditions: "Microseconds",
        layouts: "Microseconds",
        exchanges: "Microseconds",
        validation: "1 GiB",
    },
    "checks": {checks: "Microseconds"},
    "tensors": {matrices: "Microseconds", kernels: "GB/s"},
    "compute": {take_and_encode: "GB/s"},
    "loading": {
        from_tables: "GB/s",
        behind_a_step: "The whole process",
        from_parquet: "GB/s",
        at_ten_times: "Shuffled Parquet of clicks",
        from_cache: "GB/s",
    },
    "decoders": {with_cudf: "GB/s"},
    "sharing": {between_processes: "Microseconds"},
    "busy": {on_a_busy_gpu: "Microseconds"},
    "running": {under_nock_run: "Milliseconds"},
}


def text_of(cell: Goal | float | None) -> str:
    if cell is None:
        return ""
    figure = cell.figure if isinstance(cell, Goal) else cell
    return f"{figure:,.{(figure < 100) + (figure < 10)}f}"


def markdown(corner: str, rows: list[Row]) -> str:
    """A column in which nothing was measured is left out."""
    headings = [name for name in rows[0][1] if any(cells[name] is not None for _, cells in rows)]
    lines = [[corner, *headings], ["---", *("--:" for _ in headings)]]
    lines += [[work, *(text_of(cells[name]) for name in headings)] for work, cells in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def misses(rows: list[Row]) -> Iterator[str]:
    for work, cells in rows:
        for name, cell in cells.items():
            if isinstance(cell, Goal) and not cell.is_met():
                yield f"{work}: {name} is {text_of(cell)}, against {cell.at_least or cell.at_most}"
