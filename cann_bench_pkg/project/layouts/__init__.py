"""The supported directory layouts of operator projects, one per module."""

from cann_bench_pkg.project.layouts.layout_detection import detect_layout
from cann_bench_pkg.project.layouts.operator_layout import OperatorLayout, get_operator_directory

__all__ = ["OperatorLayout", "detect_layout", "get_operator_directory"]
