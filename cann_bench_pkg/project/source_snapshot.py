"""The view of a project's files that is passed to the compilers."""

import codecs
from pathlib import Path
from typing import override

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.project.file_listing import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cann_bench_pkg.project.layouts.ops_math import SiblingKernelResolver
from cann_bench_pkg.util.file_tree import File


class ProjectSnapshot(SourceSnapshot):
    """Resolves ops-math's sibling includes, and removes byte order marks and CRLF from C++ files.

    Sources that were saved on Windows therefore produce the same package and cache keys.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._sibling_resolver = SiblingKernelResolver(root)

    @override
    def _find_on_disk(self, path: str) -> str | None:
        if full_path := super()._find_on_disk(path):
            return full_path
        sibling_path = self._sibling_resolver.resolve_path(path)
        return None if sibling_path == path else super()._find_on_disk(sibling_path)

    @override
    def _normalize_file(self, path: str, file: File) -> File:
        is_code = path.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES)
        if not (is_code and isinstance(file.source, bytes)):
            return file
        content = file.source.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        return file if len(content) == file.size else File.from_content(content)
