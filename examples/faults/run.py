"""Run every fault of the gallery under every layer of checks, and print which caught which."""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LAYERS = {
    "run": "`nock run`",
    "api": "API result",
    "launch": "Launch check",
    "execution": "Execution check",
    "canary": "Canary",
    "guard": "Guard",
    "sanitizer": "Sanitizer",
    "comparison": "Comparison",
}
# The hardware misses these, and nock must not need the sanitizer for them.
NEED_CHECKED_MODE = ["overrun-read", "overrun-write", "use-after-free"]
NEED_NOCK_RUN = [
    *NEED_CHECKED_MODE,
    "allocation-failure",
    "bad-launch-configuration",
    "copy-past-the-end",
    "double-free",
    "far-out-of-bounds",
    "leak",
]
SECONDS = 60


def under_nock(program: Path, fault: str, layer: str) -> tuple[str, str]:
    """The table's cell, and what was said."""
    mode = layer if layer in ("canary", "guard") else "off"
    done = subprocess.run(
        [program, fault, layer],
        env={**os.environ, "NOCK_MEMCHECK": mode},
        capture_output=True,
        text=True,
        timeout=SECONDS,
    )
    said = done.stdout + done.stderr
    if done.returncode:
        sys.exit(f"{fault} under {layer} could not run: {said}")
    return "yes" if "caught: " in said or (mode != "off" and "nock: " in said) else "", said


def under_nock_run(program: Path, fault: str) -> tuple[str, str]:
    """The cell names the flag that is needed, if the default run is clean."""
    for flag in ("", "--align 4", "--leaks"):
        done = subprocess.run(
            [sys.executable, "-m", "nock", "run", *flag.split(), "--", str(program), fault],
            capture_output=True,
            text=True,
            timeout=SECONDS,
        )
        if done.returncode > 1:
            sys.exit(f"{fault} under nock run could not run: {done.stderr}")
        if done.returncode:
            return f"`{flag}`" if flag else "yes", done.stderr
    return "", ""


def under_sanitizer(program: Path, fault: str, logs: Path) -> tuple[str, str]:
    options = ["--json", "-", "--logs", str(logs / fault), "--timeout", str(SECONDS)]
    done = subprocess.run(
        [sys.executable, "-m", "nock", "sanitize", *options, "--", str(program), fault, "none"],
        capture_output=True,
        text=True,
    )
    if done.returncode > 1:
        sys.exit(f"{fault} under the sanitizer could not run: {done.stderr}")
    tools = [run["tool"] for run in json.loads(done.stdout)["runs"] if run["findings"]]
    return ", ".join(tools), done.stderr


def complaints(table: dict[str, dict[str, str]]) -> list[str]:
    found = [f"nothing caught {f}" for f in table if f != "none" and not any(table[f].values())]
    found += [f"guard mode missed {f}" for f in NEED_CHECKED_MODE if not table[f]["guard"]]
    found += [f"nock run missed {f}" for f in NEED_NOCK_RUN if not table[f]["run"]]
    return found + [f"{layer} blamed a correct program" for layer in LAYERS if table["none"][layer]]


def markdown(table: dict[str, dict[str, str]]) -> str:
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    card = subprocess.check_output(query, text=True).strip().replace(", ", ", driver ")
    lines = [["Fault", *LAYERS.values()], ["---"] * (len(LAYERS) + 1)]
    lines += [[name.replace("-", " ").capitalize(), *row.values()] for name, row in table.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n*{card}*"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built fault_gallery")
    parser.add_argument("--verbose", action="store_true", help="also print what each layer said")
    parser.add_argument("--page", type=Path, help="also replace the table on this Markdown page")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    faults = subprocess.check_output([program], text=True).split()
    plain = program.with_name("plain_gallery")
    plain_faults = subprocess.check_output([plain], text=True).split()

    def run(fault: str, layer: str) -> tuple[str, str]:
        if layer == "run":
            return under_nock_run(plain, fault) if fault in plain_faults else ("", "")
        if layer == "sanitizer":
            return under_sanitizer(program, fault, program.parent / "sanitizer_logs")
        return under_nock(program, fault, layer)

    pairs = list(itertools.product(LAYERS, faults))
    table: dict[str, dict[str, str]] = {fault: {} for fault in faults}
    with ThreadPoolExecutor(min(12, os.cpu_count() or 1)) as pool:
        results = pool.map(lambda pair: run(pair[1], pair[0]), pairs)
        for (layer, fault), (cell, said) in zip(pairs, results, strict=True):
            table[fault][layer] = cell
            if cell and arguments.verbose:
                print(f"--- {fault}, {LAYERS[layer]}\n{said}")
    print(written := markdown(table))
    if problems := complaints(table):
        sys.exit("\n".join(problems))
    if page := arguments.page:
        before, _, after = re.split("(?s)(?<=<!-- faults -->)(.*?)(?=<!--)", page.read_text())
        page.write_text(f"{before}\n\n{written}\n\n{after}")


if __name__ == "__main__":
    main()
