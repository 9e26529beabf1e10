"""The lock files by which builds and evictions detect each other. No process waits for another.

The kernel releases the locks of a killed process.
"""

import fcntl
import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.util.temporary_directories import select_temporary_directory

_SCRATCH_NAME_PATTERN = re.compile(r"cannpkg-\w{8}")
_EVICTION_LOCK_NAME = "eviction.lock"
_FLOCK_STRUCT = struct.Struct("hhqqi4x")
"""`struct flock`: the type, then the whence, start, length and pid, all 0 for a whole file."""


@dataclass(frozen=True)
class Lease:
    """A running build. An eviction that starts later keeps the entries that it has touched."""

    scratch_directory: Path
    eviction_lock_descriptor: int | None
    """None if the lease could not be written, so that no eviction detects this build."""

    def is_eviction_excluded(self) -> bool:
        """Return whether the entries that were touched before this call cannot be evicted.

        An eviction that is already running may have selected them before they were touched.
        """
        if self.eviction_lock_descriptor is not None:
            with suppress(OSError):
                query = _pack_lock(fcntl.F_WRLCK)
                conflict = fcntl.fcntl(self.eviction_lock_descriptor, fcntl.F_OFD_GETLK, query)
                return bool(_FLOCK_STRUCT.unpack(conflict)[0] == fcntl.F_UNLCK)
        return False


class LeaseDirectory:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    @contextmanager
    def acquire_lease(self) -> Iterator[Lease]:
        """The lease is a locked file that contains the path of the scratch directory."""
        with suppress(OSError):
            self._directory.mkdir(parents=True, exist_ok=True)
            self._scan_leases()
        parent = select_temporary_directory(self._directory.parent)
        scratch_directory = Path(tempfile.mkdtemp(prefix="cannpkg-", dir=parent)).resolve()
        with ExitStack() as stack:
            descriptor = None
            with suppress(OSError):
                lease_path = self._directory / scratch_directory.name
                # It gets its name last, because a scan locks each lease that is not yet locked.
                temporary_path = lease_path.with_name(f".{lease_path.name}")
                lease_file = stack.enter_context(open(temporary_path, "wb", buffering=0))
                stack.callback(temporary_path.unlink, missing_ok=True)
                stack.callback(lease_path.unlink, missing_ok=True)
                fcntl.flock(lease_file, fcntl.LOCK_EX)
                lease_file.write(os.fsencode(scratch_directory))
                temporary_path.replace(lease_path)
                descriptor = self._open_eviction_lock(stack)
            stack.callback(shutil.rmtree, scratch_directory, ignore_errors=True)
            yield Lease(scratch_directory, descriptor)

    @contextmanager
    def announce_eviction(self) -> Iterator[list[float]]:
        """Make builds detect an eviction, and then yield the start times of the running builds."""
        self._directory.mkdir(exist_ok=True)
        with ExitStack() as stack:
            descriptor = self._open_eviction_lock(stack)
            # If the file system has no locks, every build assumes that an eviction is running.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _pack_lock(fcntl.F_RDLCK))
            yield self._scan_leases()

    def _open_eviction_lock(self, stack: ExitStack) -> int:
        descriptor = os.open(self._directory / _EVICTION_LOCK_NAME, os.O_RDONLY | os.O_CREAT, 0o666)
        stack.callback(os.close, descriptor)
        return descriptor

    def _scan_leases(self) -> list[float]:
        """Return the start times of running builds, and remove the files of killed builds."""
        start_times = []
        for path in self._directory.glob("cannpkg-*"):
            with suppress(OSError), path.open("rb") as lease_file:
                try:
                    fcntl.flock(lease_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    start_times.append(path.stat().st_mtime)
                    continue
                directory = Path(os.fsdecode(lease_file.read()))
                if directory.name == path.name and _SCRATCH_NAME_PATTERN.fullmatch(path.name):
                    shutil.rmtree(directory, ignore_errors=True)
                    path.unlink()
        return start_times


def _pack_lock(lock_type: int) -> bytes:
    return _FLOCK_STRUCT.pack(lock_type, 0, 0, 0, 0)
