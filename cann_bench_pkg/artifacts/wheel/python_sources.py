"""Lists the project files that setuptools reads to build the Python part of a wheel."""

import glob
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cann_bench_pkg.artifacts.wheel.python_packages import find_packages
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.project.project_files import FileListing, is_outside_root, normalize_path

_DEFAULT_LICENSE_GLOBS = ("LICEN[CS]E*", "COPYING*", "NOTICE*", "AUTHORS*")


def list_python_sources(project: Project) -> FileListing:
    try:
        return _list_sources(project, project.pyproject["project"])
    except (AttributeError, TypeError, ValueError, NotImplementedError) as error:
        raise UsageError(
            "pyproject.toml: a value that names files or packages, in [project] or "
            f"[tool.setuptools], has an invalid format ({error}). Correct the value."
        ) from None


def _list_sources(project: Project, metadata: Mapping[str, Any]) -> FileListing:
    packages = find_packages(project)
    settings = packages.settings
    named_paths = _list_metadata_files(metadata, settings)
    named_paths += [*settings.get("script-files", ()), *packages.named_roots]
    patterns = ["MANIFEST.in"]
    patterns += metadata.get("license-files", settings.get("license-files", _DEFAULT_LICENSE_GLOBS))
    for data_patterns in settings.get("data-files", {}).values():
        patterns += data_patterns
    matched_paths = list(packages.found_roots)
    for pattern in patterns:
        matches = filter(Path.is_file, project.root.glob(pattern))
        paths = matched_paths if glob.has_magic(pattern) else named_paths
        paths += [str(match.relative_to(project.root)) for match in matches]

    listing = FileListing(exclusions=set(packages.exclusions))
    for paths, is_named in ((named_paths, True), (matched_paths, False)):
        for path in map(normalize_path, paths):
            if is_outside_root(path) or not (project.root / path).exists():
                raise UsageError(f"pyproject.toml names {path}, which is not in {project.root}.")
            listing.add_results(project.files.walk_path(path, is_named=is_named))
    return listing


def _list_metadata_files(metadata: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    """Return the readme, and the paths in `{file = ...}` directives."""
    readme = metadata.get("readme")
    paths = [readme] if isinstance(readme, str) else []
    for directive in (readme, metadata.get("license"), *settings.get("dynamic", {}).values()):
        if isinstance(directive, Mapping) and "file" in directive:
            value = directive["file"]
            paths += [value] if isinstance(value, str) else value
    return paths
