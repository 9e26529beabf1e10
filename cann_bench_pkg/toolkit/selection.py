"""Selects one of the two toolkits."""

from collections.abc import Callable
from functools import partial

from cann_bench_pkg.toolkit.protocol import BuildContext, Toolkit
lazy from cann_bench_pkg.toolkit.cann import CannToolkit, find_cann_root, require_cann_root
lazy from cann_bench_pkg.toolkit.cpu import CpuToolkit

type ToolkitFactory = Callable[[BuildContext], Toolkit]


def select_toolkit(choice: str, log_message: Callable[[str], None]) -> ToolkitFactory:
    """`choice` is `cann`, `cpu`, `auto` (CANN if it is installed) or a CANN installation's path."""
    if choice == "cpu":
        return CpuToolkit
    cann_root = find_cann_root() if choice == "auto" else require_cann_root(choice)
    if cann_root is None:
        log_message("No CANN toolkit was found, so this is a CPU build. It will not run on an NPU.")
        return CpuToolkit
    return partial(CannToolkit, cann_root)
