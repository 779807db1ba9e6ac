"""This is the entry point of the `nock` command. Its subcommands are in `nock._cli`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import nock
from nock._cli import bench, check, config, devices, load, run, sanitize
from nock._cli.terminal import FAILED, printable

COMMANDS = {
    "devices": (devices.configure_parser, "list the devices, and why any is missing"),
    "load": (load.configure_parser, "stream files to a device"),
    "bench": (bench.configure_parser, "compare three ways to pass a batch between runtimes"),
    "check": (check.configure_parser, "test somebody else's Arrow producer or consumer"),
    "run": (run.configure_parser, "run any CUDA program, and report its faults"),
    "sanitize": (sanitize.configure_parser, "run a program under compute-sanitizer's four tools"),
    "config": (config.configure_parser, "print the flags for a C or C++ build"),
}


class Parser(argparse.ArgumentParser):
    """A parser that escapes control characters in its error messages."""

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def discard_stdout() -> None:
    """Point stdout at /dev/null, or Python's last flush at exit would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="nock", description=nock.__doc__, epilog="example: nock load trips.parquet"
    )
    parser.add_argument("--version", action="version", version=f"nock {nock.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (configure_parser, summary) in COMMANDS.items():
        configure_parser(commands.add_parser(name, help=summary))
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        advice = "; put -- before the command if they are its own" if "command" in options else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{advice}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        discard_stdout()
        return 141
    except (nock.Error, OSError, UnicodeError, MemoryError) as error:
        print(f"nock: {printable(str(error))}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            discard_stdout()
        return FAILED
    return status


if __name__ == "__main__":
    sys.exit(main())
