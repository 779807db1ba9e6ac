"""This module formats batches, columns and receipts for terminals and notebooks.

Nothing here waits for a device or copies from one. Names and values are users' text, so they pass
through `printable`, and through `html.escape` on their way to a page.
"""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from nock import _core

SHOWN_COLUMNS = 30
SHOWN_NAMES = 8
SHOWN_ROWS = 5
NAME_WIDTH, TYPE_WIDTH, VALUE_WIDTH, LINE_WIDTH = 32, 60, 36, 100

DIRECTIONS = {
    "bytes_to_device": "to the device",
    "bytes_to_host": "to the host",
    "bytes_on_device": "within the device",
    "bytes_on_host": "within the host",
}
COUNTS = [*DIRECTIONS, "host_waits"]


def printable(text: str) -> str:
    """Escape control characters, so that text from a file or program cannot steer a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def short(text: str, width: int) -> str:
    """Return printable text of at most `width` characters."""
    shown = printable(text[: width + 1])
    return shown if len(shown) <= width else shown[: width - 3] + "..."


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def first_few(names: Sequence[str]) -> str:
    others = f" and {len(names) - SHOWN_NAMES:,} more" if len(names) > SHOWN_NAMES else ""
    return ", ".join(map(str, names[:SHOWN_NAMES])) + others


def size_text(nbytes: int) -> str:
    for unit, size in [("GB", 10**9), ("MB", 10**6), ("kB", 10**3)]:
        if nbytes >= size:
            return f"{nbytes / size:,.1f} {unit}"
    return counted(nbytes, "byte")


def aligned(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Return indented lines of labels and their texts. A long text goes on below itself."""
    pairs = list(pairs)
    width = max((len(label) for label, _ in pairs), default=0)
    return [
        line
        for label, text in pairs
        for line in textwrap.wrap(
            printable(text),
            LINE_WIDTH,
            initial_indent=f"  {label:{width}}  ",
            subsequent_indent=" " * (width + 4),
            break_on_hyphens=False,
        )
        or [f"  {label}"]
    ]


def column_text(column: _core.Column, type_name: str) -> str:
    rows = counted(len(column), "row")
    return f"<nock.Column {column.name!r}: {rows} of {printable(type_name)} on {column.device}>"


def heading(batch: _core.Batch, types: Sequence[str] | None) -> str:
    """`types` has the names of the columns' types, or is None while the batch is leased."""
    shape = f"{counted(batch.num_rows, 'row')}, {counted(batch.num_columns, 'column')}"
    return f"nock.Batch: {shape} on {batch.device}{', leased' if types is None else ''}"


def shown_columns(batch: _core.Batch, types: Sequence[str] | None) -> list[tuple[str, str]]:
    return [
        (short(name, NAME_WIDTH), short(types[index], TYPE_WIDTH) if types else "")
        for index, name in enumerate(batch.column_names[:SHOWN_COLUMNS])
    ]


def other_columns(batch: _core.Batch) -> list[str]:
    others = batch.num_columns - SHOWN_COLUMNS
    return [f"... and {counted(others, 'more column')}"] if others > 0 else []


def batch_text(batch: _core.Batch, types: Sequence[str] | None) -> str:
    lines = aligned(shown_columns(batch, types)) + [f"  {each}" for each in other_columns(batch)]
    return "\n".join([f"<{heading(batch, types)}>", *lines])


def batch_html(batch: _core.Batch, types: Sequence[str] | None) -> str:
    """Return a table with a line for each column, so that a wide batch needs no scrolling."""
    columns, notes = shown_columns(batch, types), other_columns(batch)
    has_values = types is not None and batch.device == "cpu"
    rows = min(len(batch), SHOWN_ROWS) if has_values else 0
    if batch.device != "cpu" and len(batch):
        peek = f'.slice(0, {SHOWN_ROWS}).to("cpu")'
        notes.append(f"The values stay on {batch.device}. To see some, use {peek}.")
    lines = []
    for index, (name, type_name) in enumerate(columns):
        values = value_cells(batch.slice(0, rows)[index]) if rows else ""
        lines.append(f"<tr>{cell('th', name)}{cell('td', type_name, 'opacity: 0.7')}{values}</tr>")
    titles = ["Column", "Type", *(f"Row {row}" for row in range(rows))]
    # These classes keep a notebook from typesetting the text between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{html.escape(heading(batch, types))}</b></p><table>"
        f"<thead><tr>{''.join(cell('th', title) for title in titles)}</tr></thead>"
        f"<tbody>{''.join(lines)}</tbody></table>"
        f"{''.join(f'<p>{html.escape(note)}</p>' for note in notes)}</div>"
    )


def cell(tag: str, text: str, style: str = "", span: int = 1) -> str:
    style = f"text-align: left; padding: 0.2em 0.6em; white-space: pre; {style}".rstrip("; ")
    spans = f' colspan="{span}"' if span > 1 else ""
    return f'<{tag} style="{style}"{spans}>{html.escape(text)}</{tag}>'


def value_cells(column: _core.Column) -> str:
    from nock._value_text import value_text

    try:
        # An import checks no contents by default, and PyArrow would follow a bad offset.
        values = [value_text(each) for each in column.to(validate="full").to_arrow()]
    except Exception as error:  # PyArrow lacks some types, and an extension type runs users' code.
        return cell("td", short(f"Not shown: {error}", 80), "font-style: italic", len(column))
    return "".join(cell("td", short(each, VALUE_WIDTH)) for each in values)


def copies_text(counts: Mapping[str, int], zero_copy: bool) -> str:
    """Say in one sentence what the `COUNTS` of one or more receipts come to."""
    parts = [
        f"{size_text(counts[name])} {where}" for name, where in DIRECTIONS.items() if counts[name]
    ]
    # A dry run's receipt is for a copy, but has no bytes. So has that of an empty batch.
    without_bytes = "Nothing was copied" if zero_copy else "This takes a copy"
    copied = f"Copied {' and '.join(parts)}" if parts else without_bytes
    waits = counts["host_waits"]
    return f"{copied}, with {counted(waits, 'wait')} on the host." if waits else f"{copied}."


def receipt_text(receipt: _core.Receipt) -> str:
    counts = {name: getattr(receipt, name) for name in COUNTS}
    facts = [(name, getattr(receipt, name)) for name in ("route", "reason", "detail")]
    lines = aligned((name, text) for name, text in facts if text)
    return "\n".join([copies_text(counts, receipt.zero_copy), *lines])


def receipt_repr(receipt: _core.Receipt) -> str:
    names = [
        "zero_copy",
        *(name for name in ["route", "reason", *COUNTS] if getattr(receipt, name)),
    ]
    return f"Receipt({', '.join(f'{name}={getattr(receipt, name)!r}' for name in names)})"
