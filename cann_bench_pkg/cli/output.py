"""Formats command output. Results go to stdout, and messages to stderr."""

import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
lazy import json


def log_message(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def format_table(rows: Iterable[Sequence[object]]) -> str:
    """Format `rows` as left-aligned columns."""
    text_rows = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*text_rows, fillvalue="")]
    lines = ["  ".join(map(str.ljust, row, widths, strict=False)) for row in text_rows]
    return "\n".join(line.rstrip() for line in lines)


def format_size(byte_count: float) -> str:
    """Format `byte_count` in decimal units."""
    if byte_count < 1000:
        return f"{byte_count:.0f} B"
    value = byte_count / 1000
    for unit in ("kB", "MB"):
        if value < 1000:
            return f"{value:.1f} {unit}"
        value /= 1000
    return f"{value:.1f} GB"
