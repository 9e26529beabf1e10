"""A snapshot of a project's files, taken on first read, and the headers that each may include.

Compilers receive these copies, so editing a file during a build cannot make a cache entry wrong.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from cann_bench_pkg.cxx.file_references import FileReferences
from cann_bench_pkg.cxx.include_directives import SearchPath, parse_search_path
from cann_bench_pkg.cxx.include_graph import IncludeGraph, IncludeTraversal
from cann_bench_pkg.cxx.include_paths import DirectoryResolver
from cann_bench_pkg.cxx.include_staging import create_staged_inputs
from cann_bench_pkg.cxx.lexer import decode_source, normalize_source, remove_comments
from cann_bench_pkg.cxx.parsed_source import ParsedSource
from cann_bench_pkg.engine.symlink_inputs import is_placeholder_input
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.ignored_directories import OUTPUT_DIRECTORIES

_MAX_IN_MEMORY_BYTES = 16 << 20


class SourceSnapshot:
    """Paths are relative to `root`, or absolute."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.directory_resolver = DirectoryResolver(root)
        # `cache` erases parameter types. The `Callable` annotations restore them for mypy.
        self._locate_file: Callable[[str], str | None] = cache(self._find_on_disk)
        self.has_file: Callable[[str], bool] = lambda path: self._locate_file(path) is not None
        self.read_raw_file: Callable[[str], File] = cache(self._read_from_disk)
        self.read_file: Callable[[str], File] = cache(
            lambda path: self._normalize_file(path, self.read_raw_file(path))
        )
        self.read_code: Callable[[str], str] = cache(
            lambda path: normalize_source(self.read_text(path))
        )
        self.list_files: Callable[[str], list[str]] = cache(self._walk_directory)
        self.list_entry_names: Callable[[str], list[str]] = cache(self._read_directory)
        self._parse_content: Callable[[File], ParsedSource] = cache(
            lambda file: ParsedSource(file.read_bytes())
        )
        self.get_references: Callable[[File], FileReferences] = cache(
            lambda file: FileReferences(self._parse_content(file))
        )
        self._stat_file: Callable[[str], os.stat_result | None] = cache(self._stat_on_disk)
        self._graphs: dict[tuple[tuple[str, ...], SearchPath], IncludeGraph] = {}
        self._closures: dict[object, dict[str, File]] = {}

    def read_text(self, path: str) -> str:
        return decode_source(self.read_file(path).read_bytes(), errors="replace")

    def parse_file(self, path: str) -> ParsedSource:
        return self._parse_content(self.read_file(path))

    def find_line_numbers(self, path: str, pattern: str) -> list[int]:
        """Return the 1-based numbers of the lines that match `pattern` outside C++ comments."""
        lines = enumerate(remove_comments(self.read_text(path)).split("\n"), start=1)
        return [line_number for line_number, line in lines if re.search(pattern, line)]

    def trace_includes(self, sources: Iterable[str], flags: Sequence[str]) -> IncludeGraph:
        """Return `sources` and the files that they name, with no guesses. Use it for a package."""
        key = (tuple(sources), parse_search_path(flags))
        if key not in self._graphs:
            traversal = IncludeTraversal(self, key[1], {})
            traversal.add_sources(key[0])
            self._graphs[key] = traversal.graph
        return self._graphs[key]

    def collect_include_closure(
        self,
        sources: Iterable[str],
        flags: Sequence[str],
        generated: Mapping[str, File] | None = None,
    ) -> dict[str, File]:
        """Return the inputs of an action that compiles `sources`: every file that it could read.

        Each build repeats the search, so it detects a new header earlier on the search path. The
        result can contain unrelated files, so it must not determine the contents of a package.
        """
        sources = tuple(sources)
        search_path = parse_search_path(flags)
        generated = generated or {}
        key = (sources, search_path, tuple(generated.items()))
        if key not in self._closures:
            traversal = IncludeTraversal(self, search_path, generated)
            traversal.add_sources(sources)
            traversal.add_guesses()
            self._closures[key] = create_staged_inputs(traversal.graph, self._stat_file)
        return dict(self._closures[key])

    def _find_on_disk(self, path: str) -> str | None:
        """Return the file from which `path` is read, if any. A subclass may redirect it."""
        full_path = os.path.join(self.root, path)
        return full_path if os.path.isfile(full_path) else None

    def _normalize_file(self, path: str, file: File) -> File:
        """Return the content that is compiled for `path`. A subclass may change it."""
        return file

    def _stat_on_disk(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(self._locate_file(path) or self.root / path)
        except OSError:
            return None

    def _read_from_disk(self, path: str) -> File:
        if is_placeholder_input(path):
            return File.from_content("")
        full_path = self._locate_file(path) or os.path.join(self.root, path)
        try:
            with open(full_path, "rb", buffering=0) as stream:
                if os.fstat(stream.fileno()).st_size > _MAX_IN_MEMORY_BYTES:
                    return File.from_path(Path(full_path))
                return File.from_content(stream.read())
        except OSError as error:
            raise CannpkgError(f"cannot read {full_path}: {error.strerror}") from None

    def _read_directory(self, directory: str) -> list[str]:
        try:
            return os.listdir(os.path.join(self.root, directory))
        except OSError:
            return []

    def _walk_directory(self, directory: str) -> list[str]:
        """List the files in `directory` recursively, except hidden files and build outputs."""
        paths: list[str] = []
        walk_root = self.root / directory
        for parent, subdirectories, file_names in os.walk(walk_root):
            prefix = posixpath.join(directory, os.path.relpath(parent, walk_root))
            paths_by_name = {
                name: posixpath.normpath(f"{prefix}/{name}")
                for name in (*subdirectories, *file_names)
                if not name.startswith(".")
            }
            subdirectories[:] = [
                name
                for name in subdirectories
                if name in paths_by_name and paths_by_name[name] not in OUTPUT_DIRECTORIES
            ]
            paths += paths_by_name.values()
        return list(filter(self.has_file, paths))
