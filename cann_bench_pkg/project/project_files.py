"""The one definition of a project's files, for the sdist, the wheel and shipped sources."""

import json
import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.file_filter import (
    Exclusion,
    ExclusionReason,
    FileFilter,
    is_within_directory,
)
from cann_bench_pkg.project.file_listing import compile_path_patterns
from cann_bench_pkg.util.text import escape_unprintable, format_truncated_list
from cann_bench_pkg.util.tree_paths import list_parent_paths

_MAX_SUGGESTED_FILES = 8
"""If more files are required, an error suggests their excluded directories instead."""


@dataclass(frozen=True)
class FileSelection:
    """The paths that the configuration adds to the project's files."""

    include_patterns: tuple[str, ...] = ()
    """The key `include-files`. Git's ignore rules do not apply below these."""
    named_paths: tuple[str, ...] = ()
    """The paths in other keys. Each is accepted itself, and all rules apply below it."""


@dataclass
class FileListing:
    paths: set[str] = field(default_factory=set)
    exclusions: set[Exclusion] = field(default_factory=set)

    def add_results(self, results: Iterable[str | Exclusion]) -> None:
        for result in results:
            if isinstance(result, Exclusion):
                self.exclusions.add(result)
            else:
                self.paths.add(result)


class ProjectFiles:
    """Paths are normalized and relative to `root`, which is the empty path."""

    def __init__(self, root: Path, selection: FileSelection) -> None:
        self._root = root
        self._selection = selection
        self._filter = FileFilter(str(root))
        self._named_filters: dict[str, FileFilter] = {}

    def find_exclusion(self, path: str) -> Exclusion | None:
        """Return None if `path` is one of the project's files or directories."""
        if path in self._included_paths:
            return None
        named_parents = [
            named_path
            for named_path in self._selection.named_paths
            if is_within_directory(path, named_path) and self._requires_naming(named_path)
        ]
        if not named_parents:
            return self._find_default_exclusion(path)
        parent = max(named_parents, key=len)
        relative_path = path.removeprefix(parent).lstrip("/")
        exclusion = self._get_named_filter(parent).find_exclusion(relative_path)
        return exclusion and replace(exclusion, path=f"{parent}/{exclusion.path}")

    def walk_path(self, path: str, *, is_named: bool = False) -> Iterator[str | Exclusion]:
        """Yield the files at or below `path`, and the exclusions. A file may be repeated.

        `is_named` means that the configuration names `path`, so that it is accepted itself.
        """
        yield from self._walk_named_path(path) if is_named else self._filter.walk_path(path)
        for named_path in self._selection.named_paths:
            if is_within_directory(named_path, path) and self._requires_naming(named_path):
                yield from self._walk_named_path(named_path)
        yield from (file for file in self._included_files if is_within_directory(file, path))

    def require_files(self, paths: Iterable[str], subject: str, alternative: str = "") -> None:
        """Raise unless all `paths` are project files. `subject` is what needs them."""
        exclusions = {path: item for path in sorted(paths) if (item := self.find_exclusion(path))}
        if not exclusions:
            return
        if len(exclusions) > _MAX_SUGGESTED_FILES:
            exclusions = {item.path: item for item in exclusions.values()}
        descriptions = (f"{path} ({item.reason})" for path, item in exclusions.items())
        message = (
            f"{subject} needs files that are excluded from packages: "
            f"{format_truncated_list(descriptions)}. To ship them, add to [tool.cannpkg]: "
            f"{format_include_key(exclusions)}\n{alternative}"
        )
        raise UsageError(escape_unprintable(message.rstrip()))

    def _find_default_exclusion(self, path: str) -> Exclusion | None:
        if is_outside_root(path):
            return Exclusion(path, ExclusionReason.OUTSIDE)
        return self._filter.find_exclusion(path)

    def _requires_naming(self, path: str) -> bool:
        return self._find_default_exclusion(path) is not None

    def _get_named_filter(self, path: str) -> FileFilter:
        if path not in self._named_filters:
            self._named_filters[path] = FileFilter(str(self._root / path))
        return self._named_filters[path]

    def _walk_named_path(self, path: str) -> Iterator[str | Exclusion]:
        if self._requires_naming(path):
            return self._walk_excluded_path(path, self._get_named_filter(path))
        return self._filter.walk_path(path)

    def _walk_excluded_path(self, path: str, path_filter: FileFilter) -> Iterator[str | Exclusion]:
        """Accept `path` itself. `path_filter` has `path` as its root."""
        if (self._root / path).is_file():
            yield path
        elif (self._root / path).is_dir():
            for result in path_filter.walk_path(""):
                if isinstance(result, Exclusion):
                    yield replace(result, path=f"{path}/{result.path}")
                else:
                    yield f"{path}/{result}"

    @cached_property
    def _included_paths(self) -> set[str]:
        return self._included_files | list_parent_paths(self._included_files)

    @cached_property
    def _included_files(self) -> set[str]:
        return {
            path
            for pattern in self._selection.include_patterns
            for path in self._expand_include_pattern(pattern)
        }

    def _expand_include_pattern(self, pattern: str) -> list[str]:
        """The components before the first wildcard are accepted, whatever their names."""
        components = normalize_path(pattern).split("/")
        prefix = "/".join(takewhile(lambda name: not {"*", "?"} & set(name), components))
        root_filter = FileFilter(str(self._root), uses_ignore_rules=False)
        results = root_filter.walk_path(prefix)
        if root_filter.find_exclusion(prefix):
            prefix_filter = FileFilter(str(self._root / prefix), uses_ignore_rules=False)
            results = self._walk_excluded_path(prefix, prefix_filter)
        regex = compile_path_patterns([pattern])
        paths = [path for path in results if isinstance(path, str) and regex.match(path)]
        if not paths:
            raise UsageError(
                f"`include-files` names {pattern}, but {self._root} has no such file. "
                "Generate the file before the build, or remove the entry."
            )
        return paths


def normalize_path(path: str) -> str:
    """Return `path` in the form that `ProjectFiles` takes."""
    normalized_path = posixpath.normpath(path)
    return "" if normalized_path == "." else normalized_path


def is_outside_root(path: str) -> bool:
    return path.startswith(("/", "../")) or path == ".."


def format_include_key(paths: Collection[str]) -> str:
    return f"include-files = {json.dumps(list(paths), ensure_ascii=False)}"
