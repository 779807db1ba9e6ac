"""`nock config` prints what a C or C++ build needs to use this package's library."""

import argparse
import shlex
from pathlib import Path

import nock
from nock._cli import terminal

OPTIONS = {
    "cflags": "print the compiler's flags",
    "libs": "print the linker's flags, which also let the program find the library when it runs",
    "cmake-dir": "print the folder of the CMake package, for -Dnock_DIR",
}


def configure_parser(parser: argparse.ArgumentParser) -> None:
    terminal.configure_parser(parser, run, "nock config --cflags --libs", "0 printed")
    for name, meaning in OPTIONS.items():
        parser.add_argument(
            f"--{name}", dest="chosen", action="append_const", const=name, help=meaning
        )


def run(options: argparse.Namespace) -> int:
    """Print the flags that build a C or C++ program against this installation of nock."""
    headers = Path(nock.get_include())
    package = headers.parent
    # The flags name no language standard, so that they serve C and C++ alike.
    values = {
        "cflags": shlex.quote(f"-I{headers}"),
        "libs": shlex.join([f"-L{package}", f"-Wl,-rpath,{package}", "-lnock"]),
        "cmake-dir": str(package / "cmake/nock"),
    }
    if options.json:
        chosen = options.chosen or values
        terminal.print_json(**{name.replace("-", "_"): values[name] for name in chosen})
    elif options.chosen:
        print(*(values[name] for name in options.chosen))
    else:
        for name, value in values.items():
            print(f"--{name:<10} {value}")
    return terminal.OK
