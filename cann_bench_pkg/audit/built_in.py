"""Reads the built-in operators of a CANN installation."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from cann_bench_pkg.errors import NestingError
from cann_bench_pkg.formats.elf import InvalidElfError, read_elf
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.nesting import parse_json
from cann_bench_pkg.vendor_tree.layout import (
    BUILT_IN_DIRECTORY,
    INDEX_DIRECTORY,
    OPS_INFO_DIRECTORY,
    SUMMARY_INDEX,
    TBE_DIRECTORY,
)
from cann_bench_pkg.vendor_tree.reader import find_complete_functions, find_declared_functions


class BuiltInOperators:
    def __init__(self, cann_root: Path | None, opp_directory: Path) -> None:
        self._cann_root = cann_root
        if cann_root and os.path.exists(cann_root / "opp_latest"):
            opp_directory = cann_root / "opp_latest"
        self.directory = opp_directory / BUILT_IN_DIRECTORY

    @classmethod
    def from_environment(cls) -> Self | None:
        """Use the CANN that ASCEND_HOME_PATH or ASCEND_OPP_PATH names, if there is one."""
        cann_root = get_environment_directory("ASCEND_HOME_PATH")
        if opp_directory := get_environment_directory("ASCEND_OPP_PATH"):
            return cls(cann_root, opp_directory)
        return cls(cann_root, cann_root / "opp") if cann_root else None

    @cached_property
    def functions(self) -> frozenset[str]:
        """The aclnn functions that the libraries export, or else that the headers declare."""
        return find_complete_functions(self._read_exports() or self._read_declarations())

    def read_operator_types(self, soc: str) -> set[str]:
        op_types: set[str] = set()
        for path in _find_files([self.directory / OPS_INFO_DIRECTORY / soc], "aic-*.json"):
            with suppress(OSError, ValueError, TypeError, NestingError):
                op_types.update(parse_json(path.read_bytes(), path))
        return op_types

    def has_kernels(self, soc: str) -> bool:
        directories = [self.directory / INDEX_DIRECTORY / soc]
        # CANN 9.x has one index subdirectory for each operator package.
        patterns = (f"{SUMMARY_INDEX}.json", f"*/{SUMMARY_INDEX}.json")
        return any(_find_files(directories, pattern) for pattern in patterns)

    def contains_path(self, resolved_path: Path) -> bool:
        """Whether `resolved_path` is part of CANN, and not of a vendor that is installed in it."""
        # lib64 may be a symlink into a sibling release directory.
        roots = [*self._list_cann_paths(".", "lib64"), self.directory]
        is_in_cann = any(resolved_path.is_relative_to(root.resolve()) for root in roots)
        return is_in_cann and "vendors" not in resolved_path.parts

    def _read_exports(self) -> set[str]:
        directories = [
            self.directory / TBE_DIRECTORY / "op_api/lib/linux" / platform.machine(),
            *self._list_cann_paths("lib64"),
        ]
        exports: set[str] = set()
        for path in _find_files(directories, "libopapi*.so"):
            with suppress(OSError, InvalidElfError):
                # The digest is empty because hashing hundreds of megabytes is slow.
                if elf := read_elf(File("", path.stat().st_size, path)):
                    exports.update(elf.exports)
        return exports

    def _read_declarations(self) -> set[str]:
        directories = [
            self.directory / TBE_DIRECTORY / "op_api/include/aclnnop",
            *self._list_cann_paths("include/aclnnop"),
        ]
        declarations: set[str] = set()
        for path in _find_files(directories, "*.h"):
            with suppress(OSError):
                declarations.update(find_declared_functions(path.read_text(errors="replace")))
        return declarations

    def _list_cann_paths(self, *relative_paths: str) -> list[Path]:
        """Join each of `relative_paths` to the CANN root. Return none if the root is unknown."""
        return [self._cann_root / path for path in relative_paths] if self._cann_root else []


def get_environment_directory(variable: str) -> Path | None:
    """Return the value of the environment variable `variable` if it is an existing directory."""
    value = os.environ.get(variable, "")
    return Path(value) if os.path.isdir(value) else None


def _find_files(directories: Iterable[Path], pattern: str) -> list[Path]:
    paths: list[Path] = []
    for directory in filter(os.path.isdir, directories):
        paths += sorted(directory.glob(pattern))
    return paths
