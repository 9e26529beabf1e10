"""Reproduces CANN's search for vendors, and finds installed vendors that the search misses."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import override

from cann_bench_pkg.audit.built_in import get_environment_directory
from cann_bench_pkg.audit.package_reader import is_vendor_directory, read_vendor_directory
from cann_bench_pkg.doctor.check_result import (
    LIBRARY_PATH_VARIABLE,
    VENDOR_PATH_VARIABLE,
    CheckResult,
    CheckStatus,
    read_path_variable,
)
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.util.file_tree import File, Symlink
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH, ENV_SCRIPT
from cann_bench_pkg.vendor_tree.reader import VendorTree

_CONFIG_FILE = "config.ini"
_API_LIBRARY_BYTES = API_LIBRARY_PATH.encode()
_RECORD_VENDOR_ROOT_PATTERN = re.compile(rb'(?m)^"?(.*)/%b"?,' % re.escape(_API_LIBRARY_BYTES))


@dataclass(frozen=True)
class EntryProblem:
    """The reason that a search path entry provides no vendor."""

    description: str
    is_unreadable: bool = False

    @override
    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class SearchPathEntry:
    """A directory that CANN searches for operators, or that could be added to its search."""

    value: str
    """The path exactly as `source` specifies it."""
    source: str
    """Where the path was found, such as a variable, config.ini or a wheel."""
    is_searched: bool
    is_in_wheel: bool = False

    @property
    def directory(self) -> Path:
        return Path(os.path.abspath(self.value))

    @property
    def tree(self) -> VendorTree | None:
        return self._content if isinstance(self._content, VendorTree) else None

    @property
    def error(self) -> EntryProblem | None:
        return self._content if isinstance(self._content, EntryProblem) else None

    @cached_property
    def _content(self) -> VendorTree | EntryProblem:
        try:
            os.listdir(self.directory)
            if is_vendor_directory(self.directory):
                tree = read_vendor_directory(self.directory)
                return _resolve_external_symlinks(tree, self.directory)
        except FileNotFoundError:
            return EntryProblem("does not exist")
        except NotADirectoryError:
            return EntryProblem("is not a directory")
        except (OSError, CannpkgError) as error:
            return EntryProblem(f"is not readable: {error}", is_unreadable=True)
        if nested_vendors := _list_vendor_directories(self.directory):
            return EntryProblem(f"is a parent of vendor directories: use {nested_vendors[0]}")
        return EntryProblem("is not a vendor directory")


@dataclass(frozen=True)
class InstalledVendor:
    """A search path entry that contains a readable vendor tree."""

    entry: SearchPathEntry
    tree: VendorTree

    @override
    def __str__(self) -> str:
        return str(self.directory)

    @property
    def directory(self) -> Path:
        return self.entry.directory

    @property
    def activation_command(self) -> str:
        """The shell command that adds the vendor to both search paths."""
        # Use only cannpkg's env script. One from another tool may contain its build directory.
        if self.tree.metadata and self.tree.get_file(ENV_SCRIPT):
            return f"source {shlex.quote(str(self.directory / ENV_SCRIPT))}"
        library_directory = (self.directory / API_LIBRARY_PATH).parent
        vendor_assignment = _format_prepend(VENDOR_PATH_VARIABLE, self.directory)
        library_assignment = _format_prepend(LIBRARY_PATH_VARIABLE, library_directory)
        return f"export {vendor_assignment} {library_assignment}"

    @property
    def path_entries(self) -> tuple[str, ...]:
        """The entries of both search paths that resolve to the vendor directory or below it."""
        root = os.path.realpath(self.directory)
        values = read_path_variable(VENDOR_PATH_VARIABLE) + read_path_variable(
            LIBRARY_PATH_VARIABLE
        )
        return tuple(
            value for value in values if Path(os.path.realpath(value)).is_relative_to(root)
        )


def list_search_entries(python: TargetPython) -> list[SearchPathEntry]:
    """List each directory once: first those that CANN searches, in its order, then the others."""
    entries_by_real_path: dict[str, SearchPathEntry] = {}
    for entry in (*_iter_searched_entries(), *_iter_unsearched_entries(python)):
        entries_by_real_path.setdefault(os.path.realpath(entry.value), entry)
    return list(entries_by_real_path.values())


def check_search_entries(
    entries: list[SearchPathEntry], *, is_function_found: bool
) -> Iterator[CheckResult]:
    """CANN skips an invalid entry, so one is only a warning if `is_function_found`."""
    status: CheckStatus = "warning" if is_function_found else "problem"
    for entry in entries:
        if not (entry.is_searched and entry.error):
            continue
        # Quotes make leading and trailing whitespace visible.
        value = entry.value if entry.value == entry.value.strip() else repr(entry.value)
        message = f"{value} {entry.error}"
        result = CheckResult(status, "bad-entry", message, f"Correct it in {entry.source}.")
        if entry.error.is_unreadable:
            result = replace(result, advice="Ask its owner to install it with --install-for-all.")
        elif entry.source == VENDOR_PATH_VARIABLE:
            command = _build_nested_activation_command(entry.directory, entries)
            result = replace(result, command=command, drop=(entry.value,))
        yield result
    line = _read_priority_line()
    if line and (line.endswith("\r") or not line.startswith("load_priority=")):
        message = f"torch_npu misreads the line {line!r} of {_CONFIG_FILE}, though CANN accepts it"
        advice = "Save the file with LF line endings, and without a BOM or spaces."
        yield CheckResult("warning", "bad-entry", message, advice)


def _build_nested_activation_command(parent: Path, entries: list[SearchPathEntry]) -> str:
    """Build the command that activates each of `entries` that is a vendor in `parent`."""
    nested_directories = _list_vendor_directories(parent)
    return " && ".join(
        InstalledVendor(entry, entry.tree).activation_command
        for entry in entries
        if entry.tree and entry.directory in nested_directories
    )


def _format_prepend(variable: str, directory: Path) -> str:
    """Format a shell assignment that prepends `directory` to `variable`, which may be unset."""
    return f'{variable}={shlex.quote(str(directory))}"${{{variable}:+:${variable}}}"'


def _iter_searched_entries() -> Iterator[SearchPathEntry]:
    for value in read_path_variable(VENDOR_PATH_VARIABLE):
        yield SearchPathEntry(value, VENDOR_PATH_VARIABLE, is_searched=True)
    opp_directory = get_environment_directory("ASCEND_OPP_PATH")
    # CANN does not strip whitespace from the names.
    vendor_names = _read_priority_line().rstrip("\r").partition("=")[2].split(",")
    for name in filter(None, vendor_names):
        yield SearchPathEntry(f"{opp_directory}/vendors/{name}", _CONFIG_FILE, is_searched=True)


def _read_priority_line() -> str:
    """Return the `load_priority` line of config.ini, or an empty string."""
    if opp_directory := get_environment_directory("ASCEND_OPP_PATH"):
        with suppress(OSError):
            content = (opp_directory / "vendors" / _CONFIG_FILE).read_bytes()
            for line in os.fsdecode(content.replace(b"\0", b"")).split("\n"):
                if "priority" in line and not line.startswith("#"):
                    return line
    return ""


def _iter_unsearched_entries(python: TargetPython) -> Iterator[SearchPathEntry]:
    vendor_paths = [Path(value) for value in read_path_variable(VENDOR_PATH_VARIABLE)]
    for path in vendor_paths:
        yield from _iter_nested_entries(path, f"inside an entry of {VENDOR_PATH_VARIABLE}")
    if opp_directory := get_environment_directory("ASCEND_OPP_PATH"):
        source = f"missing from load_priority in {_CONFIG_FILE}"
        yield from _iter_nested_entries(opp_directory, source)
    for path in vendor_paths:
        if path.parent.name == "vendors":
            source = f"a sibling of an entry of {VENDOR_PATH_VARIABLE}"
            yield from _iter_nested_entries(path.parent, source)
    for value in read_path_variable(LIBRARY_PATH_VARIABLE):
        root = Path(value).parent.parent
        if os.path.exists(root / API_LIBRARY_PATH):
            yield SearchPathEntry(str(root), f"only in {LIBRARY_PATH_VARIABLE}", is_searched=False)
    yield from _iter_wheel_entries(python)
    for parent in (Path("dist"), Path("vendors")):
        for directory in _list_vendor_directories(parent):
            value = str(directory.absolute())
            yield SearchPathEntry(value, "in the current directory", is_searched=False)


def _iter_nested_entries(parent: Path, source: str) -> Iterator[SearchPathEntry]:
    for directory in _list_vendor_directories(parent):
        yield SearchPathEntry(str(directory), source, is_searched=False)


def _list_vendor_directories(root: Path) -> list[Path]:
    """List the vendor directories in `root`/vendors, or else those in `root`."""
    for parent in (root / "vendors", root):
        with suppress(OSError):
            names = sorted(name for name in os.listdir(parent) if not name.startswith("."))
            directories = [parent / name for name in names if is_vendor_directory(parent / name)]
            if directories:
                return directories
    return []


def _iter_wheel_entries(python: TargetPython) -> Iterator[SearchPathEntry]:
    """Find vendors through the RECORD of each installed wheel, because importing one runs it."""
    for site_directory in map(Path, python.info.import_directories):
        for record_path in sorted(site_directory.glob("*.dist-info/RECORD")):
            with suppress(OSError):
                record = record_path.read_bytes()
                if _API_LIBRARY_BYTES not in record:  # This is much faster than the pattern.
                    continue
                source = f"in the wheel {record_path.parent.stem}"
                for root in _RECORD_VENDOR_ROOT_PATTERN.findall(record):
                    value = str(site_directory.absolute() / os.fsdecode(root))
                    yield SearchPathEntry(value, source, is_searched=False, is_in_wheel=True)


def _resolve_external_symlinks(vendor: VendorTree, directory: Path) -> VendorTree:
    """Replace symlinks to files outside the tree, which CANN follows though the audit does not."""
    external_files = {
        path: File.from_path(directory / path)
        for path, entry in vendor.tree.items()
        if isinstance(entry, Symlink)
        and not vendor.get_file(path)
        and os.path.isfile(directory / path)
    }
    if not external_files:
        return vendor
    return VendorTree(vendor.name, {**vendor.tree, **external_files}, directory)
