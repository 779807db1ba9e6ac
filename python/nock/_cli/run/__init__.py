"""`nock run` runs any program with interposer/ in front of the CUDA driver, and reports on it."""

import argparse
import dataclasses
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from nock import _core
from nock._cli import checked_command
from nock._cli.run import core_dumps, records
from nock._cli.run.report import Report
from nock._cli.terminal import printable
from nock._process_tree import kill_tree

LIBRARY = Path(_core.__file__).with_name("libnock_run.so")


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Run COMMAND and its children with guarded GPU memory, and report their faults and the\n"
        "CUDA calls that failed. The program needs no rebuild."
    )
    add = parser.add_argument
    add(
        "--align",
        type=int,
        choices=[2**power for power in range(9)],
        metavar="N",
        help="align buffers to only N bytes, to catch reads just past the end too",
    )
    add("--leaks", action="store_true", help="report buffers that are never freed")
    add("--exact", action="store_true", help="unmap each buffer at its free, which is slower")
    checked_command.configure_parser(parser, "nock run -- python train.py", "nothing was checked")
    parser.set_defaults(run=run)


def variables_for(folder: Path, options: argparse.Namespace) -> dict[str, str]:
    # LD_PRELOAD cannot hold a path with a space or a colon, as the package's may be.
    (preloaded := folder / LIBRARY.name).symlink_to(LIBRARY)
    return {
        **checked_command.in_front("LD_PRELOAD", preloaded),
        **core_dumps.variables_for(folder),
        "NOCK_RUN_FOLDER": str(folder),
        "NOCK_RUN_ALIGN": str(options.align or ""),
        "NOCK_RUN_LEAKS": str(int(options.leaks)),
        "NOCK_RUN_EXACT": str(int(options.exact)),
    }


def execute(options: argparse.Namespace, variables: dict[str, str]) -> int | None:
    """Run the command. A signal ends only that, so what was found until then is still reported."""
    earlier = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def started(process: "subprocess.Popen[bytes]") -> None:
        # A command that outlasts the first request is killed at the second.
        ways = iter([signal.SIGTERM])
        signal.signal(signal.SIGTERM, lambda *_: kill_tree(process, next(ways, signal.SIGKILL)))

    # Ctrl-C reaches the command by itself.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return checked_command.execute(options.command, variables, options, started)
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)


def checked(options: argparse.Namespace) -> Report:
    if not LIBRARY.exists():
        return Report(problem="this build of nock has no CUDA backend")
    if shutil.which(options.command[0]) is None:
        return Report(problem=f"there is no program called {options.command[0]!r}")
    # A process that outlives the command may still be writing there.
    with tempfile.TemporaryDirectory(prefix="nock-run-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        status = execute(options, variables_for(folder, options))
        report = records.read(folder)
    report.command_status = status
    if status is None:
        report.problem = f"the command ran out of its {options.timeout:g} s"
    elif not report.checked.allocations and not report.checked.launches:
        report.problem = "the command made no CUDA allocation or launch that nock could see"
    return report


def run(options: argparse.Namespace) -> int:
    try:
        checked_command.clear_json(options)
        report = checked(options)
        print(*map(printable, report.lines()), sep="\n", file=sys.stderr)
        status = checked_command.exit_status(
            has_findings=bool(report.findings or report.not_listed),
            has_problem=bool(report.problem),
            has_failed=bool(report.command_status),
        )
        checked_command.write_json(options, status, **dataclasses.asdict(report))
    except OSError as error:
        print(f"nock run: {printable(str(error))}", file=sys.stderr)
        return checked_command.TOOL_FAILED
    return status
