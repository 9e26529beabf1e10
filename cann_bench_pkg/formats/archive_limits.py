"""Limits on the size of an archive or directory that cannpkg reads."""

from cann_bench_pkg.errors import CannpkgError

MAX_BYTES = 8 << 30
MAX_MEMBERS = 500_000


def enforce_archive_limits(member_count: int, total_size: int) -> None:
    if member_count > MAX_MEMBERS or total_size > MAX_BYTES:
        raise CannpkgError(
            f"it contains more than {MAX_BYTES >> 30} GiB or {MAX_MEMBERS:,} files, "
            "which is more than cannpkg reads"
        )
