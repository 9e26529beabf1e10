"""Scans a project for its source files, and for the operators that they define."""

import os
from collections.abc import Collection

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.file_listing import compile_path_patterns, list_project_files
from cann_bench_pkg.project.indirect_definitions import add_indirect_definitions
from cann_bench_pkg.project.layouts import cann_bench, detect_layout
from cann_bench_pkg.project.ownership import (
    DiscoveredOperator,
    assign_sources,
    normalize_operator_name,
)
from cann_bench_pkg.project.settings import Settings
from cann_bench_pkg.project.skipped_operators import SkippedOperatorFinder
from cann_bench_pkg.project.source_file import SourceFile, SourceRole

_MAIN_PROJECT = ""
_SUBPROJECTS = ("experimental/", "examples/")


class SourceScan:
    def __init__(
        self, snapshot: SourceSnapshot, settings: Settings, reserved_paths: Collection[str] = ()
    ) -> None:
        """Scan all sources except `settings.exclude`, and `reserved_paths` of other targets."""
        self._snapshot = snapshot
        self.notes: list[str] = []
        exclude_pattern = compile_path_patterns(settings.exclude)
        sources_by_path: dict[str, SourceFile] = {}
        self._search_directories = settings.search or ["."]
        for directory in self._search_directories:
            if not (snapshot.root / directory).is_dir():
                raise UsageError(
                    f"`search` names {directory}, but {snapshot.root} has no such directory."
                )
            paths = [
                path
                for path in list_project_files(snapshot.root, directory)
                if path not in reserved_paths and not exclude_pattern.match(path)
            ]
            for source in self._select_primary_sources(directory, paths):
                sources_by_path[source.path] = source
        sources = [sources_by_path[path] for path in sorted(sources_by_path)]
        self.sources = add_indirect_definitions(snapshot, sources, settings.host.options)
        self.operators = [
            DiscoveredOperator(operator_type, source, detect_layout(snapshot.root, source.path))
            for source in self.sources
            if source.role is SourceRole.HOST
            and not cann_bench.NON_OPERATOR_DIRECTORY_PATTERN.match(source.path)
            for operator_type in source.defined_types
        ]
        self.owners = assign_sources(self.operators, self.sources)

        excluded_names = set(map(normalize_operator_name, settings.exclude))

        def is_excluded(name: str) -> bool:
            is_excluded_type = normalize_operator_name(name) in excluded_names
            return is_excluded_type or name in reserved_paths or bool(exclude_pattern.match(name))

        self._finder = SkippedOperatorFinder(snapshot, self.sources, is_excluded)
        for directory in self._search_directories:
            self.notes += self._finder.iter_directory_notes(directory)
        self.notes += self._finder.iter_condition_notes()

    def reject_hidden_operators(self) -> None:
        for directory in self._search_directories:
            self._finder.reject_hidden_operators(directory)
        for directory in dict.fromkeys(op.layout.operator_directory for op in self.operators):
            self._finder.reject_hidden_functions(directory)

    def is_compiled_source(self, source: SourceFile) -> bool:
        """Whether a target may compile `source`."""
        if source.role in (SourceRole.HOST, SourceRole.API):
            return bool(self.owners[source])
        return source.role in (SourceRole.KERNEL, SourceRole.TORCH, SourceRole.FRAMEWORK)

    def is_unused_source(self, source: SourceFile) -> bool:
        """Whether `source`, which this build does not compile, is unused in all other builds."""
        if source.role is SourceRole.KERNEL:
            return all(
                source not in owner.matched_sources and _has_matched_kernel(owner)
                for owner in self.owners[source]
            )
        if source.role in (SourceRole.HOST, SourceRole.API):
            return not self.owners[source]
        if source.role is SourceRole.PROGRAM:
            return "op_host/" in source.path or "op_kernel/" in source.path
        return source.role in (SourceRole.UNKNOWN, SourceRole.FRAMEWORK)

    def _select_primary_sources(self, directory: str, paths: list[str]) -> list[SourceFile]:
        """Omit `examples/` and `experimental/`, unless `directory` has no other operators."""
        root = self._snapshot.root
        prefix = f"{os.path.relpath(root / directory, root)}/".removeprefix("./")
        groups: dict[str, list[SourceFile]] = {name: [] for name in (_MAIN_PROJECT, *_SUBPROJECTS)}
        for path in paths:
            relative_path = path.removeprefix(prefix)
            group_name = next(filter(relative_path.startswith, _SUBPROJECTS), _MAIN_PROJECT)
            if "/examples/" not in f"/{relative_path.removeprefix(group_name)}":
                groups[group_name].append(SourceFile(self._snapshot, path))

        primary_group = _find_group_with_operators(groups)
        for name in _SUBPROJECTS:
            if name != primary_group and any("/op_host/" in source.path for source in groups[name]):
                self.notes.append(
                    f"The operators in {prefix}{name} are not built, unless `search` names that "
                    "directory."
                )
        if primary_group == _MAIN_PROJECT:
            return groups[_MAIN_PROJECT]
        return groups[_MAIN_PROJECT] + groups[primary_group]


def _find_group_with_operators(groups: dict[str, list[SourceFile]]) -> str:
    for name, sources in groups.items():
        if any(source.defined_types or source.kernel_entries for source in sources):
            return name
    return _MAIN_PROJECT


def _has_matched_kernel(operator: DiscoveredOperator) -> bool:
    return any(source.role is SourceRole.KERNEL for source in operator.matched_sources)
