"""Finds operator types and functions that two vendors, or a vendor and CANN, both define.

These names are global in a process.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from cann_bench_pkg.audit.built_in import BuiltInOperators
from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH
from cann_bench_pkg.vendor_tree.reader import VendorTree


@dataclass(frozen=True)
class VendorNames:
    """The names that a vendor defines. Unlike its tree, they outlive the temporary files."""

    path: str
    build_id: tuple[str, str]
    """Equal for the copies of one vendor tree in a .run file, a wheel and an installation."""
    functions: frozenset[str]
    types_by_soc: Mapping[str, list[str]]
    requires_cann: bool

    @classmethod
    def from_vendor(cls, vendor: VendorTree, path: str) -> Self:
        api_library = vendor.get_file(API_LIBRARY_PATH)
        return cls(
            path=path,
            build_id=(vendor.name, api_library.sha256 if api_library else ""),
            functions=vendor.functions,
            types_by_soc=vendor.operators,
            requires_cann=not vendor.has_cpu_runtime,
        )

    def find_shared_names(self, other: Self) -> list[str]:
        shared_socs = self.types_by_soc.keys() & other.types_by_soc.keys()
        if not shared_socs and self.types_by_soc and other.types_by_soc:
            return []  # Vendors for different SoCs are never used together.
        shared_types: set[str] = set()
        for soc in shared_socs:
            shared_types |= set(self.types_by_soc[soc]).intersection(other.types_by_soc[soc])
        return [*sorted(shared_types), *sorted(self.functions & other.functions)]


def check_name_clashes(
    vendors: Sequence[VendorNames], built_in: BuiltInOperators | None
) -> Iterator[Violation]:
    distinct_vendors = list({vendor.build_id: vendor for vendor in vendors}.values())
    for index, vendor in enumerate(distinct_vendors):
        for earlier_vendor in distinct_vendors[:index]:
            if shared_names := vendor.find_shared_names(earlier_vendor):
                names = format_truncated_list(shared_names)
                detail = f"{earlier_vendor.path} and {vendor.path} both define {names}"
                yield Violation("name-clash", vendor.path, detail)
    if built_in:
        yield from _check_built_in_clashes(distinct_vendors, built_in)


def _check_built_in_clashes(
    vendors: Sequence[VendorNames], built_in: BuiltInOperators
) -> Iterator[Violation]:
    read_built_in_types = cache(built_in.read_operator_types)
    for vendor in vendors:
        if not vendor.requires_cann:
            continue
        shared_types: set[str] = set()
        for soc, op_types in vendor.types_by_soc.items():
            shared_types |= read_built_in_types(soc).intersection(op_types)
        shared_functions = vendor.functions & built_in.functions
        if shared_types or shared_functions:
            names = format_truncated_list([*sorted(shared_types), *sorted(shared_functions)])
            detail = f"{vendor.path} and CANN's {built_in.directory} both define {names}"
            yield Violation("name-clash", vendor.path, detail)
