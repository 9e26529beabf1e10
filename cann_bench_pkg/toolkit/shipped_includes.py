"""Rewrites the includes that would not resolve in a package's copy of the kernel sources."""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence

from cann_bench_pkg.cxx.include_directives import IncludeKind
from cann_bench_pkg.cxx.include_graph import IncludeEdge, IncludeGraph
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File

DISTANT_PATH_PATTERN = re.compile(r"(?:\.\./){3,}+")
"""Matches a path so far above the project root that it cannot keep its position in a package."""
SHIPPING_ADVICE = "Include it by its real path, or set `ship-sources = false` in [tool.cannpkg]."

_DIRECTIVE_LINE_PATTERN = re.compile(rb"^[ \t]*+#.*+", re.MULTILINE)


def redirect_includes(graph: IncludeGraph, destinations: Mapping[str, str]) -> dict[str, File]:
    """Return the files of `graph`, with a direct path in each include that would not resolve."""
    files = dict(graph.files)
    edges_by_path: dict[str, list[IncludeEdge]] = {}
    for edge in dict.fromkeys(graph.edges):
        is_shipped = edge.including_path in destinations and edge.path in destinations
        if is_shipped and _needs_redirection(edge):
            edges_by_path.setdefault(edge.including_path, []).append(edge)
    for path, edges in edges_by_path.items():
        files[path] = _rewrite_header_names(files[path], edges, destinations)
    return files


def _needs_redirection(edge: IncludeEdge) -> bool:
    """A package has no directory symlinks or empty directories, and relocates distant files."""
    name = edge.include.name
    if edge.include.is_include_next or edge.include.kind is IncludeKind.ASSEMBLER:
        return False
    if DISTANT_PATH_PATTERN.match(edge.path):
        is_sibling = edge.search_directory == posixpath.dirname(edge.including_path)
        if not is_sibling or _get_distance(edge.path) != _get_distance(edge.including_path):
            return True
    lexical_path = posixpath.normpath(posixpath.join(edge.search_directory, name))
    exits_subdirectory = name.count("../") > posixpath.normpath(name).count("../")
    return lexical_path != edge.path or exits_subdirectory


def _get_distance(path: str) -> int:
    return path.split("/").count("..")


def _rewrite_header_names(
    file: File, edges: Sequence[IncludeEdge], destinations: Mapping[str, str]
) -> File:
    directory = posixpath.dirname(destinations[edges[0].including_path])
    edges_by_name = {os.fsencode(edge.include.header_name): edge for edge in edges}
    remaining_edges = dict(edges_by_name)

    def replace_name(match: re.Match[bytes]) -> bytes:
        if not (edge := edges_by_name.get(match[0])):
            return match[0]
        remaining_edges.pop(match[0], None)
        return os.fsencode(f'"{posixpath.relpath(destinations[edge.path], directory)}"')

    content = _DIRECTIVE_LINE_PATTERN.sub(
        lambda line: re.sub(rb'"[^"]*+"|<[^<>]*+>', replace_name, line[0]), file.read_bytes()
    )
    if edge := next(iter(remaining_edges.values()), None):
        raise CannpkgError(
            f"{edge.including_path} includes {edge.path} as {edge.include.header_name}, which "
            "would not resolve in the shipped kernel sources",
            advice=SHIPPING_ADVICE,
        )
    return File.from_content(content)
