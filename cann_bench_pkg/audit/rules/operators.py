"""Rules for the host code of each operator: its tiling function, exports and header."""

import posixpath
from collections.abc import Iterator

from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.rules.kernels import is_invalid_json
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.layout import (
    API_INCLUDE,
    API_LIBRARY_PATH,
    IMPLEMENTATION_DIRECTORY,
    KERNEL_DIRECTORY,
    get_index_path,
    get_ops_info_path,
    get_proto_library_path,
    get_tiling_library_path,
)
from cann_bench_pkg.vendor_tree.reader import WORKSPACE_SUFFIX, VendorTree, get_operator_name

# Only libraries that were built against CANN have these symbols.
_CANN_REGISTRY_EXPORT = "GetRegisteredOpCtNum"
_CANN_RUNTIME_IMPORTS = frozenset({"NnopbaseCreateExecutorSpace", "_ZN2op11GenOpTypeIdEPKc"})


def check_operators(vendor: VendorTree) -> Iterator[Violation]:
    if vendor.is_source_only:
        detail = f"{IMPLEMENTATION_DIRECTORY} contains sources, but no compiled kernel"
        yield Violation("operators-unproven", IMPLEMENTATION_DIRECTORY, detail)
        return
    for arch in vendor.architectures:
        yield from _check_tiling_library(vendor, get_tiling_library_path(arch))
    if vendor.read_library(API_LIBRARY_PATH):
        yield from _check_exports(vendor)
        yield from _check_unmatched_functions(vendor)
    yield from _check_soc_coverage(vendor)


def find_operators_without_tiling(vendor: VendorTree, library_path: str) -> list[str] | None:
    """Find the operators that a tiling library does not register. None means inconclusive."""
    if not vendor.read_library(library_path):
        return []
    missing_types = vendor.find_missing_strings(library_path, vendor.types)
    if missing_types and not _is_absence_conclusive(vendor, len(missing_types)):
        return None
    return missing_types


def find_operator_type(vendor: VendorTree, function: str) -> str | None:
    """Find the longest operator type in `function`: for aclnnAddV2, AddV2 or else Add."""
    operator_name = get_operator_name(function).lower()
    candidates = [
        op_type
        for op_type in vendor.types | vendor.ai_cpu_types
        if op_type.lower() in operator_name
    ]
    return max(candidates, key=lambda op_type: (len(op_type), op_type), default=None)


def find_functions_without_kernel(vendor: VendorTree) -> list[str]:
    """Find the functions of operators that have host code, but no kernel for any SoC."""
    unmatched_functions = _find_unmatched_functions(vendor)
    if not unmatched_functions:
        return []
    string_literals: set[bytes] = set()
    for arch in vendor.architectures:
        string_literals |= vendor.read_string_literals(get_tiling_library_path(arch))
        if not vendor.types:
            string_literals |= vendor.read_string_literals(get_proto_library_path(arch))
    return [
        function
        for function in unmatched_functions
        if get_operator_name(function).encode() in string_literals
    ]


def _check_tiling_library(vendor: VendorTree, path: str) -> Iterator[Violation]:
    missing_types = find_operators_without_tiling(vendor, path)
    if missing_types is None:
        detail = f"the operators that {path} registers cannot be determined"
        yield Violation("operators-unproven", path, detail)
        return
    for op_type in missing_types:
        yield Violation("tiling-missing", path, f"{path} has no tiling function for {op_type}")


def _is_absence_conclusive(vendor: VendorTree, missing_count: int) -> bool:
    """Whether a name that is missing from a library proves a defect.

    It does if CANN or the CPU toolkit built the libraries, or if most of the names are present.
    """
    api_library = vendor.read_library(API_LIBRARY_PATH)
    tiling_libraries = (
        vendor.read_library(get_tiling_library_path(arch)) for arch in vendor.architectures
    )
    return (
        vendor.has_cpu_runtime
        or bool(api_library and api_library.imports & _CANN_RUNTIME_IMPORTS)
        or any(_CANN_REGISTRY_EXPORT in library.exports for library in tiling_libraries if library)
        or missing_count * 2 < len(vendor.types)
    )


def _check_exports(vendor: VendorTree) -> Iterator[Violation]:
    lowercase_types = {op_type.lower() for op_type in vendor.types}
    exported_types = {get_operator_name(function).lower() for function in vendor.functions}
    if vendor.types and not _is_absence_conclusive(vendor, len(lowercase_types - exported_types)):
        detail = f"the operators that {API_LIBRARY_PATH} calls cannot be determined"
        yield Violation("operators-unproven", API_LIBRARY_PATH, detail)
        return

    # Only a function that is named after an operator must have both phases. A variant such as
    # aclnnAddTensorGetWorkspaceSize may share the second phase of another function.
    expected_exports = set(vendor.declarations)
    for name in vendor.exports:
        if get_operator_name(name).lower() in lowercase_types:
            function = name.removesuffix(WORKSPACE_SUFFIX)
            expected_exports |= {function, function + WORKSPACE_SUFFIX}

    for name in sorted(expected_exports - vendor.exports):
        is_required = (
            get_operator_name(name).lower() in lowercase_types
            or _get_other_phase(name) in vendor.exports
        )
        code = "export-missing" if is_required else "function-missing"
        detail = f"{API_LIBRARY_PATH} does not export {name}"
        if name in vendor.declarations:
            detail += f", which {vendor.declarations[name]} declares"
        yield Violation(code, API_LIBRARY_PATH, detail)

    named_types = {get_operator_name(name).lower() for name in expected_exports | vendor.exports}
    unnamed_types = {op_type for op_type in vendor.types if op_type.lower() not in named_types}
    for op_type in vendor.find_missing_strings(API_LIBRARY_PATH, unnamed_types):
        detail = f"no function in {API_LIBRARY_PATH} calls {op_type}"
        yield Violation("function-missing", API_LIBRARY_PATH, detail)

    for name in sorted(vendor.exports - vendor.declarations.keys()):
        if name.endswith(WORKSPACE_SUFFIX) and not name.startswith("aclnnInner"):
            detail = f"no header in {API_INCLUDE} declares {name.removesuffix(WORKSPACE_SUFFIX)}"
            yield Violation("header-missing", API_INCLUDE, detail)


def _get_other_phase(name: str) -> str:
    """Return aclnnAdd for aclnnAddGetWorkspaceSize, and the reverse."""
    if name.endswith(WORKSPACE_SUFFIX):
        return name.removesuffix(WORKSPACE_SUFFIX)
    return name + WORKSPACE_SUFFIX


def _find_unmatched_functions(vendor: VendorTree) -> list[str]:
    """Find the functions that match no operator's name, unless ops-info or an index is invalid."""
    for soc in vendor.socs:
        paths = (get_ops_info_path(soc), get_index_path(soc))
        if any(is_invalid_json(vendor, path) for path in paths):
            return []
    op_types = {*vendor.types, *vendor.ai_cpu_types}
    for stems in vendor.kernels.values():
        op_types.update(posixpath.basename(stem).split("_")[0] for stem in stems)
    lowercase_types = {op_type.lower() for op_type in op_types}
    return sorted(
        function
        for function in vendor.functions
        if get_operator_name(function).lower() not in lowercase_types
    )


def _check_unmatched_functions(vendor: VendorTree) -> Iterator[Violation]:
    if functions_without_kernel := find_functions_without_kernel(vendor):
        for function in functions_without_kernel:
            detail = (
                f"{API_LIBRARY_PATH} exports {function}, "
                f"but no SoC has a kernel for {get_operator_name(function)}"
            )
            yield Violation("function-without-kernel", KERNEL_DIRECTORY, detail)
        return
    for function in _find_unmatched_functions(vendor):
        if find_operator_type(vendor, function) is None:
            detail = (
                f"{API_LIBRARY_PATH} exports {function}, which matches no operator in the "
                "package and may call only CANN's built-in operators"
            )
            yield Violation("operators-unproven", API_LIBRARY_PATH, detail)


def _check_soc_coverage(vendor: VendorTree) -> Iterator[Violation]:
    for soc, op_types in vendor.operators.items():
        if not 0 < len(op_types) < len(vendor.types):
            continue
        missing_types = sorted(vendor.types.difference(op_types))
        if len(op_types) < len(missing_types):
            description = f"only {format_truncated_list(op_types)}"
        else:
            description = f"not {format_truncated_list(missing_types)}"
        detail = f"{soc} has {len(op_types)} of the {len(vendor.types)} operators ({description})"
        yield Violation("soc-coverage", get_ops_info_path(soc), detail)
