"""Finds the sources of a project's torch extension, and the kernels that they launch directly."""

from collections.abc import Sequence

from cann_bench_pkg.project.config import ProjectConfig
from cann_bench_pkg.project.file_listing import expand_source_patterns
from cann_bench_pkg.project.layouts import detect_layout, get_operator_directory
from cann_bench_pkg.project.model import Extension
from cann_bench_pkg.project.operator_selection import OperatorSelection
from cann_bench_pkg.project.source_file import SourceRole
from cann_bench_pkg.project.source_scan import SourceScan
from cann_bench_pkg.soc import Soc


def find_extension(
    config: ProjectConfig, socs: Sequence[Soc], scan: SourceScan, selection: OperatorSelection
) -> Extension | None:
    settings = config.settings
    if not settings.extension.enabled:
        return None
    discovered_paths = [
        source.path
        for source in scan.sources
        if source.role is SourceRole.TORCH
        and (selection.includes_source(source) or "op_plugin/" not in source.path)
    ]
    unowned_kernels = [
        source
        for source in scan.sources
        if source.role is SourceRole.KERNEL
        and not scan.owners[source]
        and selection.includes_source(source)
    ]
    configured_paths = expand_source_patterns(
        config.root, "extension.sources", settings.extension.sources
    )
    source_paths = tuple(dict.fromkeys([*discovered_paths, *configured_paths]))
    if not source_paths and not any(source.registers_with_torch for source in unowned_kernels):
        return None
    direct_launch_directories = {
        get_operator_directory(source.path) for source in unowned_kernels if source.launches_kernel
    }
    kernel_options = settings.kernel.options
    for soc in socs:
        if soc.name in settings.soc:
            kernel_options += settings.soc[soc.name].kernel.options
    return Extension(
        package=settings.extension.package,
        sources=source_paths,
        options=settings.extension.options,
        direct_kernels={
            source.path: kernel_options + detect_layout(config.root, source.path).kernel_options
            for source in unowned_kernels
            if get_operator_directory(source.path) in direct_launch_directories
        },
        device_only=settings.extension.device_only,
        source_options={
            path: detect_layout(config.root, path).host_options
            for path in discovered_paths
            if "op_plugin/" in path
        },
    )
