"""Classifies an operator's aclnn functions, and finds the headers of hand-written ones."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.project.file_listing import HEADER_SUFFIXES, list_project_files
from cann_bench_pkg.project.model import AclnnKind
from cann_bench_pkg.project.ownership import DiscoveredOperator
from cann_bench_pkg.project.source_file import SourceFile


def infer_aclnn_kind(operator: DiscoveredOperator, api_sources: Sequence[SourceFile]) -> AclnnKind:
    if any(f"Inner{operator.type}" in source.aclnn_references for source in api_sources):
        return "inner"
    # In a shared directory, a function that references no operator replaces no generated function.
    belongs_to_operator = operator.has_dedicated_directory or any(
        source in operator.matched_sources for source in api_sources
    )
    if belongs_to_operator and any(source.aclnn_definitions for source in api_sources):
        return "handwritten"
    return "generated"


class ApiHeaderFinder:
    """Finds the headers that declare hand-written aclnn functions."""

    def __init__(self, snapshot: SourceSnapshot) -> None:
        self._snapshot = snapshot
        self._get_declared_functions = cache(
            lambda path: set(SourceFile(snapshot, path).aclnn_references)
        )
        self._get_declaration_index = cache(self._build_declaration_index)

    def find_headers(
        self, api_sources: Sequence[SourceFile], compile_flags: Sequence[str]
    ) -> dict[str, str]:
        """Map installed names to the public headers of `api_sources`.

        The result also has the files that each header includes from its directory. Every file is
        listed again under `aclnnop/`, the prefix that clients of the built-in operators use.
        """
        declaring_headers = {
            path
            for source in api_sources
            for path in self._find_declaring_headers(source, compile_flags)
        }
        define_flags = [f"-D{define}" for define in parse_search_path(compile_flags).defines]
        headers: dict[str, str] = {}
        for header in sorted(declaring_headers):
            for path in self._snapshot.trace_includes([header], define_flags).files:
                name = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(header)}")
                if not name.startswith("../"):
                    headers |= {name: path, f"aclnnop/{name}": path}
        return dict(sorted(headers.items()))

    def _find_declaring_headers(
        self, source: SourceFile, compile_flags: Sequence[str]
    ) -> Iterator[str]:
        """Search the directory of `source` first, and then the headers that it includes."""
        headers_by_function = self._get_declaration_index(posixpath.dirname(source.path) or ".")
        for function in source.aclnn_definitions:
            if function in headers_by_function:
                yield from headers_by_function[function]
                continue
            for path in self._snapshot.trace_includes([source.path], compile_flags).sources:
                is_header = path.endswith(HEADER_SUFFIXES)
                if is_header and function in self._get_declared_functions(path):
                    yield path

    def _build_declaration_index(self, directory: str) -> dict[str, list[str]]:
        headers_by_function = defaultdict(list)
        for path in list_project_files(self._snapshot.root, directory, HEADER_SUFFIXES):
            for function in self._get_declared_functions(path):
                headers_by_function[function].append(path)
        return headers_by_function
