"""Digests of external files, which actions read in place: compilers, toolkits, system headers."""

import hashlib
import marshal
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from cann_bench_pkg.cache.directory_trees import (
    is_content_pattern,
    is_listing_pattern,
    walk_pattern,
)
from cann_bench_pkg.util.file_tree import File

MISSING_FILE_DIGEST = "absent"
NON_REGULAR_FILE_DIGEST = "not a regular file"

# A file that changed more recently could change again within one tick of the file system's clock.
_MINIMUM_AGE_NS = 2 * 10**9
_MARSHAL_VERSION = 2  # The last one whose output does not depend on reference counts.


class DigestCache:
    """Rehashes a file only if its `stat` result changed. A user cannot reset the ctime."""

    def __init__(self, entries: dict[str, list[str]] | None = None) -> None:
        self.entries = entries or {}
        """The `stat` signature and the digest of each file, by path."""
        self.is_modified = False

    def get_digest(self, path: str) -> str:
        """Return the SHA-256, `MISSING_FILE_DIGEST` or `NON_REGULAR_FILE_DIGEST`.

        A name without `/` is searched on PATH. `path` may be a pattern from `directory_trees`.
        """
        if "/" not in path:
            path = shutil.which(path) or ""
        try:
            if is_content_pattern(path):
                return self._get_tree_digest(path)
            if is_listing_pattern(path):
                return _hash_tree(path, lambda _: "")
            stat = os.stat(path)
            if not S_ISREG(stat.st_mode):
                return NON_REGULAR_FILE_DIGEST
            signature = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            return self._ensure_digest(path, signature, stat.st_ctime_ns, lambda: _hash_file(path))
        except OSError:
            return MISSING_FILE_DIGEST

    def get_digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.get_digest(path) for path in paths}

    def find_mismatches(self, expected: dict[str, str]) -> list[str]:
        return [path for path, digest in expected.items() if self.get_digest(path) != digest]

    def _get_tree_digest(self, pattern: str) -> str:
        """One entry covers all files of `pattern`, so that the stored digests stay small."""
        signature = hashlib.sha256()
        newest_ctime_ns = 0
        for listing in walk_pattern(pattern):
            stats = [file.stat() for file in listing.files]
            ctimes = [stat.st_ctime_ns for stat in stats]
            newest_ctime_ns = max([newest_ctime_ns, *ctimes])
            names = "/".join([file.name for file in listing.files])
            signature.update(os.fsencode(f"{listing.path}\0{listing.first_path}\0{names}\0"))
            fields = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
            signature.update(marshal.dumps((fields, ctimes), _MARSHAL_VERSION))
        return self._ensure_digest(
            pattern, signature.hexdigest(), newest_ctime_ns, lambda: _hash_tree(pattern, _hash_file)
        )

    def _ensure_digest(
        self, path: str, signature: str, ctime_ns: int, compute_digest: Callable[[], str]
    ) -> str:
        entry = self.entries.get(path)
        if entry and entry[0] == signature:
            return entry[1]
        is_old_enough = time.time_ns() - ctime_ns > _MINIMUM_AGE_NS
        digest = compute_digest()
        if is_old_enough:
            self.entries[path] = [signature, digest]
            self.is_modified = True
        return digest


def has_changed_since(paths: Iterable[str], timestamp_ns: int) -> bool:
    """Return whether any file or symlink in `paths` has a ctime of `timestamp_ns` or later."""
    for path in paths:
        with suppress(OSError):
            if max(os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns) >= timestamp_ns:
                return True
    return False


def _hash_file(path: str) -> str:
    try:
        return File.from_path(Path(path)).sha256
    except PermissionError:
        return MISSING_FILE_DIGEST


def _hash_tree(pattern: str, hash_file: Callable[[str], str]) -> str:
    digest = hashlib.sha256()
    for listing in walk_pattern(pattern):
        files = [(file.name, hash_file(f"{listing.path}/{file.name}")) for file in listing.files]
        digest.update(ascii((listing.path, listing.first_path, files)).encode())
    return digest.hexdigest()
