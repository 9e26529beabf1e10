"""The CPUs and memory that this process may use, within its affinity and cgroup limits."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_MEMORY_BYTES_PER_JOB = 1 << 30


def get_default_job_count(root: Path = Path("/")) -> int:
    return max(1, min(count_usable_cpus(root), _read_memory_limit(root) // _MEMORY_BYTES_PER_JOB))


def count_usable_cpus(root: Path = Path("/")) -> int:
    cpu_count = len(os.sched_getaffinity(0))
    for cgroup in _iter_cgroups(root, "cpu"):
        values = _read_integers(cgroup / "cpu.max")
        if not values:
            values = _read_integers(cgroup / "cpu.cfs_quota_us", cgroup / "cpu.cfs_period_us")
        if len(values) == 2:
            quota, period = values
            cpu_count = min(cpu_count, math.ceil(quota / period))
    return cpu_count


def _read_memory_limit(root: Path) -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for cgroup in _iter_cgroups(root, "memory"):
        limits += _read_integers(cgroup / "memory.max", cgroup / "memory.limit_in_bytes")
    return min(limits)


def _iter_cgroups(root: Path, controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroup and its ancestors, whose limits all apply."""
    for line in _read_optional_file(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        # Version 2 has one unnamed hierarchy; version 1 has one for each controller.
        if not controllers or controller in controllers.split(","):
            mount_point = root / "sys/fs/cgroup" / (controller if controllers else "")
            cgroup = Path(path.lstrip("/"))
            for directory in (cgroup, *cgroup.parents):
                yield mount_point / directory


def _read_integers(*paths: Path) -> list[int]:
    """Return the integers in `paths`, without the values `max` and `-1`, which mean no limit."""
    tokens = [token for path in paths for token in _read_optional_file(path).split()]
    return [int(token) for token in tokens if token.isdigit()]


def _read_optional_file(path: Path) -> str:
    return path.read_text() if os.access(path, os.R_OK) else ""
