"""Ascend SoCs: the SoC table, name parsing and device detection."""

from cann_bench_pkg.soc.build_targets import identify_machine_socs, select_socs
from cann_bench_pkg.soc.names import parse_device_name, parse_soc_name, parse_socs, split_soc_names
from cann_bench_pkg.soc.table import AICORE_VERSIONS, FAMILIES, SOCS, Family, Soc

__all__ = [
    "AICORE_VERSIONS",
    "FAMILIES",
    "SOCS",
    "Family",
    "Soc",
    "identify_machine_socs",
    "parse_device_name",
    "parse_soc_name",
    "parse_socs",
    "select_socs",
    "split_soc_names",
]
