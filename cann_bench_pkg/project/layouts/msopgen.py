"""msopgen's layout: a shared `op_host` and `op_kernel`, flat or with a directory per operator."""

import posixpath
import re

from cann_bench_pkg.project.layouts.operator_layout import (
    OperatorLayout,
    create_include_options,
    get_operator_directory,
)

_SUBDIRECTORY_PATTERN = re.compile(r"(?:^|/)op_host/(?!arch\d+/)([^/]+)/")


def match_layout(source_path: str) -> OperatorLayout:
    operator_directory = get_operator_directory(source_path)
    subdirectories: tuple[str, ...] = ()
    kernel_directories = ["op_kernel"]
    if match := _SUBDIRECTORY_PATTERN.search(source_path):
        subdirectories = tuple(
            posixpath.join(operator_directory, parent, match[1])
            for parent in ("op_host", "op_kernel", "op_api", "op_plugin")
        )
        kernel_directories.insert(0, f"op_kernel/{match[1]}")
    kernel_options = create_include_options(operator_directory, *kernel_directories)
    host_options = kernel_options + create_include_options(operator_directory, "op_host", "op_api")
    return OperatorLayout(
        operator_directory, host_options, kernel_options, subdirectories=subdirectories
    )
