"""Rules for content that makes a package larger than necessary."""

from collections.abc import Iterator

from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.util.text import format_count

_MIN_REPORTED_BYTES = 1_000_000


def check_duplicate_files(package: Package) -> Iterator[Violation]:
    sizes = {path: package.files[path].size for path in package.duplicates}
    total_bytes = sum(sizes.values())
    if total_bytes >= _MIN_REPORTED_BYTES:
        largest_path = max(sizes, key=sizes.__getitem__)
        detail = (
            f"{total_bytes:,} bytes are in {format_count(len(sizes), 'duplicate file')}, "
            f"most in {package.format_path(largest_path)} ({sizes[largest_path]:,} bytes), "
            f"a copy of {package.format_path(package.duplicates[largest_path])}"
        )
        yield Violation("duplicate-files", largest_path, detail)


def check_debug_sections(package: Package) -> Iterator[Violation]:
    sizes = package.debug_sizes
    total_bytes = sum(sizes.values())
    if total_bytes >= _MIN_REPORTED_BYTES:
        largest_path = max(sizes, key=sizes.__getitem__)
        detail = (
            f"{total_bytes:,} bytes are debug sections, most in {package.format_path(largest_path)}"
        )
        yield Violation("debug-sections", largest_path, detail)
