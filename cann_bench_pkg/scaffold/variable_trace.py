"""Finds every assignment to a CMake variable in a project, including those that may not run."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.project.file_listing import list_project_files
from cann_bench_pkg.project.ownership import iter_parent_directories
from cann_bench_pkg.scaffold.cmake_parser import (
    CMakeCall,
    create_directory_variables,
    create_root_variables,
    evaluate_file,
    read_cmake_text,
)
from cann_bench_pkg.util.nesting import enforce_nesting_limit

PACKAGE_COMMAND = "npu_op_package"
"""Traced like a variable, whose value is the command's first argument."""

_LISTS_FILENAME = "CMakeLists.txt"
_CMAKE_SUFFIXES = (_LISTS_FILENAME, ".cmake")
_SCRIPT_SUFFIXES = (".sh", ".bash", "Makefile", "setup.py", "Dockerfile")
_READING_COMMANDS = ("message", "mark_as_advanced", "cmake_parse_arguments")
_TOOLKIT_PATH_PATTERN = re.compile(r"\$(ENV)?\{(ASCEND|CANN|CMAKE_ROOT)")
_SCRIPT_COMMENT_PATTERN = re.compile(r"^[ \t]*#.*", re.MULTILINE)


@dataclass(frozen=True)
class Assignment:
    name: str
    value: str
    """It contains `$` if it depends on a variable whose value is unknown."""
    location: str
    is_certain: bool
    is_forwarded: bool = False
    """The value is `${NAME}` for a traced name, so it repeats the other assignments."""


class VariableTrace:
    """The assignments to `names`, in order of evaluation, starting with the root CMakeLists.txt."""

    def __init__(
        self,
        root: Path,
        package_directories: Collection[str],
        cache_variables: Mapping[str, str],
        names: Sequence[str],
    ) -> None:
        self.assignments: list[Assignment] = []
        self.unresolved_includes: list[str] = []
        self._root = root
        self._names = names
        self._visited_paths: set[str] = set()
        self._paths = _list_package_files(root, package_directories)
        self._definition_pattern = re.compile(
            rf"""-D ?["']?({"|".join(names)})(?::\w+)?=["']?([^\s"';]*)"""
        )

        variables = create_root_variables(root, cache_variables)
        if _LISTS_FILENAME in self._paths:
            self._trace_file(_LISTS_FILENAME, "", variables, is_certain=True, depth=1)
        for path in self._paths:
            text = read_cmake_text(root / path)
            if not path.endswith(_CMAKE_SUFFIXES):
                self._trace_definitions(path, _SCRIPT_COMMENT_PATTERN.sub("", text))
            elif path not in self._visited_paths and any(name in text for name in names):
                # The file may run before any other, so only the presets' variables are known.
                variables = create_root_variables(root, cache_variables)
                directory = posixpath.dirname(path)
                self._trace_file(path, directory, variables, is_certain=False, depth=1)

    def _trace_file(
        self, path: str, directory: str, variables: dict[str, str], is_certain: bool, depth: int
    ) -> None:
        """`directory` is that of the CMakeLists.txt that includes `path`."""
        self._visited_paths.add(path)
        enforce_nesting_limit(depth, f"{path}: include()")
        list_directory = str(self._root / posixpath.dirname(path))
        directory_variables = create_directory_variables(self._root, directory)
        directory_variables["CMAKE_CURRENT_LIST_DIR"] = list_directory
        variables |= directory_variables
        for call in evaluate_file(self._root, path, variables, is_certain, is_exhaustive=True):
            if call.name != "include" or not call.arguments:
                self.assignments += self._find_assignments(call)
                self._trace_definitions(call.location, " ".join(call.arguments))
                continue
            included_path = os.path.relpath(self._root / directory / call.arguments[0], self._root)
            if not os.path.isfile(self._root / included_path):
                self._record_unresolved_include(call)
            elif included_path not in self._visited_paths:
                self._trace_file(
                    included_path, directory, variables, call.is_unconditional, depth + 1
                )
                variables |= directory_variables

    def _record_unresolved_include(self, call: CMakeCall) -> None:
        """A module of CMake or CANN does not count, nor a file that is traced separately."""
        name = call.arguments[0]
        is_module = "$" not in name and not name.endswith(".cmake")
        is_traced = any(f"/{path}".endswith(f"/{posixpath.basename(name)}") for path in self._paths)
        is_absent = "OPTIONAL" in call.arguments and "$" not in name
        if not (is_module or is_traced or is_absent or _TOOLKIT_PATH_PATTERN.match(name)):
            self.unresolved_includes.append(f"{call.location} includes {name}, which was not found")

    def _find_assignments(self, call: CMakeCall) -> Iterator[Assignment]:
        def create_assignment(name: str, values: Sequence[str]) -> Assignment:
            value = ";".join(values)
            is_forwarded = any(value == f"${{{traced_name}}}" for traced_name in self._names)
            return Assignment(name, value, call.location, call.is_unconditional, is_forwarded)

        if call.name == PACKAGE_COMMAND and PACKAGE_COMMAND in self._names:
            yield create_assignment(PACKAGE_COMMAND, call.arguments[:1])
        match call.name, call.arguments:
            case "set", (name, *values):
                if name in self._names:
                    if "CACHE" in values:
                        values = values[: values.index("CACHE")]
                    yield create_assignment(name, [v for v in values if v != "PARENT_SCOPE"])
            case "option", (name, *values):
                if name in self._names:
                    yield create_assignment(name, values[1:] or ["OFF"])
            case _ if call.name not in _READING_COMMANDS:
                for index, argument in enumerate(call.arguments):
                    if argument in self._names:
                        values = list(call.arguments[index + 1 : index + 2])
                        is_literal = call.name == PACKAGE_COMMAND
                        yield create_assignment(argument, values if is_literal else ["${...}"])

    def _trace_definitions(self, location: str, text: str) -> None:
        """Record each `-DNAME=VALUE` in `text`."""
        for name, value in self._definition_pattern.findall(text):
            self.assignments.append(Assignment(name, value, location, is_certain=False))


def _list_package_files(root: Path, package_directories: Collection[str]) -> list[str]:
    """Return the CMake files and scripts, except those under an unrelated CMakeLists.txt."""
    paths = list_project_files(root, suffixes=_CMAKE_SUFFIXES + _SCRIPT_SUFFIXES)
    unrelated_directories = {
        posixpath.dirname(path) for path in paths if path.endswith(f"/{_LISTS_FILENAME}")
    }.difference(package_directories)
    return [
        path for path in paths if unrelated_directories.isdisjoint(iter_parent_directories(path))
    ]
