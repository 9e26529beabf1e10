"""Adds keys and tables to a pyproject.toml, preserving its existing bytes."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from cann_bench_pkg.errors import UsageError

_PROJECT_HEADER_PATTERN = re.compile(r"^\ufeff?[ \t]*\[[ \t]*project[ \t]*\].*\n", re.MULTILINE)


def extend_pyproject(path: Path, metadata: Mapping[str, str], tables: Mapping[str, Any]) -> None:
    """Insert `metadata` into `[project]`, and append `tables` to the file."""
    text = path.read_bytes().decode() if path.exists() else ""
    newline = "\r\n" if "\r\n" in text else "\n"

    def format_toml(values: Mapping[str, Any]) -> str:
        return tomlkit.dumps(values).replace("\n", newline)

    if text and not text.endswith("\n"):
        text += newline
    if header := _PROJECT_HEADER_PATTERN.search(text):
        text = text[: header.end()] + format_toml(metadata) + text[header.end() :]
    elif metadata:
        tables = {"project": metadata, **tables}
    if text:
        text += newline
    text += format_toml(tables)
    try:
        tomlkit.parse(text.removeprefix("\ufeff"))
    except TOMLKitError:
        raise UsageError(
            f"{path} has inline tables, which cannot be extended. Merge this manually:\n\n"
            + tomlkit.dumps({"project": metadata, **tables})
        ) from None
    _write_atomically(path.resolve(), text)


def _write_atomically(path: Path, text: str) -> None:
    """Preserve the existing file if the disk is full or the process is killed."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary_path.write_bytes(text.encode())
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
