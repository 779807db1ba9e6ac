"""Run the benchmarks of a build folder, and write their tables and charts into the docs."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import busy
import charts
import decoders
import doc_tables
import loading
import running
import runtimes
import sharing
import tensors
from doc_tables import TABLES, Figures
from loading import Figure

import compute
import nock

DOCS = Path(__file__).parents[1] / "docs"
PROGRAMS = {
    "transfers": ["bench_arrow", "bench_exchange", "bench_transfer"],
    "checks": ["bench_checks"],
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


class Part(TypedDict):
    card: str
    figures: Figures


def run_program(command: list[str | Path], output: Path) -> Iterator[Figure]:
    lines = subprocess.check_output([*command, f"--benchmark_out={output}"], text=True)
    sys.stdout.writelines(line for line in lines.splitlines(True) if line.startswith("Pinned"))
    for entry in json.loads(output.read_text())["benchmarks"]:
        work, who = entry["name"].split("/")[0].split("|")
        yield work, who, entry["real_time"]


def run_part(build: Path, part: str) -> Iterator[Figure]:
    output = build / "latest_program.json"
    for name in PROGRAMS.get(part, []):
        if (build / "bench" / name).exists():
            yield from run_program([build / "bench" / name], output)
    if part == "checks" and shutil.which("compute-sanitizer"):
        yield from run_program(["compute-sanitizer", build / "bench/bench_checks"], output)
    if part in MODULES:
        yield from MODULES[part].measure()


def measure(build: Path, part: str) -> Part:
    try:
        nock.Device("cuda")
    except nock.DeviceUnavailable as error:
        sys.exit(f"The benchmarks need a GPU. {error}")
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    card = subprocess.check_output(query, text=True).strip().replace(", ", ", driver ")
    figures: Figures = {}
    for work, who, figure in run_part(build, part):
        print(f"{work}, {who}: {figure:,.2f}", file=sys.stderr)
        figures.setdefault(work, {})[who] = figure
    return {"card": card, "figures": figures}


def write_tables(name: str, part: Part, page: Path) -> None:
    """Replace each of the part's tables on the page, and print it with the targets it missed."""
    text = page.read_text()
    for table, corner in TABLES[name].items():
        if rows := list(table(part["figures"])):
            written = f"{doc_tables.markdown(corner, rows)}\n*{part['card']}*\n"
            print(written, *(f"Missed: {each}" for each in doc_tables.misses(rows)), "", sep="\n")
            before, _, after = re.split(f"(?s)(?<=<!-- {table.__name__} -->)(.*?)(?=<!--)", text)
            text = f"{before}\n\n{written}\n{after}"
    page.write_text(text)


def draw_charts(parts: dict[str, Part]) -> None:
    figures = {work: each for part in parts.values() for work, each in part["figures"].items()}
    if "transfers" in parts:
        charts.draw_transfers(figures, DOCS / "performance.svg")
    if "loading" in parts:
        charts.draw_job(figures, DOCS / "job.svg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, which keeps results.json")
    parser.add_argument("--only", choices=TABLES, action="append", help="run only this part")
    parser.add_argument("--stored", action="store_true", help="run nothing, and use results.json")
    arguments = parser.parse_args()
    stored = arguments.build / "results.json"
    parts: dict[str, Part] = json.loads(stored.read_text()) if stored.exists() else {}
    for name in arguments.only or list(parts if arguments.stored else TABLES):
        if not arguments.stored:
            parts[name] = measure(arguments.build, name)
            stored.write_text(json.dumps(parts, indent=1))
        write_tables(name, parts[name], DOCS / "performance.md")
    draw_charts(parts)


if __name__ == "__main__":
    main()
