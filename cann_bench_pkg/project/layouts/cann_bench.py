"""cann-bench's layout: `csrc/ops/<op>/{op_host,op_kernel,op_api,op_plugin}`."""

import re

from cann_bench_pkg.project.layouts.operator_layout import (
    OperatorLayout,
    create_include_options,
    get_operator_directory,
)

_OPERATOR_DIRECTORY_PATTERN = re.compile(r"(.*/)?csrc/ops/[^/]+")
NON_OPERATOR_DIRECTORY_PATTERN = re.compile(r"(.*/)?csrc/ops/_")
"""Matches directories such as `_common`, whose operator definitions are ignored."""


def match_layout(source_path: str) -> OperatorLayout | None:
    operator_directory = get_operator_directory(source_path)
    if not _OPERATOR_DIRECTORY_PATTERN.fullmatch(operator_directory):
        return None
    return OperatorLayout(
        operator_directory,
        host_options=create_include_options(operator_directory, "op_kernel", "op_api"),
        kernel_options=create_include_options(operator_directory, "op_kernel"),
    )
