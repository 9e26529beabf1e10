"""The two toolkits, `cann` and `cpu`, and the protocol that both implement."""

from cann_bench_pkg.toolkit.protocol import BuildContext, OpsInfoBySoc, Planner, Toolkit
from cann_bench_pkg.toolkit.selection import ToolkitFactory, select_toolkit

__all__ = ["BuildContext", "OpsInfoBySoc", "Planner", "Toolkit", "ToolkitFactory", "select_toolkit"]
