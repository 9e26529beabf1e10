"""Converts an include graph to action inputs in which the compiler finds the same code."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator

from cann_bench_pkg.cxx.include_graph import IncludeGraph
from cann_bench_pkg.engine.symlink_inputs import create_directory_input, create_symlink_input
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.tree_paths import list_parent_paths

type StatFunction = Callable[[str], os.stat_result | None]
"""Returns None for a generated file."""


def create_staged_inputs(graph: IncludeGraph, stat_file: StatFunction) -> dict[str, File]:
    inputs = dict(graph.files)
    for paths in _iter_equal_once_headers(graph):
        inputs |= _preserve_header_identities(paths, graph.files[paths[0]], stat_file)
    for path, target in graph.symlinks.items():
        if not path.startswith("/"):
            inputs |= create_symlink_input(path, target) | create_directory_input(target)
    if graph.exited_directories:
        for directory in graph.exited_directories - list_parent_paths(graph.files):
            if not directory.startswith("/"):
                inputs |= create_directory_input(directory)
    return dict(sorted(inputs.items()))


def _iter_equal_once_headers(graph: IncludeGraph) -> Iterator[list[str]]:
    """Yield each group of staged `#pragma once` headers that have equal content."""
    paths_by_digest = defaultdict(list)
    for path in graph.sources:
        if not path.startswith("/"):
            paths_by_digest[graph.files[path].sha256].append(path)
    for paths in paths_by_digest.values():
        if len(paths) > 1 and graph.sources[paths[0]].has_pragma_once:
            yield sorted(paths)


def _preserve_header_identities(
    paths: list[str], file: File, stat_file: StatFunction
) -> dict[str, File]:
    """Return the inputs with which the compiler treats the same `paths` as one header.

    GCC compares size, modification time and content. All staged files have one modification time,
    so headers that it would distinguish get different content. Clang compares inodes, so other
    paths of one file become symlinks.
    """
    inputs = {}
    copy_indexes: dict[tuple[int, int], int] = {}
    paths_by_inode: dict[tuple[int, int], str] = {}
    for path in paths:
        if not (stat := stat_file(path)):
            continue
        index = copy_indexes.setdefault((stat.st_size, int(stat.st_mtime)), len(copy_indexes))
        if index:
            inputs[path] = File.from_content(file.read_bytes() + b"\n// Copy %d\n" % index)
        first_path = paths_by_inode.setdefault((stat.st_dev, stat.st_ino), path)
        if first_path != path:
            inputs |= create_symlink_input(path, first_path)
    return inputs
