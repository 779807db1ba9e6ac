"""Run the benchmarks of a build folder, print their tables, and draw the chart."""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import busy
import decoders
import loading
import running
import runtimes
import sharing
import tensors

import compute
import nock

Results = dict[str, dict[str, float]]

# The most that nock may take, as a multiple of the link.
TARGETS = {
    "upload 16 x 1,024 int64": 4,
    "upload 40 x 65,536 int32": 2.5,
    "upload 1,000 x 4,096 int32": 3,
    "upload 16 x 8 Mi int64": 1.12,
    "upload 1,024 rows of 16 x 8 Mi int64": 4,
    "download 40 x 65,536 int32": 2.5,
    "download 1,000 x 4,096 int32": 2.5,
    "download 16 x 8 Mi int64": 2.5,
}
LAYOUT_BASELINE = "upload 32 MiB int64"
LAYOUT_TARGET = 1.3
EXCHANGE_TARGET = 4
VALIDATION_TARGET = 200
SHARING_TARGET = 20
DECODER_TARGET = 70
DECODER_CORES = 6
RUN_TARGET = 2
RUN_SPEEDUP_TARGET = 15
# The least percentage of its yardstick that each kind of work must reach.
SHARE_TARGETS = {
    "a table of clicks": 65,
    "a table with string ids": 55,
    "Parquet": 80,
    "a cached epoch, 65,536": 70,
    "a cached epoch, 512": 40,
    "take": 100,
    "26 string columns": 200,
}
MODULES = {
    "transfers": runtimes,
    "tensors": tensors,
    "compute": compute,
    "loading": loading,
    "decoders": decoders,
    "sharing": sharing,
    "busy": busy,
    "running": running,
}
PEERS = ["Arrow C++", "PyTorch", "PyTorch, pinned", "CuPy", "cuDF"]
CONDITIONS = ["4 threads", "1 thread", "plain", "after idle", "plain, after idle", "fresh pages"]


def run_program(command: list[str | Path], output: Path, results: Results) -> None:
    lines = subprocess.check_output([*command, f"--benchmark_out={output}"], text=True)
    sys.stdout.writelines(line for line in lines.splitlines(True) if line.startswith("Pinned"))
    for entry in json.loads(output.read_text())["benchmarks"]:
        work, who = entry["name"].split("/")[0].split("|")
        results.setdefault(work, {})[who] = entry["real_time"]


def measure(build: Path, parts: list[str]) -> Results:
    results: Results = {}
    output = build / "latest_program.json"
    for part in parts:
        for name in PARTS[part][0]:
            if (build / "bench" / name).exists():
                run_program([build / "bench" / name], output, results)
    if "checks" in parts and shutil.which("compute-sanitizer"):
        run_program(["compute-sanitizer", build / "bench/bench_checks"], output, results)
    for part, module in MODULES.items():
        for work, who, figure in module.measure() if part in parts else ():
            results.setdefault(work, {})[who] = figure
    return results


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
        print("|", " | ".join(cells), "|")


def cells(times: dict[str, float], names: list[str]) -> list[str]:
    return [f"{times[n]:,.{int(times[n] < 100)}f}" if n in times else "" for n in names]


def at_most(ratio: float, target: float) -> list[str]:
    return [f"{ratio:.2f}", f"{target}" + ("" if ratio <= target else " (missed)")]


def at_least(figure: float, target: float) -> list[str]:
    return [
        f"{figure:,.{int(figure < 100)}f}",
        f"{target}" + ("" if figure >= target else " (missed)"),
    ]


def print_transfers(results: Results) -> None:
    ours, others = ["link", "nock"], ["nock, Python", "PyArrow's export", *PEERS]
    main = {work: results[work] for work in TARGETS}
    print_table(
        ["Microseconds", *ours, "x link", "target", *others],
        [
            [
                work,
                *cells(t, ours),
                *at_most(t["nock"] / t["link"], TARGETS[work]),
                *cells(t, others),
            ]
            for work, t in main.items()
        ],
    )
    print_table(
        ["Microseconds", *CONDITIONS], [[w, *cells(t, CONDITIONS)] for w, t in main.items()]
    )
    base = results[LAYOUT_BASELINE]["nock"]
    others = ["4 threads", "1 thread", "plain"]
    print_table(
        ["Microseconds", *ours, "x int64", "target", *others],
        [
            [work, *cells(t, ours), *at_most(t["nock"] / base, LAYOUT_TARGET), *cells(t, others)]
            for work, t in results.items()
            if work.startswith("upload 32 MiB")
        ],
    )


def print_exchanges(results: Results) -> None:
    rows = []
    for work, times in results.items():
        if work.startswith("exchange"):
            peer = times.get("Arrow C++")
            ratio = at_least(peer / times["nock"], EXCHANGE_TARGET) if peer else ["", ""]
            rows.append(
                [work, *cells(times, ["nock", "Arrow C++"]), *ratio, *cells(times, ["new schema"])]
            )
    print_table(
        ["Microseconds", "nock", "Arrow C++", "x faster", "target", "nock, new schema"], rows
    )
    print_table(
        ["1 GiB", "GB/s", "target"],
        [
            [work, *at_least(2**30 / times["nock"] / 1e3, VALIDATION_TARGET)]
            for work, times in results.items()
            if work.startswith("validate")
        ],
    )


def print_checks(results: Results) -> None:
    def row(name: str, work: str, base: str, who: str, target: float | None) -> list[str]:
        times = results[work]
        ratio = times[who] / times[base]
        verdict = at_most(ratio, target) if target else [f"{ratio:.2f}", ""]
        return [name, *cells(times, [base, who]), *verdict]

    allocations, loop = "1,000 allocations and frees of 4 MiB", "20 kernels over 1 GiB"
    rows = [
        ("1,000 launches", "1,000 launches", "bare", "nock", 1.05),
        (f"{allocations}, on one stream", allocations, "bare", "nock", 1),
        ("The same, for any stream", allocations, "bare", "any stream", None),
        (f"{loop}, guard", loop, "off", "guard", 1.1),
        ("The same, canary", loop, "off", "canary", 1.5),
        ("The same, compute-sanitizer's memcheck", loop, "off", "sanitizer", None),
        (
            "With the allocation and free, guard",
            f"{loop}, allocated and freed",
            "off",
            "guard",
            None,
        ),
        ("The same, canary", f"{loop}, allocated and freed", "off", "canary", None),
    ]
    print_table(
        ["Microseconds", "plain", "checked", "ratio", "target"],
        [row(*each) for each in rows if each[3] in results[each[1]]],
    )


def print_tensors(results: Results) -> None:
    times = results["two matrices"]
    print_table(
        ["Microseconds", "by hand", "nock", "x faster", "target"],
        [
            [
                "65,536 rows of 39 columns to two matrices",
                *cells(times, ["plain", "nock"]),
                *at_least(times["plain"] / times["nock"], 7),
            ]
        ],
    )
    rows = []
    for work, figures in results.items():
        if target := {"to_matrix": 70, "padded": 50}.get(work.partition(" ")[0]):
            rates = {who: figure / 1e3 for who, figure in figures.items()}
            share = at_least(100 * rates["nock"] / rates["plain"], target)
            rows.append([work, *cells(rates, ["plain", "nock"]), *share])
    print_table(["GB/s", "yardstick", "nock", "%", "target"], rows)


def print_shares(results: Results, ways: list[str]) -> None:
    """Print each way of doing each work, as a percentage of that work's yardstick."""
    rows = []
    for (work, rates), who in itertools.product(results.items(), ways):
        for start, target in SHARE_TARGETS.items():
            if work.startswith(start) and who in rates:
                yardstick, cpu = rates.get("yardstick"), rates.get(f"{who}, CPU s/GB")
                share = at_least(100 * rates[who] / yardstick, target) if yardstick else ["", ""]
                name = work if who == "nock" else f"{work}, {who}"
                cost = "" if cpu is None else f"{cpu:.2f}"
                rows.append([name, *cells(rates, ["yardstick", who]), *share, cost])
    print_table(["GB/s", "yardstick", "nock", "%", "target", "CPU s/GB"], rows)


def print_compute(results: Results) -> None:
    print_shares(results, ["nock"])


def print_loading(results: Results) -> None:
    print_shares(results, ["shuffled", "in order"])
    cores = results["behind a step of 10 ms"]["cores"]
    print_table(["Behind a step of 10 ms", "cores", "target"], [["clicks", *at_most(cores, 1)]])
    print_table(
        ["Parquet files", str(loading.FILES), str(10 * loading.FILES), "ratio"],
        [
            [work, *cells(t, ["once", "ten times"]), f"{t['ten times'] / t['once']:.2f}"]
            for work, t in results.items()
            if "ten times" in t
        ],
    )


def print_decoders(results: Results) -> None:
    rows = [
        [
            work,
            *cells(rates, ["yardstick", "shuffled"]),
            *at_least(100 * rates["shuffled"] / rates["yardstick"], DECODER_TARGET),
            *at_most(rates["shuffled, cores"], DECODER_CORES),
            *cells(rates, [decoders.BY_HAND]),
        ]
        for work, rates in results.items()
        if work.startswith("cuDF's Parquet")
    ]
    print_table(["GB/s", "cuDF alone", "nock", "%", "target", "cores", "target", "by hand"], rows)


def print_sharing(results: Results) -> None:
    times, ways = results[sharing.WORK], ["pickled", "shared"]
    ratio = at_least(times["pickled"] / times["shared"], SHARING_TARGET)
    print_table(
        ["Microseconds", *ways, "x faster", "target"], [[sharing.WORK, *cells(times, ways), *ratio]]
    )


def print_busy(results: Results) -> None:
    ways = ["quiet", "loaded"]
    works = [busy.PENDING, busy.SIZES, busy.RETURN]
    print_table(["Microseconds", *ways], [[work, *cells(results[work], ways)] for work in works])


def print_running(results: Results) -> None:
    rows = [
        [
            work,
            *cells(t, list(running.WAYS)),
            *at_most(t["nock run"] / t["plain"], RUN_TARGET),
            *at_least(t["memcheck"] / t["nock run"], RUN_SPEEDUP_TARGET),
        ]
        for work, t in results.items()
        if "nock run" in t
    ]
    print_table(["Milliseconds", *running.WAYS, "x plain", "target", "x faster", "target"], rows)


PARTS: dict[str, tuple[list[str], list[Callable[[Results], None]]]] = {
    "transfers": (
        ["bench_arrow", "bench_exchange", "bench_transfer"],
        [print_transfers, print_exchanges],
    ),
    "checks": (["bench_checks"], [print_checks]),
    "tensors": ([], [print_tensors]),
    "compute": ([], [print_compute]),
    "loading": ([], [print_loading]),
    "decoders": ([], [print_decoders]),
    "sharing": ([], [print_sharing]),
    "busy": ([], [print_busy]),
    "running": ([], [print_running]),
}


def draw(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nock", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8.5, 3.6), layout="constrained")
    for who, marker in zip(["nock", "nock, Python", *PEERS], "oDs^vPX", strict=True):
        works = [work for work in TARGETS if who in results[work]]
        ratios = [results[work][who] / results[work]["link"] for work in works]
        axes.scatter(ratios, works, marker=marker, label=who, zorder=3 if who == "nock" else 2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Time as a multiple of one pinned copy (lower is better)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.invert_yaxis()
    axes.grid(alpha=0.25)
    axes.legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder; results.json is written there")
    parser.add_argument("--chart", type=Path, help="only draw the stored results, to this SVG file")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part")
    arguments = parser.parse_args()
    stored = arguments.build / "results.json"
    if arguments.chart:
        draw(json.loads(stored.read_text()), arguments.chart)
        return
    try:
        nock.Device("cuda")
    except nock.DeviceUnavailable as error:
        sys.exit(f"The benchmarks need a GPU. {error}")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv"], check=True)
    parts = arguments.only or list(PARTS)
    results = measure(arguments.build, parts)
    stored.write_text(json.dumps(results, indent=1))
    for part in parts:
        for printer in PARTS[part][1]:
            printer(results)


if __name__ == "__main__":
    main()
