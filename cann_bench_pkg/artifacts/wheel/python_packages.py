"""Finds a project's Python code, so that setuptools receives only those files."""

import os
import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from cann_bench_pkg.artifacts.wheel.metadata import (
    derive_package_name,
    normalize_distribution_name,
)
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.file_filter import Exclusion
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.util.ignored_directories import OUTPUT_DIRECTORIES

_DEFAULT_SEARCH_DIRECTORIES = (".", "src", "python")
_EXCLUDED_PACKAGE_NAMES = {
    *OUTPUT_DIRECTORIES,
    *("benchmark", "benchmarks", "ci", "cmake", "doc", "docs", "example"),
    *("examples", "scripts", "smoke", "test", "tests", "third_party", "tools"),
}

_ALL_FILES_GLOBS = ("**/*", "**/.*", "**/.*/**/*", "**/.*/**/.*")
"""setuptools receives a hidden file only if `include-files` names it."""

type _PackagePaths = dict[str, str]
"""The project-relative path of each package or module, by import name."""


@dataclass(frozen=True)
class PythonPackages:
    main_package: str
    """The package that contains the vendor tree. It is created if the project does not have it."""
    found_roots: tuple[str, ...]
    """The directories and files of the Python code that was found by searching."""
    named_roots: tuple[str, ...]
    """Those that [tool.setuptools] lists by name, which ship even if they are ignored."""
    settings: Mapping[str, Any]
    """The [tool.setuptools] table that builds them."""
    exclusions: Collection[Exclusion]
    """The packages that are omitted, because they are not among the project's files."""


def find_packages(project: Project) -> PythonPackages:
    settings = project.pyproject.get("tool", {}).get("setuptools", {})
    package_directory = settings.get("package-dir", {}).get("")
    module_name = normalize_distribution_name(project.name)
    named_packages = dict(_list_named_packages(settings))
    exclusions: list[Exclusion] = []
    if "packages" in settings or "py-modules" in settings:
        found_packages = dict(_find_configured_packages(project.root, settings))
        packages = _filter_packages(project, found_packages, exclusions)
    elif packages := _discover_packages(project, package_directory, exclusions):
        settings = {
            "packages": {"find": _build_find_table(packages)},
            "package-data": {"*": list(_ALL_FILES_GLOBS)},
            **settings,
        }
    elif (project.root / f"{module_name}.py").is_file():
        packages = _filter_packages(project, {module_name: f"{module_name}.py"}, exclusions)
        settings = {"py-modules": [module_name], **settings}
    else:
        settings = {"packages": [], **settings}
    return PythonPackages(
        main_package=_select_main_package(project, packages | named_packages),
        found_roots=tuple(packages.values()),
        named_roots=tuple(named_packages.values()),
        settings=settings,
        exclusions=exclusions,
    )


def _filter_packages(
    project: Project, packages: _PackagePaths, exclusions: list[Exclusion]
) -> _PackagePaths:
    """Return the `packages` that are project files, and add the others to `exclusions`.

    Raise if the main package is excluded, or only a package's `__init__.py`.
    """
    matching_packages = _find_matching_packages(project, packages)
    shipped_packages = {}
    for name, path in packages.items():
        init_path = f"{path}/__init__.py"
        has_init = (project.root / init_path).is_file()
        exclusion = project.files.find_exclusion(init_path if has_init else path)
        if not exclusion:
            shipped_packages[name] = path
        elif name in matching_packages or exclusion.path == init_path:
            required_path = init_path if exclusion.path == init_path else path
            project.files.require_files([required_path], "the wheel")
        else:
            exclusions.append(exclusion)
    return shipped_packages


def _build_find_table(packages: _PackagePaths) -> dict[str, list[str]]:
    """Return [tool.setuptools.packages.find] for `packages`, which share one parent directory."""
    parent_directory = posixpath.dirname(next(iter(packages.values()))) or "."
    include_globs = [glob for name in packages for glob in (name, f"{name}.*")]
    return {"where": [parent_directory], "include": include_globs}


def _select_main_package(project: Project, packages: _PackagePaths) -> str:
    candidates = _find_matching_packages(project, packages) or packages
    first_candidate = next(iter(candidates), None)
    return _get_extension_package(project) or first_candidate or derive_package_name(project.name)


def _get_extension_package(project: Project) -> str:
    """Return the setting `extension.package`, or an empty string."""
    return (project.extension and project.extension.package) or ""


def _find_matching_packages(project: Project, packages: _PackagePaths) -> _PackagePaths:
    """Return the `packages` that have the name of the project or of the extension's package."""
    names = (project.name, _get_extension_package(project).split(".")[0])
    expected_names = set(map(normalize_distribution_name, names))
    return {
        name: path
        for name, path in packages.items()
        if normalize_distribution_name(name) in expected_names
    }


def _discover_packages(
    project: Project, configured_directory: str | None, exclusions: list[Exclusion]
) -> _PackagePaths:
    """Return the package that has the project's name, or else the only package.

    If the matching package is in a subdirectory such as src/, return every package there.
    """
    directories = [configured_directory] if configured_directory else _DEFAULT_SEARCH_DIRECTORIES
    package_groups = [_list_packages(project.root, directory) for directory in directories]
    for packages in package_groups:
        if matching_packages := _find_matching_packages(project, packages):
            is_in_subdirectory = "/" in next(iter(matching_packages.values()))
            selected_packages = packages if is_in_subdirectory else matching_packages
            return _filter_packages(project, selected_packages, exclusions)
    all_packages = {name: path for packages in package_groups for name, path in packages.items()}
    all_packages = _filter_packages(project, all_packages, exclusions)
    if len(all_packages) > 1:
        raise UsageError(
            f"none of the Python packages {', '.join(all_packages.values())} is named "
            f"{project.name}. List the wheel's packages as `packages` in [tool.setuptools], "
            "with the main package first."
        )
    return all_packages


def _list_packages(project_root: Path, directory: str) -> _PackagePaths:
    return {
        name: posixpath.normpath(f"{directory}/{name}")
        for name in _list_importable_directories(project_root / directory)
        if name not in _EXCLUDED_PACKAGE_NAMES
        and (project_root / directory / name / "__init__.py").is_file()
    }


def _find_configured_packages(
    project_root: Path, settings: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """Yield the name and path of each package that [tool.setuptools.packages.find] selects."""
    package_directories = settings.get("package-dir", {})
    packages = settings.get("packages", [])
    if isinstance(packages, Mapping):
        find_table = packages.get("find", {})
        top_level_globs = [glob.split(".")[0] for glob in find_table.get("include", ())]
        for directory in find_table.get("where", [package_directories.get("", ".")]):
            included_names = [
                name
                for name in _list_importable_directories(project_root / directory)
                if any(fnmatchcase(name, glob) for glob in top_level_globs)
            ]
            for name in included_names or _list_packages(project_root, directory):
                yield name, posixpath.normpath(f"{directory}/{name}")


def _list_named_packages(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the name and path of each package and module that [tool.setuptools] lists."""
    package_directories = settings.get("package-dir", {})
    packages = settings.get("packages", [])
    if not isinstance(packages, Mapping):
        for name in packages:
            yield name, _resolve_package_path(name, package_directories)
    for name in settings.get("py-modules", ()):
        yield name, f"{_resolve_package_path(name, package_directories)}.py"


def _resolve_package_path(name: str, package_directories: Mapping[str, str]) -> str:
    """Apply the longest entry of setuptools' `package-dir` table that is a prefix of `name`."""
    parts = name.split(".")
    prefix_length = len(parts)
    while prefix_length and ".".join(parts[:prefix_length]) not in package_directories:
        prefix_length -= 1
    base_directory = package_directories.get(".".join(parts[:prefix_length]), ".")
    return posixpath.normpath(posixpath.join(base_directory, *parts[prefix_length:]))


def _list_importable_directories(directory: Path) -> list[str]:
    names = sorted(os.listdir(directory)) if directory.is_dir() else []
    return [name for name in names if name.isidentifier() and (directory / name).is_dir()]
