"""Rules for the scripts in a vendor tree, which are read as text and never executed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.util.text import format_count
from cann_bench_pkg.vendor_tree.layout import get_source_directory
from cann_bench_pkg.vendor_tree.reader import VendorTree

_SEARCH_PATH_VARIABLES = frozenset(
    {"ASCEND_CUSTOM_OPP_PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PATH"}
)
_ALWAYS_SET_VARIABLES = frozenset({"BASH_SOURCE", "HOME", "PATH", "PWD"})
_ASSIGNMENT_PATTERN = re.compile(r"""\s*(?:export\s+)?(\w+)=((?:"[^"]*"|'[^']*'|[^\s;"'])*)""")
_DEFINITION_PATTERN = re.compile(r"(\w+)=|\b(?:for|read|local)\s+(?:-\w+\s+)*(\w+)")
_GUARDED_REFERENCE_PATTERN = re.compile(r"\$\{(\w+):?[-+=?]")
# The first two alternatives skip single-quoted strings and escaped characters.
_REFERENCE_PATTERN = re.compile(r"'[^']*'|\\.|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
_EXPANSION_PATTERN = re.compile(r"\$\{(?:[^{}]|\{[^{}]*\})*\}|\$\([^()]*\)")
_INCLUDE_FLAG_PATTERN = re.compile(r"""['"](?:-I|-include|-isystem) ?(/[^'"]+)['"]""")
_SYSTEM_PATH_PATTERN = re.compile(r"/(usr|s?bin|lib|lib64)(/|$)")


def is_system_path(path: str) -> bool:
    """Whether `path` is in a directory that every machine has, such as /usr."""
    return bool(_SYSTEM_PATH_PATTERN.match(path))


def check_scripts(vendor: VendorTree) -> Iterator[Violation]:
    for match in vendor.match_paths(r"(bin/)?set_?env\.(ba)?sh"):
        yield from _check_env_script(vendor, match[0])
    yield from _check_adapters(vendor)


def _check_env_script(vendor: VendorTree, path: str) -> Iterator[Violation]:
    script = vendor.read_text(path)
    safe_variables = {*_ALWAYS_SET_VARIABLES, *_GUARDED_REFERENCE_PATTERN.findall(script)}
    for line_number, line in enumerate(script.split("\n"), 1):
        if assignment := _ASSIGNMENT_PATTERN.match(line):
            variable, value = assignment.groups()
            location = f"{path} line {line_number}"
            for name in sorted(_find_variable_names(_REFERENCE_PATTERN, value) - safe_variables):
                detail = f"{location} reads ${name}, which may be unset"
                yield Violation("script-unguarded", path, detail)
            if variable in _SEARCH_PATH_VARIABLES:
                yield from _check_search_path(vendor, path, location, variable, value)
        if not line.lstrip().startswith("#"):
            safe_variables |= _find_variable_names(_DEFINITION_PATTERN, line)


def _find_variable_names(pattern: re.Pattern[str], text: str) -> set[str]:
    """Return the non-empty groups of every match of `pattern` in `text`."""
    return {name for groups in pattern.findall(text) for name in groups if name}


def _check_search_path(
    vendor: VendorTree, script_path: str, location: str, variable: str, value: str
) -> Iterator[Violation]:
    # Replace each expansion with "$", because it may contain a colon that separates no entries.
    entries = re.sub("[\"']", "", _EXPANSION_PATTERN.sub("$", value)).split(":")
    if len(entries) > 1 and "" in entries:
        detail = f"{location} adds an empty entry to {variable}"
        yield Violation("script-empty-entry", script_path, detail)
    for entry in entries:
        directory = entry.partition("$")[0]
        if _is_build_machine_path(directory, variable, vendor.location):
            detail = f"{location} adds {directory} to {variable}"
            yield Violation("script-builder-path", script_path, detail)


def _is_build_machine_path(directory: str, variable: str, vendor_directory: Path | None) -> bool:
    """Whether `directory` is a former location of the tree, and not in `vendor_directory`."""
    if not directory.startswith("/") or "\0" in directory:
        return False
    if vendor_directory:
        resolved_directory = Path(os.path.realpath(directory))
        if resolved_directory.is_relative_to(vendor_directory.resolve()):
            return False
    is_vendor_path = variable == "ASCEND_CUSTOM_OPP_PATH" or "/vendors/" in directory
    return is_vendor_path or not is_system_path(directory)


def _check_adapters(vendor: VendorTree) -> Iterator[Violation]:
    include_path_by_adapter: dict[str, str] = {}
    for match in vendor.match_paths(rf"{get_source_directory('[^/]+')}/(dynamic/)?[^/]+\.py"):
        adapter_path = match[0]
        for include_path in _INCLUDE_FLAG_PATTERN.findall(vendor.read_text(adapter_path)):
            if not is_system_path(include_path):
                include_path_by_adapter.setdefault(adapter_path, include_path)
    if include_path_by_adapter:
        adapter_path, include_path = min(include_path_by_adapter.items())
        adapter_count = format_count(len(include_path_by_adapter), "adapter")
        detail = (
            f"paths of the build machine are in {adapter_count}, "
            f"such as {include_path} in {adapter_path}"
        )
        yield Violation("adapter-builder-path", adapter_path, detail)
