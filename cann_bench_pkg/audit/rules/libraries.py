"""Rules for host libraries: their names, CPU architecture, RUNPATH and dependencies."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from cann_bench_pkg.artifacts.wheel.manylinux import is_provided_library, is_system_library
from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.audit.rules.scripts import is_system_path
from cann_bench_pkg.formats.elf import Elf, is_elf
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.layout import (
    API_LIBRARY_PATH,
    CPU_RUNTIME_DIRECTORY,
    TILING_SYMLINK,
    get_proto_library_path,
    get_tiling_library_path,
)
from cann_bench_pkg.vendor_tree.reader import VendorTree

_ARCHITECTURE_DIRECTORY_PATTERN = re.compile(r"(?:^|/)lib/linux/(\w+)/[^/]+$")
_ABI_DIRECTORY_PATTERN = re.compile(r"(?:^|/)cxx_abi_([01])/lib/[^/]+$")
_ORIGIN_PATTERN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")
_TORCH_PROVIDED_LIBRARY_PATTERN = re.compile(r"libgomp\.so\.1|libpython3[\d.]*\.so.*")
_STRING_METHOD_PREFIXES = frozendict(
    {
        0: ("_ZNSs", "_ZNKSs"),
        1: ("_ZNSt7__cxx1112basic_string", "_ZNKSt7__cxx1112basic_string"),
    }
)
"""The prefixes of the mangled names of std::string's methods, by C++ ABI."""


def check_required_libraries(vendor: VendorTree) -> Iterator[Violation]:
    """Check the API, tiling and proto libraries, which CANN opens by path."""
    has_api = vendor.get_file(API_LIBRARY_PATH) or vendor.declarations
    if has_api:
        yield from _check_required_library(vendor, API_LIBRARY_PATH, "library-missing")
    if vendor.is_source_only or not vendor.types:
        return
    if not has_api:
        op_types = format_truncated_list(sorted(vendor.types))
        detail = f"there is no {API_LIBRARY_PATH} to call {op_types}"
        yield Violation("function-missing", API_LIBRARY_PATH, detail)
    for arch in _list_target_architectures(vendor):
        yield from _check_required_library(vendor, get_tiling_library_path(arch), "library-missing")
        yield from _check_required_library(
            vendor, get_proto_library_path(arch), "graph-library-missing"
        )


def _list_target_architectures(vendor: VendorTree) -> list[str]:
    api_library = vendor.read_library(API_LIBRARY_PATH)
    if not api_library:
        return vendor.architectures or ["<arch>"]
    # A cross build also leaves directories for the build machine's CPU, which may be incomplete.
    if api_library.arch in vendor.architectures:
        return [api_library.arch]
    return vendor.architectures or [api_library.arch]


def _check_required_library(
    vendor: VendorTree, path: str, missing_code: str
) -> Iterator[Violation]:
    file = vendor.get_file(path)
    if not file:
        detail = f"{path} is missing"
        siblings = vendor.match_paths(f"{re.escape(posixpath.dirname(path))}/(.+)")
        if sibling_names := [match[1] for match in siblings]:
            detail += f", and its directory contains {format_truncated_list(sibling_names)}"
        yield Violation(missing_code, path, detail)
    elif not is_elf(file):
        yield Violation("library-damaged", path, f"{path} is not an ELF file")


def check_libraries(package: Package, tag_architectures: Collection[str]) -> Iterator[Violation]:
    """`tag_architectures` are the CPU architectures in a wheel's tags, or empty."""
    for path in package.library_paths:
        if not package.read_library(path) and is_elf(package.files[path]):
            detail = f"{package.format_path(path)} is truncated or corrupt"
            yield Violation("library-damaged", path, detail)
    for match in package.match_paths(rf"(?!(.*/)?{CPU_RUNTIME_DIRECTORY}/)(.*/)?libopapi\.so"):
        detail = f"{package.format_path(match[0])} has the same name as CANN's API library"
        yield Violation("hides-libopapi", match[0], detail)

    bundled_paths = {posixpath.basename(path): path for path in package.tree if ".so" in path}
    for path, elf in package.libraries.items():
        yield from _check_architecture(package, path, elf, tag_architectures)
        yield from _check_runpaths(package, path, elf)
        yield from _check_dependencies(package, path, elf, bundled_paths)
        yield from _check_soname(package, path, elf)
        yield from _check_abi_directory(package, path, elf)


def _check_architecture(
    package: Package, path: str, elf: Elf, tag_architectures: Collection[str]
) -> Iterator[Violation]:
    description = f"{package.format_path(path)} is for {elf.arch}"
    if match := _ARCHITECTURE_DIRECTORY_PATTERN.search(path):
        if match[1] != elf.arch:
            yield Violation("wrong-architecture", path, description)
        return
    root = package.find_vendor_root(path)
    if root is None:
        # Outside a vendor tree, any Arm library but a Python module may be for the NPU's Arm cores.
        if elf.arch == "aarch64" and not any(name.startswith("PyInit_") for name in elf.exports):
            return
    elif path.endswith(TILING_SYMLINK):
        return  # Only the kernel compiler loads it, and in a cross build that runs on another CPU.
    else:
        vendor_architectures = package.vendors[root].architectures
        if vendor_architectures and elf.arch not in vendor_architectures:
            expected = format_truncated_list(vendor_architectures)
            detail = f"{description}, but the tree's tiling library is for {expected}"
            yield Violation("wrong-architecture", path, detail)
            return
    if tag_architectures and elf.arch not in tag_architectures:
        expected = format_truncated_list(sorted(tag_architectures))
        detail = f"{description}, but the wheel's tag is for {expected}"
        yield Violation("wrong-architecture", path, detail)


def _check_runpaths(package: Package, path: str, elf: Elf) -> Iterator[Violation]:
    for runpath in elf.runpaths:
        if not (_ORIGIN_PATTERN.match(runpath) or is_system_path(runpath)):
            directory = "the current directory" if runpath in ("", ".") else runpath
            detail = f"the RUNPATH of {package.format_path(path)} contains {directory}"
            yield Violation("runpath-unsafe", path, detail)


def _check_dependencies(
    package: Package, path: str, elf: Elf, bundled_paths: Mapping[str, str]
) -> Iterator[Violation]:
    """`bundled_paths` maps the file name of each library in the package to its path."""
    display_path = package.format_path(path)
    for name in elf.needed:
        if _is_external_library(name):
            continue
        bundled_path = bundled_paths.get(name)
        if bundled_path is None:
            # CANN has many libraries, and none has a version in its name.
            may_be_from_cann = name.endswith(".so") and "/" not in name
            code = "needed-unknown" if may_be_from_cann else "needed-missing"
            yield Violation(code, path, f"{display_path} needs {name}, which is not in the package")
        elif package.find_vendor_root(bundled_path) is not None:
            continue  # A vendor's env script adds its libraries to LD_LIBRARY_PATH.
        elif not _is_on_runpath(package, path, elf, name):
            detail = f"no RUNPATH entry of {display_path} resolves to {bundled_path}"
            yield Violation("needed-missing", path, detail)


def _is_external_library(name: str) -> bool:
    """Whether the system, CANN or a process that has imported torch provides the library."""
    return (
        is_system_library(name)
        or is_provided_library(name)
        or _TORCH_PROVIDED_LIBRARY_PATTERN.fullmatch(name) is not None
    )


def _is_on_runpath(package: Package, path: str, elf: Elf, dependency_name: str) -> bool:
    origin = posixpath.dirname(path) or "."
    directories = (_ORIGIN_PATTERN.sub(lambda _: origin, runpath) for runpath in elf.runpaths)
    return any(package.get_file(f"{directory}/{dependency_name}") for directory in directories)


def _check_soname(package: Package, path: str, elf: Elf) -> Iterator[Violation]:
    if not elf.soname:
        return
    is_renamed_api = path.endswith(API_LIBRARY_PATH) and elf.soname != posixpath.basename(path)
    if is_renamed_api or "/" in elf.soname:
        detail = f"the SONAME of {package.format_path(path)} is {elf.soname}"
        yield Violation("soname-odd", path, detail)


def _check_abi_directory(package: Package, path: str, elf: Elf) -> Iterator[Violation]:
    match = _ABI_DIRECTORY_PATTERN.search(path)
    if not match:
        return
    used_abis = [
        abi
        for abi, prefixes in _STRING_METHOD_PREFIXES.items()
        if any(symbol.startswith(prefixes) for symbol in elf.imports)
    ]
    if used_abis and int(match[1]) not in used_abis:
        detail = f"{package.format_path(path)} uses the std::string of C++ ABI {used_abis[0]}"
        yield Violation("abi-folder-mismatch", path, detail)
