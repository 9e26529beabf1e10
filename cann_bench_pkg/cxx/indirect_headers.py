"""Finds the project's headers that a system header includes or probes, such as a config header.

The include scan does not read system headers. The compiler's report supplies their lookups.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.util.file_tree import File

_MISSING_HEADER_PATTERN = re.compile(
    r"fatal error: (?:(.+): No such file or directory|'(.+)' file not found)"
)


@dataclass(frozen=True)
class IndirectHeaders:
    """An `InputFinder` for one compiler command."""

    sources: SourceSnapshot
    directories: Sequence[str]
    """The directories of the search path that are relative to the project."""
    scan_flags: Sequence[str]
    generated_files: Mapping[str, File]

    def find_inputs(self, names: frozenset[str]) -> dict[str, File]:
        names_by_entry = _group_by_first_component(names)
        paths = [
            posixpath.normpath(f"{directory}/{name}")
            for directory in self.directories
            for entry in self.sources.list_entry_names(directory)
            for name in names_by_entry.get(entry, ())
        ]
        headers = sorted(filter(self.sources.has_file, paths))
        if not headers:
            return {}
        return self.sources.collect_include_closure(headers, self.scan_flags, self.generated_files)

    def parse_missing_names(self, log: str) -> Set[str]:
        return set(map("".join, _MISSING_HEADER_PATTERN.findall(log)))


@lru_cache(maxsize=256)
def _group_by_first_component(names: frozenset[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.removeprefix("./").partition("/")[0], []).append(name)
    return groups
