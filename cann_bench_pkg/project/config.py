"""Reads and validates a project's pyproject.toml."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version
from pydantic import ValidationError

from cann_bench_pkg.errors import NestingError, UsageError
from cann_bench_pkg.project.settings import Settings
from cann_bench_pkg.util.nesting import MAX_NESTING_DEPTH, parse_toml
from cann_bench_pkg.util.text import suggest_closest_match
lazy from cann_bench_pkg.project.validation_messages import format_validation_error

PYPROJECT_FILENAME = "pyproject.toml"
_PROJECT_NAME_PATTERN = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?")


@dataclass(frozen=True)
class ProjectConfig:
    root: Path
    """The directory of the project to build."""
    dist_directory: Path
    name: str
    version: str
    description: str
    pyproject: dict[str, Any]
    settings: Settings


def load_config(directory: Path) -> ProjectConfig:
    """Load the project in `directory`, or the project that its `project` key refers to."""
    root = directory.resolve()
    dist_directory = root / "dist"
    visited_roots: list[Path] = []
    overrides: dict[str, Any] = {}
    while root not in visited_roots:
        visited_roots.append(root)
        pyproject = read_pyproject(root)
        path = root / PYPROJECT_FILENAME
        table = _require_cannpkg_table(path, pyproject) | overrides
        target_directory = table.pop("project", None)
        if target_directory is None:
            settings = validate_settings(path, table)
            name, version, description = _parse_project_metadata(path, pyproject)
            return ProjectConfig(
                root, dist_directory, name, version, description, pyproject, settings
            )
        validate_settings(path, {"vendor": "any", "project": target_directory, **table})
        root = (root / target_directory).resolve()
        overrides = table
        if not (root / PYPROJECT_FILENAME).is_file():
            raise UsageError(f"{path}: `project` names {root}, which has no {PYPROJECT_FILENAME}.")
    raise UsageError(
        f"{path}: `project` forms a cycle through {root}. Remove one of the `project` keys."
    )


def read_pyproject(directory: Path) -> dict[str, Any]:
    path = directory / PYPROJECT_FILENAME
    if not directory.is_dir():
        raise UsageError(
            f"{directory} is not a directory. Specify the one that contains {PYPROJECT_FILENAME}."
        )
    if not path.is_file():
        raise UsageError(
            f"{directory} has no {PYPROJECT_FILENAME}. Run `cannpkg init` there to create one."
        )
    try:
        return parse_toml(path.read_bytes().decode("utf-8-sig"), path)
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}: line {line_number} is not UTF-8. Save the file as UTF-8."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def get_toml_table(document: dict[str, Any], name: str) -> dict[str, Any]:
    """Return `document[name]`, or an empty table if that key is missing or is not a table."""
    table = document.get(name)
    return table if isinstance(table, dict) else {}


def validate_settings(path: Path, table: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(table)
    except RecursionError:
        raise NestingError(f"{path}: a regular expression", MAX_NESTING_DEPTH) from None
    except ValidationError as error:
        messages = map(format_validation_error, error.errors())
        raise UsageError(
            "\n  ".join([f"{path} has errors in [tool.cannpkg]:", *messages])
        ) from None


def _require_cannpkg_table(path: Path, pyproject: dict[str, Any]) -> dict[str, Any]:
    tools = get_toml_table(pyproject, "tool")
    table = tools.get("cannpkg")
    if isinstance(table, dict):
        return table
    typos = [
        name for name in tools if name != "cannpkg" and suggest_closest_match(name, ["cannpkg"])
    ]
    advice = f"Rename [tool.{typos[0]}]." if typos else "Run `cannpkg init` there to add one."
    raise UsageError(f"{path} has no [tool.cannpkg] table. {advice}")


def _parse_project_metadata(path: Path, pyproject: dict[str, Any]) -> tuple[str, str, str]:
    """Return the name, normalized version and description in `[project]`."""
    table = get_toml_table(pyproject, "project")
    for key, example in (("name", "my_ops"), ("version", "1.0.0")):
        if not isinstance(table.get(key), str):
            raise UsageError(
                f'{path}: [project] requires a static {key}, such as {key} = "{example}".'
            )
    name = table["name"]
    if not _PROJECT_NAME_PATTERN.fullmatch(name):
        raise UsageError(
            f"{path}: {name!r} is not a valid project name. Use up to 100 ASCII letters, digits, "
            "`.`, `_` and `-`, with a letter or digit at each end."
        )
    description = table.get("description", "")
    if not isinstance(description, str):
        raise UsageError(f"{path}: the description in [project] must be a string.")
    try:
        return name, str(Version(table["version"])), description
    except InvalidVersion:
        raise UsageError(
            f"{path}: {table['version']!r} is not a version that pip accepts. "
            "Use a version such as 1.0.0 or 2.1rc1."
        ) from None
