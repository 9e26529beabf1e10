"""Reports the operators that a project appears to have, but that its source scan does not find."""

import glob
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.file_listing import list_project_files
from cann_bench_pkg.project.source_file import SourceFile
from cann_bench_pkg.util.ignored_directories import GENERATED_DIRECTORY_MARKERS, OUTPUT_DIRECTORIES
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.util.tree_paths import list_parent_paths

_CANN_BENCH_GLOB = "csrc/ops/[!_]*"
_HOST_DIRECTORY_GLOBS = ("op_host", "op_host/*/", "*/op_host", "*/*/op_host", "csrc/ops/*/op_host")


class SkippedOperatorFinder:
    def __init__(
        self,
        snapshot: SourceSnapshot,
        sources: Sequence[SourceFile],
        is_excluded: Callable[[str], bool],
    ) -> None:
        """`is_excluded` tests a path or an operator type against the `exclude` key."""
        self._snapshot = snapshot
        self._sources = sources
        self._is_excluded = is_excluded
        self._scanned_directories = list_parent_paths(source.path for source in sources)
        self._defined_types = {name for source in sources for name in source.defined_types}

    def reject_hidden_operators(self, search_directory: str) -> None:
        """Raise if a file such as CMakeCache.txt hides an operator from the scan."""
        for directory in self._iter_unscanned_directories(search_directory, _HOST_DIRECTORY_GLOBS):
            marker = self._find_marker(search_directory, directory)
            if marker and (operator_types := self._list_new_types(directory)):
                raise _create_marker_error(marker, format_truncated_list(operator_types), directory)

    def reject_hidden_functions(self, operator_directory: str) -> None:
        """Raise if such a file hides an operator's aclnn functions or torch bindings."""
        for name in ("op_api", "op_plugin"):
            directory = posixpath.join(operator_directory, name)
            if directory in self._scanned_directories or self._is_excluded(directory):
                continue
            root = self._snapshot.root
            marker = (root / directory).is_dir() and self._find_marker(
                operator_directory, directory
            )
            if marker and list_project_files(root, directory):
                raise _create_marker_error(marker, "the sources", directory)

    def iter_directory_notes(self, search_directory: str) -> Iterator[str]:
        for directory in self._iter_unscanned_directories(search_directory, [_CANN_BENCH_GLOB]):
            path = self._snapshot.root / directory
            if path.is_file():
                continue
            if operator_types := self._list_new_types(directory):
                yield (
                    f"{directory} is not searched, so these operators are not built: "
                    f"{format_truncated_list(operator_types)}. Add it to `search` or `exclude`."
                )
            elif not (path.is_dir() and any(path.iterdir())) or (path / "op_host").is_dir():
                yield (
                    f"{directory} has no C++ source to build, so it adds no operator. Check it "
                    "out if it is a submodule, or add it to `exclude`."
                )

    def iter_condition_notes(self) -> Iterator[str]:
        for source in self._sources:
            for operator_type in source.disabled_types:
                if operator_type not in self._defined_types and not self._is_excluded(
                    operator_type
                ):
                    yield format_disabled_note(operator_type, source.path)

    def _iter_unscanned_directories(
        self, search_directory: str, patterns: Sequence[str]
    ) -> Iterator[str]:
        root = self._snapshot.root
        for pattern in patterns:
            for match in sorted(glob.glob(pattern, root_dir=root / search_directory)):
                if match.partition("/")[0] in OUTPUT_DIRECTORIES:
                    continue
                directory = os.path.relpath(root / search_directory / match, root)
                if directory not in self._scanned_directories and not self._is_excluded(directory):
                    yield directory

    def _find_marker(self, search_directory: str, directory: str) -> str | None:
        """Search `directory` and its parents below `search_directory`."""
        search_path = os.path.relpath(self._snapshot.root / search_directory, self._snapshot.root)
        while directory not in ("", search_path):
            for name in sorted(GENERATED_DIRECTORY_MARKERS):
                if (self._snapshot.root / directory / name).exists():
                    return f"{directory}/{name}"
            directory = posixpath.dirname(directory)
        return None

    def _list_new_types(self, directory: str) -> list[str]:
        """Return the types that `directory` defines, and that are not built or excluded."""
        if not (self._snapshot.root / directory).is_dir():
            return []
        types = {
            operator_type
            for path in list_project_files(self._snapshot.root, directory)
            if not self._is_excluded(path)
            for operator_type in SourceFile(self._snapshot, path).defined_types
        }
        return sorted(name for name in types - self._defined_types if not self._is_excluded(name))


def _create_marker_error(marker: str, subject: str, directory: str) -> UsageError:
    return UsageError(
        f"{marker} marks its directory as generated, so {subject} in {directory} would not be "
        "built",
        advice=f"Delete {marker}, or add {directory} to `exclude` in [tool.cannpkg].",
    )


def format_disabled_note(operator_type: str, path: str) -> str:
    return f"{operator_type} is not built, because an `#if` in {path} disables its OP_ADD."
