"""Finds operators that require AI CPU kernels or device-side tiling, which are not supported."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import override

from cann_bench_pkg.project.layouts import get_operator_directory
from cann_bench_pkg.project.source_file import SourceFile, SourceRole
from cann_bench_pkg.project.source_scan import SourceScan


@dataclass(frozen=True)
class UnsupportedFeature:
    exclude_entry: str
    """The operator type or path to add to `exclude`."""
    description: str
    path: str

    @override
    def __str__(self) -> str:
        return f"{self.exclude_entry} requires {self.description} ({self.path})"


def find_unsupported_features(
    scan: SourceScan, sources: Iterable[SourceFile]
) -> list[UnsupportedFeature]:
    """Return one feature for each entry that must be added to `exclude`."""
    # Excluding one of these directories could also exclude other operators.
    required_directories = {
        "",
        *(operator.layout.operator_directory for operator in scan.operators),
    }
    features = {}
    for source in sources:
        if source.role is SourceRole.HOST:
            for entry in source.device_tiling_types:
                features[entry] = UnsupportedFeature(entry, "device-side tiling", source.path)
        elif _is_ai_cpu_operator(source):
            owners = scan.owners[source]
            if any(owner.list_sources(SourceRole.KERNEL) for owner in owners):
                continue
            entry = get_operator_directory(source.path)
            if entry in required_directories:
                operator_types = [*(owner.type for owner in owners), *source.ai_cpu_types]
                entry = operator_types[0] if operator_types else source.path
            features[entry] = UnsupportedFeature(entry, "an AI CPU kernel", source.path)
    return list(features.values())


def _is_ai_cpu_operator(source: SourceFile) -> bool:
    if source.role is not SourceRole.AI_CPU:
        return False
    return bool(source.defined_types) or source.registers_ai_cpu_kernel
