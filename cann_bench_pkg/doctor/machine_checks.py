"""Checks of the machine: the target interpreter, CANN, the SoC, the C++ ABI and the build tools."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cann_bench_pkg.audit.built_in import BuiltInOperators, get_environment_directory
from cann_bench_pkg.cache.content_store import get_default_cache_directory
from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.doctor.check_result import (
    LIBRARY_PATH_VARIABLE,
    CheckResult,
    read_path_variable,
)
from cann_bench_pkg.doctor.search_path import InstalledVendor
from cann_bench_pkg.errors import CannpkgError, SocNotFoundError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.host.torch import read_torch_abi
from cann_bench_pkg.soc import identify_machine_socs
from cann_bench_pkg.toolkit.cann import Installation, find_cann_root
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY, CPU_RUNTIME_DIRECTORY

_CANN_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_OPP_PATH")
_SOC_ADVICE = "Set SOC_VERSION to the name of the SoC. `cannpkg soc --list` shows the names."
_ABI_LIBRARY_DIRECTORY_PATTERN = re.compile(r"(?P<root>.*)/cxx_abi_(?P<abi>[01])/lib/?")


def check_target_python(python: TargetPython) -> tuple[TargetPython, CheckResult]:
    """Return a working interpreter (`python`, or else cannpkg's) and the check's result."""
    try:
        message = f"The target interpreter is Python {python.info.version}: {python}"
    except CannpkgError as error:
        fallback = TargetPython(sys.executable, "cannpkg's environment")
        return fallback, CheckResult("warning", "python", str(error))
    return python, CheckResult("ok", "python", message)


def check_cann_environment(*, is_required: bool) -> CheckResult:
    invalid_variables = [name for name in _CANN_VARIABLES if not get_environment_directory(name)]
    if not invalid_variables:
        message = f"CANN is loaded from {get_environment_directory('ASCEND_HOME_PATH')}"
        return CheckResult("ok", "cann", message)
    if not is_required:
        return CheckResult("ok", "cann", "CANN is not required: a CPU package includes its runtime")
    reasons = ", ".join(map(_describe_invalid_variable, invalid_variables))
    message = f"CANN is not loaded: {reasons}"
    cann_root = find_cann_root()
    env_script = Installation(cann_root).env_script if cann_root else None
    if env_script:
        return CheckResult("problem", "cann", message, command=f"source {shlex.quote(env_script)}")
    advice = (
        "Source CANN's set_env.sh, such as /usr/local/Ascend/ascend-toolkit/set_env.sh. "
        "If CANN is not installed, build with --toolkit=cpu."
    )
    return CheckResult("problem", "cann", message, advice)


def _describe_invalid_variable(variable: str) -> str:
    if value := os.environ.get(variable):
        return f"{variable} is not a directory ({value})"
    return f"{variable} is not set"


def check_soc(
    cpu_vendor: InstalledVendor | None, python: TargetPython
) -> tuple[str | None, CheckResult]:
    """Return the name of the SoC, if it is found, and the check's result."""
    # A CPU package queries no device: it uses SOC_VERSION, or else its first SoC.
    if cpu_vendor and cpu_vendor.tree.socs and not os.environ.get("SOC_VERSION"):
        metadata = cpu_vendor.tree.metadata
        soc = metadata.socs[0] if metadata and metadata.socs else cpu_vendor.tree.socs[0]
        return soc, CheckResult("ok", "soc", f"The SoC is {soc}, the first in the CPU package")
    try:
        families, source = identify_machine_socs(python)
    except SocNotFoundError as error:
        reasons = "; ".join(f"{source}: {reason}" for source, reason in error.failures.items())
        return None, CheckResult("problem", "soc", f"No SoC found ({reasons})", _SOC_ADVICE)
    except CannpkgError as error:
        return None, CheckResult("problem", "soc", f"No SoC found ({error})", _SOC_ADVICE)
    soc = families[0].name
    return soc, CheckResult("ok", "soc", f"The SoC is {soc}, from {source}")


def check_built_in_kernels(
    built_in: BuiltInOperators, soc: str, *, is_required: bool
) -> Iterator[CheckResult]:
    if not built_in.has_kernels(soc):
        yield CheckResult(
            "problem" if is_required else "warning",
            "operator-package",
            f"CANN's operator package for {soc} is not installed: "
            f"{built_in.directory} has no kernel index",
            f"Install the kernels or ops package for {soc} from the same CANN release.",
        )


def check_libopapi_order(
    built_in: BuiltInOperators | None, *, uses_cpu_runtime: bool
) -> Iterator[CheckResult]:
    """Report each libopapi.so that precedes CANN's, because the loader uses the first."""
    for entry in read_path_variable(LIBRARY_PATH_VARIABLE):
        library_path = f"{entry}/libopapi.so"
        if not os.path.exists(library_path):
            continue
        resolved_directory = Path(os.path.realpath(entry))
        if uses_cpu_runtime and resolved_directory.match(CPU_RUNTIME_DIRECTORY):
            return
        if built_in and built_in.contains_path(resolved_directory):
            return
        message = f"{library_path} precedes CANN's on {LIBRARY_PATH_VARIABLE}, and shadows it"
        if os.path.exists(f"{entry}/{API_LIBRARY}"):
            yield CheckResult("problem", "hides-libopapi", message, f"Remove {library_path}.")
        elif built_in or uses_cpu_runtime:
            yield CheckResult("problem", "hides-libopapi", message, drop=(entry,))


def check_cxx_abi(python: TargetPython) -> Iterator[CheckResult]:
    """Compare each cxx_abi_N directory on LD_LIBRARY_PATH with the C++ ABI of torch."""
    entries = read_path_variable(LIBRARY_PATH_VARIABLE)
    matches = list(filter(None, map(_ABI_LIBRARY_DIRECTORY_PATTERN.fullmatch, entries)))
    if not matches:
        return
    torch_abi = _find_torch_abi(python)
    if torch_abi is None:
        return
    mismatches = [match for match in matches if int(match["abi"]) != torch_abi]
    for match in mismatches:
        entry = match[0]
        env_script = f"{match['root']}/set_env.sh"
        yield CheckResult(
            "problem",
            "cxx-abi",
            f"torch uses ABI {torch_abi}, but the environment uses ABI {match['abi']} ({entry})",
            command=f"source {shlex.quote(env_script)} --cxx_abi={torch_abi}",
            drop=(entry,),
        )
    if not mismatches:
        message = f"torch and the environment both use C++ ABI {torch_abi}"
        yield CheckResult("ok", "cxx-abi", message)


def _find_torch_abi(python: TargetPython) -> int | None:
    if directory := python.info.package_directories.get("torch"):
        with suppress(CannpkgError):
            return read_torch_abi(Path(directory))
    return None


def check_build_tools() -> Iterator[CheckResult]:
    if cann_root := find_cann_root():
        yield from _check_cann_programs(cann_root)
    yield _check_compiler()
    yield _check_cache_directory(get_default_cache_directory().absolute())


def _check_cann_programs(cann_root: Path) -> Iterator[CheckResult]:
    missing_programs = Installation(cann_root).find_missing_programs()
    for program, searched_paths in missing_programs.items():
        message = f"CANN has no {program}: it is not at {' or '.join(map(str, searched_paths))}"
        advice = "To build, install the complete CANN toolkit package."
        yield CheckResult("problem", "tool", message, advice)
    if not missing_programs:
        yield CheckResult("ok", "tool", f"{cann_root} has every tool that a build needs")


def _check_compiler() -> CheckResult:
    try:
        compiler = shlex.join(Compiler(SourceSnapshot(Path())).program)
    except CannpkgError as error:
        message = f"{error.cause} on PATH ({os.environ.get('PATH')})"
        return CheckResult("problem", "compiler", message, error.advice)
    return CheckResult("ok", "compiler", f"The C++ compiler is {compiler}")


def _check_cache_directory(directory: Path) -> CheckResult:
    existing_path = next(filter(os.path.lexists, (directory, *directory.parents)))
    if os.path.isdir(existing_path) and os.access(existing_path, os.W_OK | os.X_OK):
        return CheckResult("ok", "cache", f"The cache {directory} is writable")
    message = f"The cache {directory} is not writable: {existing_path} is not a writable directory"
    advice = "Set CANNPKG_CACHE_DIR to a writable directory."
    return CheckResult("problem", "cache", message, advice)
