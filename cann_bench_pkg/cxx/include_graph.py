"""Follows the includes of a translation unit, as the compiler searches for them."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple, Protocol

from cann_bench_pkg.cxx.file_references import FileReferences
from cann_bench_pkg.cxx.include_directives import (
    Include,
    IncludeKind,
    SearchPath,
    iter_macro_headers,
)
from cann_bench_pkg.cxx.include_paths import DirectoryResolver
from cann_bench_pkg.cxx.macro_expansion import ExpansionLimitError
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File
lazy from cann_bench_pkg.cxx.computed_references import ReferenceExpander
lazy from cann_bench_pkg.cxx.macro_table import MacroTable

MAX_INCLUDED_FILES = 100_000
_MAX_MACRO_INCLUDE_DEPTH = 200
_MAX_GUESSED_SOURCE_BYTES = 16 << 20

# `cache` erases parameter types. The `Callable` annotation restores them for mypy.
_join_path: Callable[[str, str], str] = cache(
    lambda directory, name: posixpath.normpath(posixpath.join(directory, name))
)


class SourceProvider(Protocol):
    directory_resolver: DirectoryResolver
    has_file: Callable[[str], bool]
    read_file: Callable[[str], File]
    read_raw_file: Callable[[str], File]
    get_references: Callable[[File], FileReferences]
    list_files: Callable[[str], list[str]]


class IncludeEdge(NamedTuple):
    including_path: str
    """Empty for an `-include` flag."""
    include: Include
    search_directory: str
    path: str


class IncludeGraph:
    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.sources: dict[str, FileReferences] = {}
        """The files that are compiled, and not only probed or embedded."""
        self.edges: list[IncludeEdge] = []
        self.symlinks: dict[str, str] = {}
        """The directory symlinks that the search depends on, with their targets."""
        self.exited_directories: set[str] = set()
        """The directories that must exist because a `..` follows them."""
        self.limit_error: CannpkgError | None = None
        """Set if a limit prevented the expansion of a macro, so `files` may be incomplete."""


class IncludeTraversal:
    """Builds `graph`. `add_sources` adds the files that are named, and `add_guesses` others."""

    def __init__(
        self, provider: SourceProvider, search_path: SearchPath, generated: Mapping[str, File]
    ) -> None:
        self.graph = IncludeGraph()
        self._provider = provider
        self._search_path = search_path
        self._generated = generated
        self._aliased_directories = provider.directory_resolver.find_aliases(
            search_path.directories
        )
        for directory in self._aliased_directories.values():
            self.graph.symlinks.update(directory.symlinks)
        self._follows_guesses = False
        self._pending_paths: list[str] = []
        self._visited_includes: set[tuple[str, Include]] = set()
        self._unresolved_paths: set[str] = set()
        """The sources in which a macro may name a file that the scan could not determine."""

    def add_sources(self, paths: Iterable[str]) -> None:
        self._pending_paths += paths
        for name in self._search_path.forced_includes:
            self._follow_include("", Include(name))
        self._visit_pending_paths()

    def add_guesses(self) -> None:
        """Add every other file that the compiler could read."""
        for include in iter_macro_headers(self._search_path.macros):
            self._follow_include("", include)
        self._follows_guesses = True
        for path, references in self.graph.sources.items():
            for include in references.guessed_includes:
                self._follow_include(path, include)
        listed_directories: set[str] = set()
        while True:
            if self._unresolved_paths:
                self._add_macro_candidates(listed_directories)
            if all(path in self.graph.sources for path in self._pending_paths):
                return
            self._visit_pending_paths()

    def _add_macro_candidates(self, listed_directories: set[str]) -> None:
        """Add the generated files, and all files in the project's directories that are searched."""
        for path in self._unresolved_paths:
            for include in iter_macro_headers(self._search_path.macros):
                self._follow_include(path, include)
        directories = {posixpath.dirname(path) or "." for path in self._unresolved_paths}
        directories.update(d for d in self._search_path.directories if not d.startswith("/"))
        self._pending_paths += self._generated
        for directory in directories - listed_directories:
            listed_directories.add(directory)
            for path in self._provider.list_files(directory):
                file = self.graph.files.setdefault(path, self._provider.read_file(path))
                if file.size <= _MAX_GUESSED_SOURCE_BYTES and b"\0" not in file.read_header():
                    self._pending_paths.append(path)

    def _visit_pending_paths(self) -> None:
        """Alternate with macro expansion, because each new file can define more macros."""
        self._visit_literal_includes()
        sources = self.graph.sources
        if not any(references.needs_macro_expansion for references in sources.values()):
            return
        macros = MacroTable(self._search_path.macros)
        for _ in range(_MAX_MACRO_INCLUDE_DEPTH):
            source_count = len(sources)
            for references in sources.values():
                macros.add_macros(references.source.macros)
            self._follow_computed_includes(ReferenceExpander(macros))
            self._visit_literal_includes()
            if len(sources) == source_count:
                return
        self._record_limit(
            next(reversed(sources)),
            f"`#include MACRO` nests more than {_MAX_MACRO_INCLUDE_DEPTH} levels deep",
        )

    def _visit_literal_includes(self) -> None:
        graph = self.graph
        while self._pending_paths:
            path = self._pending_paths.pop()
            if path in graph.sources:
                continue
            if len(graph.sources) >= MAX_INCLUDED_FILES:
                raise CannpkgError(
                    f"{next(iter(graph.sources))} includes more than {MAX_INCLUDED_FILES:,} files",
                    advice=f"Check the path {path} for a cycle of symlinks.",
                )
            file = self._generated.get(path) or self._provider.read_file(path)
            graph.files.setdefault(path, file)
            references = graph.sources[path] = self._provider.get_references(file)
            guessed_includes = references.guessed_includes if self._follows_guesses else ()
            for include in (*references.literal_includes, *guessed_includes):
                self._follow_include(path, include)

    def _follow_computed_includes(self, expander: ReferenceExpander) -> None:
        self._unresolved_paths.clear()
        for path, references in self.graph.sources.items():
            try:
                for include in expander.iter_includes(references):
                    if include is None:
                        self._unresolved_paths.add(path)
                    elif (path, include) not in self._visited_includes:
                        self._visited_includes.add((path, include))
                        self._follow_include(path, include)
            except ExpansionLimitError as error:
                self._record_limit(path, error.cause)

    def _record_limit(self, path: str, cause: str) -> None:
        self._unresolved_paths.add(path)
        error = CannpkgError(f"cannot determine the files that {path} includes: {cause}")
        self.graph.limit_error = self.graph.limit_error or error

    def _follow_include(self, including_path: str, include: Include) -> None:
        including_directory = posixpath.dirname(including_path) or "."
        directories = self._search_path.list_directories(include, including_directory)
        for index, directory in enumerate(directories):
            if path := self._find_file(directory, include):
                self.graph.edges.append(IncludeEdge(including_path, include, directory, path))
                self._add_file(path, include.kind)
                # The compiler ignores all but one of the paths that name the same directory.
                is_on_search_path = index > 0 or not include.is_quoted
                may_be_ignored = is_on_search_path and directory in self._aliased_directories
                if not (include.is_include_next or may_be_ignored):
                    return

    def _add_file(self, path: str, kind: IncludeKind) -> None:
        files = self.graph.files
        if kind is IncludeKind.SOURCE:
            self._pending_paths.append(path)
        elif kind is IncludeKind.PROBE:
            files.setdefault(path, self._generated.get(path) or self._provider.read_file(path))
        else:
            files[path] = self._generated.get(path) or self._provider.read_raw_file(path)

    def _has_file(self, path: str) -> bool:
        return path in self._generated or self._provider.has_file(path)

    def _find_file(self, search_directory: str, include: Include) -> str | None:
        """Return the normalized path of `include` in `search_directory`, if it exists."""
        has_parent = ".." in include.name or ".." in search_directory
        if not has_parent and not self._has_file(_join_path(search_directory, include.name)):
            return None
        parent, file_name = posixpath.split(posixpath.join(search_directory, include.name))
        resolver = self._provider.directory_resolver
        directory = resolver.resolve_directory(parent)
        self.graph.symlinks.update(directory.symlinks)
        path = _join_path(directory.path, file_name)
        if not self._has_file(path):
            return None
        # A search directory always exists when an action runs, even if it is generated.
        search_prefix = f"{_join_path(search_directory, '.')}/"
        for exited_directory in directory.exited_directories:
            is_searched = search_prefix.startswith(f"{exited_directory}/")
            if not is_searched and not resolver.is_directory(exited_directory):
                return None
        self.graph.exited_directories.update(directory.exited_directories)
        return path
