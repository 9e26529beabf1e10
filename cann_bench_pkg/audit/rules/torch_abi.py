"""Compares the C++ ABI of a torch extension with that of each torch that its wheel accepts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

lazy from packaging.requirements import Requirement
lazy from packaging.specifiers import SpecifierSet

from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.formats.elf import Elf
from cann_bench_pkg.util.text import format_truncated_list

_TORCH_SYMBOL_PATTERN = re.compile(r"_ZNK?(?:3c10|2at|5torch)")
# A function that takes a std::string, last or by reference, is mangled differently in each ABI.
_NEW_ABI_STRING_PATTERN = re.compile(r"St7__cxx1112basic_string")
_OLD_ABI_STRING_PATTERN = re.compile(r"RKSs|Ss$")
_TORCH_REQUIREMENT_PATTERN = re.compile(r"torch(?![\w.-])", re.IGNORECASE)
_MINOR_VERSIONS = range(40)
_PATCH_VERSIONS = range(3)


def check_torch_abi(package: Package, requirements: Iterable[str]) -> Iterator[Violation]:
    abi_and_arch_by_path = {}
    for path, elf in package.libraries.items():
        required_abi = _detect_required_abi(elf)
        if required_abi is not None:
            abi_and_arch_by_path[path] = (required_abi, elf.arch)
    if len(set(abi_and_arch_by_path.values())) != 1:
        return  # A package with libraries for several ABIs selects one at import time.
    path, (abi, arch) = next(iter(abi_and_arch_by_path.items()))
    specifier = _combine_torch_specifiers(requirements, arch)
    if specifier is None:
        return
    incompatible_versions = [
        f"2.{minor}"
        for minor in _list_accepted_minor_versions(specifier)
        if _get_default_abi(minor, arch) != abi
    ]
    if incompatible_versions:
        detail = (
            f"{package.format_path(path)} needs a torch with C++ ABI {abi} "
            f"(_GLIBCXX_USE_CXX11_ABI={abi}), but `torch{specifier}` accepts torch "
            f"{format_truncated_list(incompatible_versions[:3])}, "
            f"whose default build for {arch} has ABI {1 - abi}"
        )
        yield Violation("torch-abi-mismatch", path, detail)


def _get_default_abi(minor: int, arch: str) -> int:
    """Return the C++ ABI of the build of torch 2.`minor` that pip installs."""
    first_new_abi_minor = 6 if arch == "aarch64" else 7
    return 1 if minor >= first_new_abi_minor else 0


def _detect_required_abi(elf: Elf) -> int | None:
    """Detect the ABI that `elf` requires of torch. Only its imports from torch are evidence."""
    symbols = list(filter(_TORCH_SYMBOL_PATTERN.match, elf.imports))
    if any(map(_NEW_ABI_STRING_PATTERN.search, symbols)):
        return 1
    if any(map(_OLD_ABI_STRING_PATTERN.search, symbols)):
        return 0
    return None


def _combine_torch_specifiers(requirements: Iterable[str], arch: str) -> str | None:
    """Return torch's version specifier, or None if no default build of torch is required."""
    specifiers = list(_iter_torch_specifiers(requirements, arch))
    combined = re.sub(r"\+cpu(?=,|$)", "", ",".join(filter(None, specifiers)))
    # Any local version other than +cpu identifies a non-default build.
    return combined if specifiers and "+" not in combined else None


def _iter_torch_specifiers(requirements: Iterable[str], arch: str) -> Iterator[str]:
    """Yield the specifiers on torch that apply on `arch` to every Python, without an extra."""
    for line in filter(_TORCH_REQUIREMENT_PATTERN.match, requirements):
        with suppress(ValueError, KeyError):
            requirement = Requirement(line)
            marker = requirement.marker
            environment = {"platform_machine": arch}
            if not marker or ("python" not in str(marker) and marker.evaluate(environment)):
                yield str(requirement.specifier)


def _list_accepted_minor_versions(specifier: str) -> list[int]:
    """List each N for which `specifier` accepts a torch 2.N."""
    versions = SpecifierSet(specifier)
    minors = [
        minor
        for minor in _MINOR_VERSIONS
        if any(f"2.{minor}.{patch}" in versions for patch in _PATCH_VERSIONS)
    ]
    # Without a lower bound, the wheel declares no support for old versions: pip takes the newest.
    has_lower_bound = 0 not in minors or ">" in specifier
    return minors if has_lower_bound else minors[-1:]
