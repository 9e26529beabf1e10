"""A package's size and operators. The field names are keys of `cannpkg check --json`."""

from collections.abc import Mapping
from dataclasses import dataclass

from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.vendor_tree.reader import VendorTree


@dataclass(frozen=True)
class VendorSummary:
    name: str
    path: str
    toolkit: str | None
    operators: Mapping[str, list[str]]
    """The operator types, by SoC."""
    kernels: Mapping[str, int]
    """The number of kernels, by SoC."""
    ai_cpu_operators: list[str]


@dataclass(frozen=True)
class PackageSummary:
    path: str
    kind: str
    files: int
    """The number of files."""
    size: int
    """The total uncompressed size in bytes."""
    duplicate_bytes: int
    debug_bytes: int
    vendors: list[VendorSummary]


def summarize_package(package: Package) -> PackageSummary:
    return PackageSummary(
        path=package.path,
        kind=package.kind,
        files=len(package.files),
        size=sum(file.size for file in package.files.values()),
        duplicate_bytes=sum(package.files[path].size for path in package.duplicates),
        debug_bytes=sum(package.debug_sizes.values()),
        vendors=[_summarize_vendor(root, vendor) for root, vendor in package.vendors.items()],
    )


def _summarize_vendor(root: str, vendor: VendorTree) -> VendorSummary:
    kernel_counts = dict.fromkeys(vendor.socs, 0)
    for directory, stems in vendor.kernels.items():
        soc = directory.partition("/")[0]
        if soc in kernel_counts:
            kernel_counts[soc] += len(stems)
    return VendorSummary(
        name=vendor.name,
        path=root,
        toolkit=_describe_toolkit(vendor),
        operators=vendor.operators,
        kernels=kernel_counts,
        ai_cpu_operators=sorted(vendor.ai_cpu_types),
    )


def _describe_toolkit(vendor: VendorTree) -> str | None:
    if vendor.has_cpu_runtime:
        return "the CPU toolkit"
    return f"CANN {vendor.toolkit_release}" if vendor.toolkit_version else None
