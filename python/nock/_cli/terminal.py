"""This module formats the subcommands' help, tables and JSON."""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence

from nock._display import printable as printable

OK, FAILED = 0, 1


def configure_parser(
    parser: argparse.ArgumentParser,
    run: Callable[[argparse.Namespace], int],
    example: str,
    statuses: str,
) -> None:
    parser.description = run.__doc__
    parser.epilog = f"example:\n  {example}\n\nexit status:\n  {statuses}, 2 bad usage"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def print_json(**result: object) -> None:
    print(json.dumps({"version": 1, **result}, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with numbers aligned right. Text is never interpreted as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if isinstance(value, int | float):
            return Text(
                f"{value:,.1f}" if isinstance(value, float) else f"{value:,}", justify="right"
            )
        return Text(printable("" if value is None else str(value)))

    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # Lines written to a pipe are not wrapped.
    # Rich would exit with its own status on a closed pipe, so print() writes the text.
    with console.capture() as captured:
        console.print(table)
    print(captured.get(), end="")
