"""Finds the vendors that export an aclnn function, the one CANN selects, and those it shadows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations

from packaging.version import InvalidVersion, Version

from cann_bench_pkg.audit.built_in import BuiltInOperators
from cann_bench_pkg.audit.rules.name_clashes import VendorNames
from cann_bench_pkg.doctor.check_result import VENDOR_PATH_VARIABLE, CheckResult
from cann_bench_pkg.doctor.search_path import InstalledVendor, SearchPathEntry
from cann_bench_pkg.doctor.vendor_checks import REINSTALL_ADVICE, check_vendor
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH
from cann_bench_pkg.vendor_tree.reader import WORKSPACE_SUFFIX, get_operator_name


def normalize_function_name(name: str) -> str:
    """Return aclnnAdd for any of aclnnAdd, aclnnAddGetWorkspaceSize and Add."""
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise UsageError(
            f"{name!r} is not a valid function name. "
            "Specify a name such as aclnnAdd, or omit the argument."
        )
    return f"aclnn{name.removeprefix('aclnn').removesuffix(WORKSPACE_SUFFIX)}"


class FunctionProviders:
    """The providers of `function` among `built_in` and `vendors`, which are in search order."""

    def __init__(
        self, function: str, vendors: list[InstalledVendor], built_in: BuiltInOperators | None
    ) -> None:
        self.function = function
        self._symbols = {function, function + WORKSPACE_SUFFIX}
        self._vendors = vendors
        self._built_in = built_in
        self._is_built_in = bool(built_in and function in built_in.functions)
        self._exporters = [vendor for vendor in vendors if function in vendor.tree.functions]
        self._active_exporters = [vendor for vendor in self._exporters if vendor.entry.is_searched]
        self._incomplete_vendors = [
            vendor
            for vendor in vendors
            if vendor.entry.is_searched and self._has_missing_export(vendor)
        ]
        self.selected_vendor = next(iter(self._active_exporters), None)
        """The vendor whose function CANN calls."""
        self.intended_vendor = next(iter(self._exporters + self._incomplete_vendors), None)
        """`selected_vendor`, or else the vendor that the user most likely intends to call."""

    def describe_vendor(self, vendor: InstalledVendor) -> str:
        if vendor == self.selected_vendor:
            return f"has {self.function}, and is selected"
        if vendor in self._exporters:
            state = "shadowed" if vendor.entry.is_searched else "not searched"
            return f"has {self.function}, but is {state}"
        if self._has_kernels(vendor):
            return f"has the operator's kernels, but no {self.function}"
        return f"has no {self.function}"

    def describe_built_in(self) -> str:
        if not self._is_built_in:
            return f"has no {self.function}"
        if self.selected_vendor:
            return f"has {self.function}, but is shadowed"
        return f"has {self.function}, and is selected"

    def check_selected_vendor(
        self, selected_vendor: InstalledVendor, soc: str | None, python: TargetPython
    ) -> Iterator[CheckResult]:
        advice = "Set the path before the failing process starts, in every worker."
        yield CheckResult("ok", "found", f"Found in {selected_vendor}", advice)
        yield from check_vendor(selected_vendor, soc, python, self.function)
        yield from self._check_shadowed_providers(selected_vendor, soc)

    def explain_missing_function(
        self, soc: str | None, searched_entries: list[SearchPathEntry]
    ) -> Iterator[CheckResult]:
        """Explain why no vendor on the search path exports the function."""
        if self._incomplete_vendors:
            yield from map(self._report_missing_export, self._incomplete_vendors)
        elif self._built_in and self._is_built_in:
            message = f"Found in {self._built_in.directory}: it is a built-in function of CANN"
            yield CheckResult("ok", "found", message)
            if self._exporters:
                yield replace(self._report_not_on_path(soc), status="warning")
        elif self._exporters:
            yield self._report_not_on_path(soc)
        else:
            yield self._report_not_found(searched_entries)

    def _has_kernels(self, vendor: InstalledVendor) -> bool:
        return get_operator_name(self.function) in vendor.tree.types

    def _has_missing_export(self, vendor: InstalledVendor) -> bool:
        """Whether `vendor` declares or exports either phase, but does not export both."""
        known_symbols = {*vendor.tree.exports, *vendor.tree.declarations}
        return bool(self._symbols & known_symbols) and self.function not in vendor.tree.functions

    def _report_missing_export(self, vendor: InstalledVendor) -> CheckResult:
        if vendor.tree.read_library(API_LIBRARY_PATH):
            missing_symbols = sorted(self._symbols - vendor.tree.exports)
            state = f"does not export {' or '.join(missing_symbols)}"
        elif vendor.tree.get_file(API_LIBRARY_PATH):
            state = "is corrupt, and cannot be loaded"
        else:
            state = "is missing"
        library_path = vendor.directory / API_LIBRARY_PATH
        message = f"{self.function} is expected in {library_path}, which {state}"
        return CheckResult("problem", "load", message, REINSTALL_ADVICE)

    def _report_not_on_path(self, soc: str | None) -> CheckResult:
        vendor = self._select_best_provider(soc)
        message = (
            f"{self.function} is in {vendor}, which is not on the path ({vendor.entry.source})"
        )
        advice = ""
        if vendor.entry.is_in_wheel:
            advice = (
                "Importing the wheel's package before the first NPU call may also set the path."
            )
        return CheckResult("problem", "not-on-path", message, advice, vendor.activation_command)

    def _report_not_found(self, searched_entries: list[SearchPathEntry]) -> CheckResult:
        functions = {function for vendor in self._vendors for function in vendor.tree.functions}
        directories = [entry.value for entry in searched_entries]
        if self._built_in:
            functions |= self._built_in.functions
            directories.append(str(self._built_in.directory))
        locations = format_truncated_list([*directories, "installed wheels"])
        message = f"Nothing provides {self.function}. Searched: {locations}"
        if similar_functions := _find_similar_functions(self.function, functions):
            message += f". Similar names: {format_truncated_list(similar_functions)}"
        advice = "Install the package that provides it, and source its set_env.sh."
        return CheckResult("problem", "not-found", message, advice)

    def _check_shadowed_providers(
        self, selected_vendor: InstalledVendor, soc: str | None
    ) -> Iterator[CheckResult]:
        earlier_vendors = self._vendors[: self._vendors.index(selected_vendor)]
        for vendor in filter(self._has_kernels, earlier_vendors):
            yield _report_shadowing(f"The kernel of {self.function}", vendor, selected_vendor, soc)
        for vendor in self._active_exporters[1:]:
            yield _report_shadowing(self.function, selected_vendor, vendor, soc)
        best_vendor = self._select_best_provider(soc)
        is_better = _is_better_for_soc(best_vendor, selected_vendor, soc)
        if is_better and not best_vendor.entry.is_searched:
            yield replace(self._report_not_on_path(soc), drop=selected_vendor.path_entries)
        if self._is_built_in:
            message = (
                f"{self.function} comes from {selected_vendor} and shadows CANN's built-in function"
            )
            yield CheckResult("warning", "hidden", message)

    def _select_best_provider(self, soc: str | None) -> InstalledVendor:
        """Return the first exporter that supports `soc`, or else the first exporter."""
        return max(self._exporters, key=lambda vendor: soc in vendor.tree.socs)


def check_vendor_clashes(
    active_vendors: list[InstalledVendor], soc: str | None
) -> Iterator[CheckResult]:
    vendors_with_names = [
        (vendor, VendorNames.from_vendor(vendor.tree, str(vendor))) for vendor in active_vendors
    ]
    for (first, first_names), (second, second_names) in combinations(vendors_with_names, 2):
        if shared_names := first_names.find_shared_names(second_names):
            yield _report_shadowing(format_truncated_list(shared_names), first, second, soc)


def _find_similar_functions(function: str, candidates: set[str]) -> list[str]:
    candidates_by_key = {name.removeprefix("aclnn").lower(): name for name in sorted(candidates)}
    keys = get_close_matches(function.removeprefix("aclnn").lower(), candidates_by_key)
    return [candidates_by_key[key] for key in keys]


def _report_shadowing(
    subject: str, first: InstalledVendor, second: InstalledVendor, soc: str | None
) -> CheckResult:
    """The fix keeps `first`, unless `second` is the one for `soc` or is a newer version of it."""
    is_upgrade = _is_older_version(first, second) and not _is_better_for_soc(first, second, soc)
    if is_upgrade or _is_better_for_soc(second, first, soc):
        preferred, redundant = second, first
    else:
        preferred, redundant = first, second
    message = f"{subject} comes from {first} and shadows {second}"
    advice = f"Uninstall one, or remove it from {redundant.entry.source}."
    result = CheckResult("problem", "hidden", message, advice)
    # Removing a vendor from the path is safe only if the other exports all of its functions.
    is_replaceable = redundant.tree.functions <= preferred.tree.functions
    if is_replaceable and redundant.entry.source == VENDOR_PATH_VARIABLE:
        return replace(result, command=preferred.activation_command, drop=redundant.path_entries)
    return result


def _is_better_for_soc(vendor: InstalledVendor, other: InstalledVendor, soc: str | None) -> bool:
    return soc in vendor.tree.socs and soc not in other.tree.socs


def _is_older_version(vendor: InstalledVendor, other: InstalledVendor) -> bool:
    metadata = vendor.tree.metadata
    other_metadata = other.tree.metadata
    if not metadata or not other_metadata or metadata.name != other_metadata.name:
        return False
    try:
        return Version(metadata.version) < Version(other_metadata.version)
    except InvalidVersion:
        return False
