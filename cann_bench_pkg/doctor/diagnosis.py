"""Runs the doctor's checks in order, and identifies the cause and its fix. It modifies nothing."""

import os
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from cann_bench_pkg import __version__
from cann_bench_pkg.audit.built_in import BuiltInOperators
from cann_bench_pkg.doctor.check_result import (
    LIBRARY_PATH_VARIABLE,
    VENDOR_PATH_VARIABLE,
    CheckResult,
    build_fix_command,
)
from cann_bench_pkg.doctor.machine_checks import (
    check_build_tools,
    check_built_in_kernels,
    check_cann_environment,
    check_cxx_abi,
    check_libopapi_order,
    check_soc,
    check_target_python,
)
from cann_bench_pkg.doctor.providers import (
    FunctionProviders,
    check_vendor_clashes,
    normalize_function_name,
)
from cann_bench_pkg.doctor.search_path import (
    InstalledVendor,
    SearchPathEntry,
    check_search_entries,
    list_search_entries,
)
from cann_bench_pkg.doctor.vendor_checks import check_vendor
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.util.text import format_count

_REPORTED_VARIABLES = (
    VENDOR_PATH_VARIABLE,
    LIBRARY_PATH_VARIABLE,
    "ASCEND_HOME_PATH",
    "ASCEND_OPP_PATH",
    "ATB_HOME_PATH",
    "SOC_VERSION",
    "NPU_ARCH",
    "CANNPKG_CXX_ABI",
    "CANNPKG_CACHE_DIR",
    "CXX",
)


@dataclass(frozen=True)
class SearchResult:
    """A directory that may provide operators, and a description of its content."""

    directory: str
    source: str
    is_searched: bool
    description: str

    def to_json(self) -> dict[str, Any]:
        # These keys are a released interface.
        return {
            "folder": self.directory,
            "source": self.source,
            "searched": self.is_searched,
            "found": self.description,
        }


@dataclass(frozen=True)
class Diagnosis:
    """The field names are the keys of `cannpkg doctor --json`."""

    healthy: bool
    function: str | None
    machine: dict[str, str]
    variables: dict[str, str]
    search: list[SearchResult]
    steps: list[CheckResult]
    cause: str | None
    """The message of the first problem."""
    advice: str
    run: str | None
    """One command line for the user's shell, if a change of environment fixes something."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"search": [result.to_json() for result in self.search]}


def diagnose_machine(function: str | None, python: TargetPython) -> Diagnosis:
    """Resolve `function` as CANN does or, if it is None, check all vendors and the build tools."""
    python, python_result = check_target_python(python)
    entries = list_search_entries(python)
    vendors = [InstalledVendor(entry, entry.tree) for entry in entries if entry.tree]
    built_in = BuiltInOperators.from_environment()
    providers = None
    if function is not None:
        providers = FunctionProviders(normalize_function_name(function), vendors, built_in)
    results = [python_result, *_run_checks(entries, vendors, providers, built_in, python)]

    problems = [result for result in results if result.status == "problem"]
    advice_sources = problems[:1] or [result for result in results if result.status == "ok"]
    advice = dict.fromkeys(result.advice for result in advice_sources if result.advice)
    # The command also fixes warnings. Omit it if there are problems and it fixes none of them.
    is_fixable = not problems or build_fix_command(problems)
    fix_command = build_fix_command(results) if is_fixable else ""
    return Diagnosis(
        healthy=not problems,
        function=providers.function if providers else None,
        machine=_describe_machine(),
        variables={name: os.environ[name] for name in _REPORTED_VARIABLES if name in os.environ},
        search=_list_search_results(entries, providers, built_in),
        steps=results,
        cause=problems[0].message if problems else None,
        advice=" ".join(advice),
        run=fix_command or None,
    )


def _run_checks(
    entries: list[SearchPathEntry],
    vendors: list[InstalledVendor],
    providers: FunctionProviders | None,
    built_in: BuiltInOperators | None,
    python: TargetPython,
) -> Iterator[CheckResult]:
    active_vendors = [vendor for vendor in vendors if vendor.entry.is_searched]
    selected_vendor = providers.selected_vendor if providers else None
    primary_vendor = next(iter(active_vendors), None)
    if providers and providers.intended_vendor:
        primary_vendor = providers.intended_vendor
    cpu_vendor = primary_vendor if primary_vendor and primary_vendor.tree.has_cpu_runtime else None

    soc, soc_result = check_soc(cpu_vendor, python)
    machine_results = [check_cann_environment(is_required=not cpu_vendor), soc_result]
    entry_results = list(check_search_entries(entries, is_function_found=bool(selected_vendor)))
    # Without a readable vendor it is unknown whether CANN is required, so the entries come first.
    if primary_vendor:
        yield from machine_results + entry_results
    else:
        yield from entry_results + machine_results
    if providers and not selected_vendor:
        searched_entries = [entry for entry in entries if entry.is_searched]
        yield from providers.explain_missing_function(soc, searched_entries)
    # Either of these can cause a library to fail to load, so they precede the vendor checks.
    yield from check_libopapi_order(built_in, uses_cpu_runtime=bool(cpu_vendor))
    yield from check_cxx_abi(python)
    if not providers:
        for vendor in active_vendors:
            yield from check_vendor(vendor, soc, python)
        yield from check_vendor_clashes(active_vendors, soc)
    elif selected_vendor:
        yield from providers.check_selected_vendor(selected_vendor, soc, python)
    if built_in and soc:
        yield from check_built_in_kernels(built_in, soc, is_required=not cpu_vendor)
    if not providers:
        yield from check_build_tools()


def _list_search_results(
    entries: list[SearchPathEntry],
    providers: FunctionProviders | None,
    built_in: BuiltInOperators | None,
) -> list[SearchResult]:
    results = [_describe_entry(entry, providers) for entry in entries if entry.is_searched]
    if built_in:
        description = providers.describe_built_in() if providers else "the built-in operators"
        results.append(SearchResult(str(built_in.directory), "CANN", True, description))
    results += [_describe_entry(entry, providers) for entry in entries if not entry.is_searched]
    return results


def _describe_entry(entry: SearchPathEntry, providers: FunctionProviders | None) -> SearchResult:
    if not entry.tree:
        description = str(entry.error)
    elif providers:
        description = providers.describe_vendor(InstalledVendor(entry, entry.tree))
    else:
        socs = ", ".join(entry.tree.socs) or "no SoC"
        description = f"{format_count(len(entry.tree.types), 'operator')} for {socs}"
    return SearchResult(entry.value, entry.source, entry.is_searched, description)


def _describe_machine() -> dict[str, str]:
    return {
        "cannpkg": __version__,
        "python": platform.python_version(),
        "arch": platform.machine(),
        "libc": " ".join(platform.libc_ver()),
    }
