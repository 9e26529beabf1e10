"""`cannpkg init`: creates a project, or writes the configuration of a CMake project."""

import keyword
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import (
    PYPROJECT_FILENAME,
    get_toml_table,
    read_pyproject,
    validate_settings,
)
from cann_bench_pkg.project.file_listing import SOURCE_SUFFIXES, list_project_files
from cann_bench_pkg.scaffold.cmake_import import import_cmake_project
from cann_bench_pkg.scaffold.cmake_presets import PRESETS_FILENAMES
from cann_bench_pkg.scaffold.toml_file import extend_pyproject
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import render_template

_NEW_PROJECT_FILES = (
    ".gitignore",
    "build.sh",
    "csrc/ops/add_custom/op_host/add_custom.cpp",
    "csrc/ops/add_custom/op_kernel/add_custom.cpp",
    "csrc/ops/add_custom/op_kernel/add_custom_tiling.h",
    "smoke/add_custom/CMakeLists.txt",
    "smoke/add_custom/main.cpp",
)
_BACKEND_FILENAME = "cannpkg_backend.py"
_BUILD_SYSTEM = frozendict(
    {"requires": [], "build-backend": "cannpkg_backend", "backend-path": ["."]}
)


@dataclass(frozen=True)
class InitResult:
    written_paths: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    untranslated_calls: list[str] = field(default_factory=list)
    """The CMake calls and settings that the configuration does not reproduce."""


def init_project(directory: Path) -> InitResult:
    root = directory.resolve()
    if root.exists() and not root.is_dir():
        raise UsageError(f"{directory} is a file. Specify a new or existing directory.")
    root.mkdir(parents=True, exist_ok=True)
    pyproject = read_pyproject(root) if (root / PYPROJECT_FILENAME).exists() else {}
    if "cannpkg" in get_toml_table(pyproject, "tool"):
        return InitResult(
            notes=[f"{directory / PYPROJECT_FILENAME} already has [tool.cannpkg]: nothing to do."]
        )
    suffixes = (*SOURCE_SUFFIXES, "CMakeLists.txt")
    has_presets = any((root / name).exists() for name in PRESETS_FILENAMES)
    if has_presets or list_project_files(root, suffixes=suffixes):
        return _import_existing_project(root, pyproject)
    return _create_new_project(root, pyproject)


def _create_new_project(root: Path, pyproject: dict[str, Any]) -> InitResult:
    name = _sanitize_name(get_toml_table(pyproject, "project").get("name", root.name))
    table = {"vendor": name, "smoke": {"dir": "smoke"}}
    result = InitResult()
    _write_configuration(root, pyproject, name, None, table, result)
    _write_templates(root, _NEW_PROJECT_FILES, result)
    return result


def _import_existing_project(root: Path, pyproject: dict[str, Any]) -> InitResult:
    builder, notes = import_cmake_project(root)
    name = _sanitize_name(
        get_toml_table(pyproject, "project").get("name") or builder.name or root.name
    )
    table = {"vendor": name, **builder.table}
    validate_settings(root / PYPROJECT_FILENAME, table)
    result = InitResult(
        notes=notes, untranslated_calls=list(dict.fromkeys(builder.untranslated_calls))
    )
    _write_configuration(root, pyproject, name, builder.version, table, result)
    return result


def _has_build_backend(root: Path, pyproject: dict[str, Any]) -> bool:
    """Whether pip can already build the project. Without [build-system] it uses setuptools."""
    has_setup_file = any((root / name).exists() for name in ("setup.py", "setup.cfg"))
    return has_setup_file or not {"build-system", "project"}.isdisjoint(pyproject)


def _write_templates(root: Path, paths: Sequence[str], result: InitResult) -> None:
    """Write each of `paths` that does not exist, and record it in `result`."""
    for path in paths:
        if os.path.lexists(root / path):
            result.notes.append(f"{path} already exists, and was not modified.")
        else:
            text = render_template(f"project/{path.removeprefix('.')}.j2")
            File.from_content(text, executable=path.endswith(".sh")).write_to(root / path)
            result.written_paths.append(path)


def _write_configuration(
    root: Path,
    pyproject: dict[str, Any],
    name: str,
    version: str | None,
    table: dict[str, Any],
    result: InitResult,
) -> None:
    """Add `table` to pyproject.toml as [tool.cannpkg], and any missing required keys."""
    project = get_toml_table(pyproject, "project")
    required_metadata = {"name": name, "version": version or "1.0.0"}
    dynamic_keys = project.get("dynamic", ())
    missing_metadata = {
        key: value
        for key, value in required_metadata.items()
        if key not in (*project, *dynamic_keys)
    }
    tables: dict[str, Any] = {"tool": {"cannpkg": table}}
    if not _has_build_backend(root, pyproject):
        tables["build-system"] = dict(_BUILD_SYSTEM)
    extend_pyproject(root / PYPROJECT_FILENAME, missing_metadata, tables)
    result.written_paths.append(PYPROJECT_FILENAME)
    if "build-system" in tables:
        _write_templates(root, [_BACKEND_FILENAME], result)
    if "version" in dynamic_keys:
        result.notes.append(
            "cannpkg requires a static version in [project]: remove it from `dynamic`, and set it."
        )


def _sanitize_name(text: object) -> str:
    """Convert `text` to a valid name for the project, its vendor and its Python package."""
    name = re.sub(r"[^a-z0-9]+", "_", str(text).lower())[:60].strip("_") or "my_ops"
    is_reserved = keyword.iskeyword(name) or name in sys.stdlib_module_names
    return f"ops_{name}" if is_reserved or name[0].isdigit() else name
