"""Accumulates a `[tool.cannpkg]` table, and the CMake settings that it cannot express."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.settings import DEFINE_PATTERN, RELOCATABLE_FLAG
from cann_bench_pkg.project.settings_table import SINGLE_LINE_PATTERN
from cann_bench_pkg.soc import parse_socs

type KeyPath = tuple[str, ...]


class ConfigBuilder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.table: dict[str, Any] = {}
        self.name: str | None = None
        self.version: str | None = None
        self.untranslated_calls: list[str] = []

    def report_untranslated(self, location: str, reason: str) -> None:
        self.untranslated_calls.append(f"{location}: {reason}")

    def set_value(self, key: KeyPath, value: object) -> None:
        self._ensure_table(key[:-1])[key[-1]] = value

    def extend_list(self, key: KeyPath, values: Sequence[str]) -> None:
        entry_pattern = DEFINE_PATTERN if key[-1] == "defines" else SINGLE_LINE_PATTERN
        for value in filter(None, values):
            if not entry_pattern.fullmatch(value):
                self.report_untranslated(f"`{'.'.join(key)}`", f"{value!r} is not a valid entry")
                continue
            entries = self._ensure_table(key[:-1]).setdefault(key[-1], [])
            # Flags are not deduplicated, because one such as -mllvm must be repeated.
            if key[-1] == "flags" or value not in entries:
                entries.append(value)

    def resolve_soc_names(self, location: str, names: Iterable[str]) -> list[str]:
        """Return the short names of the supported SoCs in `names`, and report the others."""
        short_names: list[str] = []
        for name in names:
            try:
                short_names += [soc.name for soc in parse_socs(name)]
            except CannpkgError:
                self.report_untranslated(location, f"{name} is not a supported SoC")
        return list(dict.fromkeys(short_names))

    def resolve_path(self, directory: str, path: str) -> str:
        """Make `path`, from the CMake file in `directory`, relative to the project root.

        An absolute path outside the project stays absolute.
        """
        absolute_path = os.path.normpath(self.root / directory / path)
        is_external = os.path.isabs(path) and not path.startswith(f"{self.root}/")
        if is_external and absolute_path != str(self.root):
            return absolute_path
        return os.path.relpath(absolute_path, self.root)

    def add_compile_options(
        self, table_key: KeyPath, location: str, directory: str, options: Iterable[str]
    ) -> None:
        """Add each option to the corresponding key of the table at `table_key`."""
        arguments = iter([argument for option in options for argument in _split_option(option)])
        for argument in arguments:
            if argument in ("-I", "-D"):
                argument += next(arguments, "")
            if "${" in argument or "$ENV{" in argument or "$<" in argument:
                self.report_untranslated(location, f"{argument} can be evaluated only by CMake")
            elif argument.startswith("-I"):
                include_directory = self.resolve_path(directory, argument[2:])
                self.extend_list((*table_key, "includes"), [include_directory])
            elif argument.startswith("-D"):
                self.extend_list((*table_key, "defines"), [argument[2:]])
            elif argument == RELOCATABLE_FLAG and table_key[-1] == "kernel":
                self.set_value((*table_key, "relocatable"), True)
            else:
                self.extend_list((*table_key, "flags"), [argument])

    def _ensure_table(self, key: KeyPath) -> dict[str, Any]:
        table = self.table
        for name in key:
            table = table.setdefault(name, {})
        return table


def _split_option(option: str) -> Iterator[str]:
    """Split `-mllvm -x` and CMake lists, but not a path or macro value that contains a space."""
    for element in option.split(";"):
        if _is_single_argument(element):
            yield element
        else:
            yield from element.split()


def _is_single_argument(option: str) -> bool:
    return option.startswith(("-I", "-D")) and " -" not in option and option[2:3] != " "
