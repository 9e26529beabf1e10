"""The cache directory: files by digest and records by name, with least-recently-used eviction.

Every write is an atomic rename and every read is verified against a digest, so builds share the
directory without a lock, and a corrupt entry is a cache miss.

A build touches an entry before it uses it, which protects the entry from any eviction that starts
later. While an eviction is running, the build uses a private copy instead.
"""

import hashlib
import json
import math
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

lazy import platformdirs

from cann_bench_pkg.cache.leases import Lease, LeaseDirectory
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import File

DEFAULT_SIZE_LIMIT = "5G"
_JSON_FORMAT_VERSION = 1
_CHECKSUM_SIZE = 32
_ENTRY_NAME_PATTERN = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?")
"""Matches an entry, or the temporary file of an incomplete write."""
_UNIT_EXPONENTS = frozendict({"": 0, "k": 1, "m": 2, "g": 3, "t": 4})


def parse_size(text: str) -> int:
    """Parse a byte count with an optional decimal or binary unit, such as `500M` or `2GiB`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)(i?)b?", text.strip().lower())
    if not match:
        raise UsageError(f"{text!r} is not a cache size. Use a value such as 500M or 10G.")
    number, unit, binary_marker = match.groups()
    base = 1024 if binary_marker else 1000
    return int(float(number) * base ** _UNIT_EXPONENTS[unit])


def get_default_cache_directory() -> Path:
    if configured_directory := os.environ.get("CANNPKG_CACHE_DIR"):
        return Path(configured_directory).expanduser()
    return platformdirs.user_cache_path("cannpkg")


@dataclass(frozen=True)
class DiskUsage:
    file_count: int
    size: int


class _Entry(NamedTuple):
    last_use_time: float
    size: int
    path: str


class ContentStore:
    def __init__(self, directory: Path | None, log_message: Callable[[str], None]) -> None:
        self.directory = (directory or get_default_cache_directory()).absolute()
        self.size_limit = parse_size(os.environ.get("CANNPKG_CACHE_SIZE") or DEFAULT_SIZE_LIMIT)
        self._entry_directory = self.directory / "store"
        self._lease_directory = LeaseDirectory(self.directory / "builds")
        self._lease: Lease | None = None
        self._size_counter_path = self.directory / "store/tally"
        self._log_message = log_message
        self._written_sizes: list[int] = []
        self._has_warned = False

    def get_file(self, sha256: str, *, executable: bool = False) -> File | None:
        path = Path(self._get_entry_path(sha256))
        with suppress(OSError):
            if self._lease and not self._protect_entry(sha256):
                private_path = self._lease.scratch_directory / f"entry-{os.urandom(8).hex()}"
                path = shutil.copyfile(path, private_path)
            stored_file = File.from_path(path)
            if stored_file.sha256 == sha256:
                return File(sha256, stored_file.size, path, executable)
        return None

    def put_file(self, file: File) -> File:
        """Move `file` into the store and return the stored file, or else keep and return `file`."""
        is_protected = self._protect_entry(file.sha256)
        path = self._write_entry(file.sha256, file, keeps_source=not is_protected)
        return replace(file, source=path) if path and is_protected else file

    def get_record(self, name: str) -> bytes | None:
        path = self._get_entry_path(_compute_record_key(name))
        with suppress(OSError):
            os.utime(path)
        with suppress(OSError), open(path, "rb", buffering=0) as stream:
            content = stream.readall()
            body = content[_CHECKSUM_SIZE:]
            if content[:_CHECKSUM_SIZE] == _compute_record_checksum(name, body):
                return body
        return None

    def put_record(self, name: str, body: bytes) -> None:
        content = _compute_record_checksum(name, body) + body
        self._write_entry(_compute_record_key(name), File.from_content(content))

    def get_json(self, name: str) -> Any:
        """Return the value that `put_json` stored, or None."""
        return json.loads(self.get_record(f"{_JSON_FORMAT_VERSION} {name}") or "null")

    def put_json(self, name: str, value: object) -> None:
        self.put_record(f"{_JSON_FORMAT_VERSION} {name}", json.dumps(value).encode())

    @contextmanager
    def acquire_lease(self) -> Iterator[Path]:
        """Protect the entries that this build uses from eviction, and yield a scratch directory."""
        try:
            with self._lease_directory.acquire_lease() as self._lease:
                yield self._lease.scratch_directory
        finally:
            self._lease = None
            self._enforce_size_limit()

    def compute_disk_usage(self) -> DiskUsage:
        sizes = [entry.size for entry in self._iter_entries()]
        return DiskUsage(len(sizes), sum(sizes))

    def evict_entries(self, limit: int) -> DiskUsage:
        """Evict the least recently used entries down to `limit` bytes. Return the space freed."""
        if not self._entry_directory.is_dir():
            return DiskUsage(0, 0)
        with self._lease_directory.announce_eviction() as build_start_times:
            return self._evict_older_entries(limit, min(build_start_times, default=math.inf))

    def _evict_older_entries(self, limit: int, protected_since: float) -> DiskUsage:
        entries = sorted(self._iter_entries())
        remaining_size = sum(entry.size for entry in entries)
        evicted_sizes = []
        for entry in entries:
            if remaining_size <= limit or entry.last_use_time >= protected_since:
                break
            Path(entry.path).unlink(missing_ok=True)
            remaining_size -= entry.size
            evicted_sizes.append(entry.size)
        if entries:
            self._size_counter_path.write_text(f"{remaining_size}\n" if remaining_size else "")
        return DiskUsage(len(evicted_sizes), sum(evicted_sizes))

    def _get_entry_path(self, key: str) -> str:
        return f"{self._entry_directory}/{key[:2]}/{key}"

    def _protect_entry(self, key: str) -> bool:
        """Mark `key` as recently used, and return whether it is now safe from eviction."""
        try:
            os.utime(self._get_entry_path(key))
        except FileNotFoundError:
            pass
        except OSError:
            return False
        return self._lease is not None and self._lease.is_eviction_excluded()

    def _write_entry(self, key: str, file: File, *, keeps_source: bool = False) -> Path | None:
        path = self._entry_directory / key[:2] / key
        temporary_path = path.with_suffix(f".{os.urandom(8).hex()}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(file.source, bytes):
                temporary_path.write_bytes(file.source)
            elif keeps_source:
                shutil.copyfile(file.source, temporary_path)
            else:
                shutil.move(file.source, temporary_path, shutil.copyfile)
                os.utime(temporary_path)
            temporary_path.replace(path)
        except OSError as error:
            with suppress(OSError):
                temporary_path.unlink()
            if isinstance(error, FileNotFoundError) and path.parent.is_dir():
                return None  # An eviction that does not detect this build removed the file.
            if not self._has_warned:
                self._has_warned = True
                self._log_message(
                    f"warning: the cache in {self.directory} cannot be written ({error.strerror}), "
                    "so the next build will repeat this work. "
                    "Set CANNPKG_CACHE_DIR to another directory."
                )
            return None
        self._written_sizes.append(file.size)
        return path

    def _enforce_size_limit(self) -> None:
        """Append this build's bytes to the size counter, and scan the cache only if it is full."""
        if not self._written_sizes:
            return
        with suppress(OSError), self._size_counter_path.open("a+b", buffering=0) as counter:
            counter.write(b"%d\n" % sum(self._written_sizes))
            counter.seek(0)
            total_size = sum(map(int, re.findall(rb"\d{1,18}", counter.readall())))
            if total_size > self.size_limit:
                self.evict_entries(self.size_limit * 9 // 10)

    def _iter_entries(self) -> Iterator[_Entry]:
        for shard in self._entry_directory.glob("[0-9a-f][0-9a-f]"):
            if not shard.is_dir():
                continue
            for name in filter(_ENTRY_NAME_PATTERN.fullmatch, os.listdir(shard)):
                path = f"{shard}/{name}"
                with suppress(FileNotFoundError):
                    stat = os.lstat(path)
                    yield _Entry(stat.st_mtime, stat.st_size, path)


def _compute_record_key(name: str) -> str:
    return hashlib.sha256(f"record {name}".encode()).hexdigest()


def _compute_record_checksum(name: str, body: bytes) -> bytes:
    return hashlib.sha256(name.encode() + body).digest()
