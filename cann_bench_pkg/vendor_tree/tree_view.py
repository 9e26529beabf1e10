"""Reads a tree that may be corrupt. A missing or unreadable file gives None or an empty value."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cann_bench_pkg.errors import NestingError
from cann_bench_pkg.formats.elf import Elf, InvalidElfError, map_file, read_elf
from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.util.nesting import parse_json
from cann_bench_pkg.util.tree_paths import resolve_symlinks


class TreeView:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.nesting_errors: dict[str, NestingError] = {}
        """The errors of `read_json` for the files that exceed the nesting limit, by path."""
        self._json_cache: dict[str, Mapping[str, Any] | None] = {}
        self._elf_cache: dict[File, Elf | None] = {}

    def match_paths(self, pattern: str) -> Iterator[re.Match[str]]:
        return filter(None, map(re.compile(pattern).fullmatch, self.tree))

    def get_file(self, path: str) -> File | None:
        entry = self.tree.get(path)
        if not isinstance(entry, File):
            entry = self.tree.get(resolve_symlinks(self.tree, path) or "")
        return entry if isinstance(entry, File) else None

    def read_text(self, path: str) -> str:
        file = self.get_file(path)
        return file.read_bytes().decode("utf-8-sig", "replace") if file else ""

    def read_json(self, path: str) -> Mapping[str, Any] | None:
        if path not in self._json_cache:
            try:
                value = parse_json(self.read_text(path), path)
            except ValueError:
                value = None
            except NestingError as error:
                self.nesting_errors[path] = error
                value = None
            self._json_cache[path] = value if isinstance(value, dict) else None
        return self._json_cache[path]

    def read_library(self, path: str) -> Elf | None:
        file = self.get_file(path)
        if not file:
            return None
        if file not in self._elf_cache:
            try:
                self._elf_cache[file] = read_elf(file)
            except InvalidElfError:
                self._elf_cache[file] = None
        return self._elf_cache[file]

    def read_string_literals(self, path: str) -> set[bytes]:
        """A library's string literals, except those stored as the suffix of a longer one."""
        file = self.get_file(path)
        library = self.read_library(path)
        if not (file and library):
            return set()
        with map_file(file) as data:
            return set(data[library.rodata_range.start : library.rodata_range.stop].split(b"\0"))

    def find_missing_strings(self, path: str, names: Iterable[str]) -> list[str]:
        """The `names` that the library at `path` has no string for, and so cannot register."""
        encoded_names = {name: name.encode(errors="replace") for name in sorted(names)}
        if not encoded_names:
            return []
        file = self.get_file(path)
        if not file:
            return list(encoded_names)
        literals = self.read_string_literals(path)
        with map_file(file) as data:
            return [
                name
                for name, encoded_name in encoded_names.items()
                if encoded_name not in literals and data.find(encoded_name + b"\0") < 0
            ]
