"""Checks of one installed vendor, in the order in which an aclnn call uses its files."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from cann_bench_pkg.audit.built_in import get_environment_directory
from cann_bench_pkg.audit.findings import Violation, format_details
from cann_bench_pkg.audit.rule_runner import remove_redundant_violations
from cann_bench_pkg.audit.rules.integrity import check_manifest
from cann_bench_pkg.audit.rules.kernels import check_soc_kernels, list_declared_variants
from cann_bench_pkg.audit.rules.operators import (
    find_functions_without_kernel,
    find_operator_type,
    find_operators_without_tiling,
)
from cann_bench_pkg.doctor.check_result import (
    LIBRARY_PATH_VARIABLE,
    CheckResult,
    read_path_variable,
)
from cann_bench_pkg.doctor.search_path import InstalledVendor
from cann_bench_pkg.doctor.subprocess_probes import find_load_error
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.toolkit.cann import Installation
from cann_bench_pkg.util.text import format_count, format_truncated_list
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH, get_tiling_library_path
from cann_bench_pkg.vendor_tree.reader import VendorTree

REINSTALL_ADVICE = "Reinstall the package."

# Error messages of the dynamic loader.
_MISSING_VERSION_PATTERN = re.compile(r"version [`'](\S+)' not found")
_MISSING_LIBRARY_PATTERN = re.compile(r"(\S+): cannot open shared object")


def check_vendor(
    vendor: InstalledVendor, soc: str | None, python: TargetPython, function: str | None = None
) -> Iterator[CheckResult]:
    """Check the operator that `function` calls, or every operator if `function` is None."""
    tree = vendor.tree
    if tree.get_file(API_LIBRARY_PATH):
        failure_clause = f"has {function} but cannot be loaded" if function else "cannot be loaded"
        yield _check_library_load(vendor, API_LIBRARY_PATH, failure_clause, python)
        yield from _check_client_access(vendor)

    op_types = _select_operator_types(tree, function)
    kernel_violations = _find_kernel_violations(tree, soc, op_types)
    functions_without_kernel = [
        name for name in find_functions_without_kernel(tree) if function in (name, None)
    ]
    if functions_without_kernel:
        names = format_truncated_list(functions_without_kernel)
        message = f"{tree.name} has {names}, but no kernel for it on any SoC"
        yield CheckResult("problem", "kernels", message, "Rebuild the package with its kernels.")
    elif not tree.is_source_only:
        if kernel_violations:
            message = f"{vendor} is corrupt: {_format_violations(kernel_violations)}"
            yield CheckResult("problem", "kernels", message, REINSTALL_ADVICE)
        elif soc:
            yield from _check_soc_support(tree, soc, op_types, show_variants=bool(function))
        if op_types:
            yield _check_tiling_library(vendor, op_types, python)

    manifest_violations = [
        violation
        for violation in remove_redundant_violations(check_manifest(tree), kernel_violations)
        if violation.code != "file-unlisted"
    ]
    if manifest_violations:
        message = f"In {vendor}, {_format_violations(manifest_violations)}"
        yield CheckResult("problem", "manifest", message, REINSTALL_ADVICE)
    yield from _check_cann_version(vendor)


def _select_operator_types(tree: VendorTree, function: str | None) -> list[str]:
    if not function:
        return sorted(tree.types)
    op_type = find_operator_type(tree, function)
    # An AI CPU operator is not in `tree.types`: it has no AI Core kernel or tiling to check.
    return [op_type] if op_type is not None and op_type in tree.types else []


def _find_kernel_violations(
    tree: VendorTree, soc: str | None, op_types: list[str]
) -> list[Violation]:
    if not soc or soc not in tree.socs:
        return []
    supported_types = [op_type for op_type in op_types if op_type in tree.operators[soc]]
    return check_soc_kernels(tree, soc, supported_types)


def _format_violations(violations: list[Violation]) -> str:
    return format_details(violation.detail for violation in violations)


def _check_library_load(
    vendor: InstalledVendor, path: str, failure_clause: str, python: TargetPython
) -> CheckResult:
    """`failure_clause` follows the library's path in the message if loading fails."""
    library_path = vendor.directory / path
    elf = vendor.tree.read_library(path)
    if not elf:
        return CheckResult("problem", "load", f"{library_path} is corrupt", REINSTALL_ADVICE)
    failure = f"{library_path} {failure_clause}"
    machine_arch = platform.machine()
    if elf.arch != machine_arch:
        message = f"{failure}: it is for {elf.arch}, and this machine is {machine_arch}"
        return CheckResult("problem", "load", message, f"Install the package for {machine_arch}.")
    error = find_load_error(library_path, python)
    if not error:
        return CheckResult("ok", "load", f"{library_path} can be loaded")
    if match := _MISSING_VERSION_PATTERN.search(error):
        message = f"{library_path} needs {match[1]}, which this machine does not have ({error})"
        advice = "Rebuild the package on a system that is no newer than this one."
        return CheckResult("problem", "load", message, advice)
    result = CheckResult("problem", "load", f"{failure}: {error}")
    if match := _MISSING_LIBRARY_PATTERN.match(error):
        dependency = match[1]
        if any(vendor.tree.match_paths(rf".+/lib(64)?/{re.escape(dependency)}")):
            return replace(result, command=vendor.activation_command)
        advice = f"Add the directory that contains {dependency} to {LIBRARY_PATH_VARIABLE}."
        return replace(result, advice=advice)
    return replace(result, advice="Rebuild the package against the libraries of this machine.")


def _check_client_access(vendor: InstalledVendor) -> Iterator[CheckResult]:
    """Check that a linked program and torch_npu can both open the API library."""
    library_path = vendor.directory / API_LIBRARY_PATH
    search_directories = map(os.path.realpath, read_path_variable(LIBRARY_PATH_VARIABLE))
    if os.path.realpath(library_path.parent) not in search_directories:
        message = (
            f"{library_path.parent} is not on {LIBRARY_PATH_VARIABLE}, "
            f"which a program linked with {library_path.name} needs"
        )
        yield CheckResult("warning", "library-path", message, command=vendor.activation_command)
    owner_uid = library_path.stat().st_uid
    if owner_uid not in (0, os.getuid()):
        message = f"{library_path} is owned by user {owner_uid}, so torch_npu skips it"
        yield CheckResult("warning", "owner", message, "Install it as the current user or as root.")


def _check_soc_support(
    tree: VendorTree, soc: str, op_types: list[str], *, show_variants: bool
) -> Iterator[CheckResult]:
    supported_types = [op_type for op_type in op_types if op_type in tree.operators.get(soc, ())]
    if op_types and not supported_types:
        other_socs = [
            other_soc
            for other_soc, soc_types in tree.operators.items()
            if not set(soc_types).isdisjoint(op_types)
        ]
        message = (
            f"{tree.name} has {format_truncated_list(op_types)} "
            f"for {format_truncated_list(other_socs)}; this machine is {soc}"
        )
        yield CheckResult("problem", "wrong-soc", message, f"Rebuild with --soc={soc}")
    elif show_variants:
        for op_type in supported_types:
            variants = list_declared_variants(tree, soc, op_type)
            labels = " / ".join(variant.label for variant in variants)
            advice = "If your dtypes are listed, import the package before CANN starts."
            yield CheckResult("ok", "kernels", f"{op_type} is built for {labels or soc}", advice)
    elif supported_types:
        message = f"{tree.name} has kernels for {format_count(len(supported_types), 'operator')}"
        yield CheckResult("ok", "kernels", message)


def _check_tiling_library(
    vendor: InstalledVendor, op_types: list[str], python: TargetPython
) -> CheckResult:
    path = get_tiling_library_path(platform.machine())
    if vendor.tree.get_file(path):
        unregistered_types = find_operators_without_tiling(vendor.tree, path) or []
        missing_types = [op_type for op_type in op_types if op_type in unregistered_types]
        reason = "does not register it"
    else:
        missing_types = op_types
        reason = "is missing"
    if not missing_types:
        failure_clause = "has the tiling functions but cannot be loaded"
        return _check_library_load(vendor, path, failure_clause, python)
    message = (
        f"{vendor.tree.name} has kernels for {format_truncated_list(missing_types)} "
        f"but no tiling function: {vendor}/{path} {reason}"
    )
    return CheckResult("problem", "tiling", message, "Rebuild the package with its tiling sources.")


def _check_cann_version(vendor: InstalledVendor) -> Iterator[CheckResult]:
    """Compare the major and minor versions of the package's compiler and the loaded CANN's."""
    build_version = vendor.tree.toolkit_version
    cann_root = get_environment_directory("ASCEND_HOME_PATH")
    if not build_version or not cann_root or vendor.tree.has_cpu_runtime:
        return
    with suppress(OSError, CannpkgError):  # A runtime-only installation has no compiler version.
        installation = Installation(cann_root)
        if build_version.split(".")[:2] != installation.compiler_version.split(".")[:2]:
            build_release = vendor.tree.toolkit_release
            message = f"Built with CANN {build_release}, running {installation.release}: {vendor}"
            yield CheckResult("problem", "version", message, "Rebuild the package with this CANN.")
