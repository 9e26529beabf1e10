"""Finds the smoke cases in a directory, and the configuration that applies to them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import (
    PYPROJECT_FILENAME,
    load_config,
    read_pyproject,
    validate_settings,
)
from cann_bench_pkg.project.smoke_config import CaseSettings, SmokeSettings
from cann_bench_pkg.util.nesting import enforce_nesting_limit
from cann_bench_pkg.util.text import suggest_closest_match

CMAKE_LISTS = "CMakeLists.txt"

_UNPRINTABLE_PATTERN = re.compile(r"[\x00-\x1f\udc80-\udcff]")


@dataclass(frozen=True)
class Case:
    name: str
    directory: Path
    settings: CaseSettings


@dataclass(frozen=True)
class Suite:
    cases: tuple[Case, ...]
    socs: tuple[str, ...] = ()
    """The SoCs in the project's configuration."""
    vendor_directory: Path | None = None
    """The directory in which a build of the project writes its vendor tree."""
    project_root: Path | None = None
    """The directory whose pyproject.toml configures the cases."""


def load_suite(directory: Path, keyword: str = "") -> Suite:
    """Return the cases in `directory` whose names contain `keyword` and that need no wheel."""
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory. Pass the directory of the examples.")
    directory = directory.resolve()
    for project_root in (directory, *directory.parents):
        suite = _load_project_suite(project_root, directory)
        if suite:
            break
    else:
        suite = Suite(find_cases(directory, SmokeSettings.model_construct()))
    cases = exclude_wheel_cases(suite.cases)
    return replace(suite, cases=tuple(c for c in cases if keyword.lower() in c.name.lower()))


def exclude_wheel_cases(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if not case.settings.needs_wheel]


def find_cases(project_root: Path, settings: SmokeSettings) -> tuple[Case, ...]:
    suite_root = (project_root / settings.dir).resolve()
    if not suite_root.is_dir():
        raise UsageError(f"`smoke.dir` names {suite_root}, which is not a directory.")
    discovered = {
        _format_case_name(directory, suite_root): directory
        for directory in _find_case_directories(suite_root)
    }
    configured = {
        name: _resolve_case_directory(name, settings, suite_root, discovered)
        for name in settings.cases
    }
    if settings.include:
        included_names = _select_included_names(settings.include, discovered | configured)
        discovered = {name: path for name, path in discovered.items() if name in included_names}
    # A directory that a configured CMake case uses does not also run under its default name.
    used_paths = {configured[name] for name, case in settings.cases.items() if not case.command}
    directories = {name: path for name, path in discovered.items() if path not in used_paths}
    directories |= configured
    return tuple(
        Case(name, directories[name], settings.resolve_case_settings(name))
        for name in sorted(directories)
        if not any(_matches_pattern(name, pattern) for pattern in settings.exclude)
    )


def _load_project_suite(project_root: Path, directory: Path) -> Suite | None:
    """Return the suite that `project_root` configures, or None if none includes `directory`."""
    pyproject_path = project_root / PYPROJECT_FILENAME
    if not (os.path.isfile(pyproject_path) and b"cannpkg" in pyproject_path.read_bytes()):
        return None
    is_subdirectory = directory != project_root
    tool_table = read_pyproject(project_root).get("tool")
    table = tool_table.get("cannpkg") if isinstance(tool_table, dict) else None
    if not isinstance(table, dict) or (is_subdirectory and "smoke" not in table):
        return None
    if "project" in table:
        config = load_config(project_root)
        source_root = config.root
        settings = config.settings
    else:
        # A directory of examples needs no name, version or vendor.
        source_root = project_root
        settings = validate_settings(pyproject_path, {"vendor": "none", **table})
    suite_root = (source_root / settings.smoke.dir).resolve()
    if is_subdirectory and not directory.is_relative_to(suite_root):
        return None
    cases = find_cases(source_root, settings.smoke)
    if is_subdirectory:
        cases = tuple(case for case in cases if case.directory.is_relative_to(directory))
    return Suite(
        cases, settings.socs, project_root / "dist/vendors" / settings.vendor, project_root
    )


def _find_case_directories(suite_root: Path) -> list[Path]:
    """`suite_root` is the only case, unless its CMakeLists.txt is missing or only adds others."""
    subdirectories = list(_find_outermost_cmake_directories(suite_root))
    cmake_lists = suite_root / CMAKE_LISTS
    if not cmake_lists.is_file():
        return subdirectories
    if not subdirectories or b"add_executable" in cmake_lists.read_bytes().lower():
        return [suite_root]
    return subdirectories


def _find_outermost_cmake_directories(directory: Path, depth: int = 0) -> Iterator[Path]:
    enforce_nesting_limit(depth, directory)
    for child in directory.iterdir():
        if child.name.startswith(".") or not child.is_dir():
            continue
        if (child / CMAKE_LISTS).is_file():
            yield child
        elif not child.is_symlink() and not _is_generated(child):
            yield from _find_outermost_cmake_directories(child, depth + 1)


def _is_generated(directory: Path) -> bool:
    return (directory / "CMakeCache.txt").exists() or (directory / "pyvenv.cfg").exists()


def _format_case_name(directory: Path, suite_root: Path) -> str:
    """Return the relative path. Percent-encode the bytes that would corrupt the result file."""
    if directory == suite_root:
        name = directory.name
    else:
        name = directory.relative_to(suite_root).as_posix()
    return _UNPRINTABLE_PATTERN.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", name)


def _resolve_case_directory(
    name: str, settings: SmokeSettings, suite_root: Path, discovered: dict[str, Path]
) -> Path:
    if not name.isprintable() or {"", ".", ".."} & set(name.split("/")):
        raise UsageError(
            f"{name!r} is not a valid smoke case name. Use a plain name, and set `dir` to the "
            "directory."
        )
    case = settings.cases[name]
    if case.dir is None:
        directory = discovered.get(name, suite_root / name)
    else:
        directory = (suite_root / case.dir).resolve()

    if case.command:
        if directory.is_dir():
            return directory
        if case.dir is None:
            return suite_root
        problem = "is not a directory"
    else:
        if (directory / CMAKE_LISTS).is_file():
            return directory
        problem = f"has no {CMAKE_LISTS}"
    hint = (
        suggest_closest_match(name, discovered) or " Correct its name or `dir`, or set `command`."
    )
    raise UsageError(f"the smoke case {name!r} is in {directory}, which {problem}.{hint}")


def _select_included_names(patterns: Sequence[str], cases: dict[str, Path]) -> set[str]:
    included_names: set[str] = set()
    for pattern in patterns:
        matches = {name for name in cases if _matches_pattern(name, pattern)}
        if not matches:
            hint = suggest_closest_match(pattern, cases)
            raise UsageError(f"`smoke.include` has {pattern!r}, which matches no case.{hint}")
        included_names |= matches
    return included_names


def _matches_pattern(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")
