"""Collects the files outside the sandbox that the commands of one task read."""

import os
from collections.abc import Iterable
from pathlib import Path

from cann_bench_pkg.cache.digest_cache import (
    MISSING_FILE_DIGEST,
    NON_REGULAR_FILE_DIGEST,
    has_changed_since,
)
from cann_bench_pkg.engine.read_tracing import ReadTracer, TraceContext, UnknownReadsError


class ExternalReads:
    def __init__(self, scratch_directory: Path) -> None:
        self.paths: set[str] = set()
        self.searched_names: set[str] = set()
        self.unknown_reason: str | None = None
        """If set, `paths` is incomplete."""
        self._opened_paths: set[str] = set()
        self._scratch_prefix = f"{scratch_directory}/"

    def add_trace(self, tracer: ReadTracer, context: TraceContext) -> None:
        try:
            reads = tracer.list_reads(context)
        except (UnknownReadsError, OSError) as error:
            self.unknown_reason = str(error)
            return
        self._opened_paths |= self._select_external_paths(reads.opened_paths, context.cwd)
        self.paths |= self._select_external_paths(reads.probed_paths, context.cwd)
        self.paths |= self._opened_paths
        self.searched_names |= reads.searched_names

    def is_described_by(self, digests: dict[str, str], start_time_ns: int) -> bool:
        """Return whether `digests`, computed after the task, are those of everything it read."""
        placeholders = (MISSING_FILE_DIGEST, NON_REGULAR_FILE_DIGEST)
        file_paths = {path for path, digest in digests.items() if digest not in placeholders}
        return (
            self.unknown_reason is None
            and self._opened_paths <= file_paths
            and not has_changed_since(file_paths, start_time_ns)
        )

    def _select_external_paths(self, paths: Iterable[str], cwd: Path) -> set[str]:
        # An absolute path is not normalized, because `..` may follow a symlink.
        absolute_paths = (
            path if path.startswith("/") else os.path.normpath(f"{cwd}/{path}") for path in paths
        )
        return {
            path
            for path in absolute_paths
            if not path.startswith(self._scratch_prefix) and path != os.devnull
        }
