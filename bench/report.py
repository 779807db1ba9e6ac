"""Run the benchmarks of a build folder, print their tables, and draw the chart."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import runtimes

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
PEERS = ["Arrow C++", "PyTorch", "PyTorch, pinned", "CuPy"]
CONDITIONS = ["4 threads", "1 thread", "plain", "after idle", "plain, after idle", "fresh pages"]


def measure(build: Path) -> Results:
    results: Results = {}
    for program in sorted((build / "bench").glob("bench_*")):
        output = build / f"{program.name}.json"
        lines = subprocess.check_output([program, f"--benchmark_out={output}"], text=True)
        sys.stdout.writelines(line for line in lines.splitlines(True) if line.startswith("Pinned"))
        for entry in json.loads(output.read_text())["benchmarks"]:
            work, who = entry["name"].split("/")[0].split("|")
            results.setdefault(work, {})[who] = entry["real_time"]
    for work, who, time in runtimes.measure():
        results.setdefault(work, {})[who] = time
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
    ours, others = ["link", "nock"], ["nock, Python", *PEERS]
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


def draw(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nock", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8.5, 3.6), layout="constrained")
    for who, marker in zip(["nock", "nock, Python", *PEERS], "oDs^vP", strict=True):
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
    results = measure(arguments.build)
    stored.write_text(json.dumps(results, indent=1))
    print_transfers(results)
    print_exchanges(results)


if __name__ == "__main__":
    main()
