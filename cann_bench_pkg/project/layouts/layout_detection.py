"""Detects which layout an operator follows."""

from pathlib import Path

from cann_bench_pkg.project.layouts import cann_bench, msopgen, ops_math
from cann_bench_pkg.project.layouts.operator_layout import OperatorLayout


def detect_layout(root: Path, source_path: str) -> OperatorLayout:
    """Return the layout of the operator that contains `source_path`. msopgen's is the default."""
    return (
        cann_bench.match_layout(source_path)
        or ops_math.match_layout(root, source_path)
        or msopgen.match_layout(source_path)
    )
