"""Reads the configure presets of a CMake project, with their includes and inherited variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.scaffold.cmake_parser import read_cmake_text
from cann_bench_pkg.util.nesting import enforce_nesting_limit, parse_json
from cann_bench_pkg.util.text import format_truncated_list

PRESETS_FILENAME = "CMakePresets.json"
PRESETS_FILENAMES = (PRESETS_FILENAME, "CMakeUserPresets.json")

_DEFAULT_PRESET_NAME = "default"
"""The preset that the build.sh of CANN's project templates selects."""
_MACRO_PATTERN = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Preset:
    location: str
    variables: Mapping[str, str]


@dataclass(frozen=True)
class ProjectPresets:
    presets: list[Preset] = field(default_factory=list)
    """The presets that a user can select. The first is the one to import."""
    unresolved_references: list[str] = field(default_factory=list)
    """Descriptions of the included files and inherited presets that were not found."""

    @property
    def variables(self) -> Mapping[str, str]:
        return self.presets[0].variables if self.presets else {}

    @property
    def common_variables(self) -> dict[str, str]:
        """The variables that have the same value in every preset."""
        return {
            name: value
            for name, value in self.variables.items()
            if all(preset.variables.get(name) == value for preset in self.presets)
        }


@dataclass(frozen=True)
class _PresetDefinition:
    path: str
    is_hidden: bool
    parent_names: list[str]
    variables: dict[str, str | None]
    """None removes an inherited variable."""


def read_presets(root: Path, directory: str = "") -> ProjectPresets:
    reader = _PresetReader(root, root / directory)
    for filename in PRESETS_FILENAMES:
        if (root / directory / filename).is_file():
            reader.read_file(root / directory / filename, depth=1)
    return reader.resolve_presets()


class _PresetReader:
    def __init__(self, root: Path, source_directory: Path) -> None:
        self._root = root
        self._source_directory = source_directory
        self._visited_paths: set[Path] = set()
        self._definitions: dict[str, _PresetDefinition] = {}
        self._unresolved_references: list[str] = []

    def read_file(self, path: Path, depth: int) -> None:
        if path.resolve() in self._visited_paths:
            return
        self._visited_paths.add(path.resolve())
        enforce_nesting_limit(depth, f"{path}: `include`")
        relative_path = os.path.relpath(path, self._root)
        try:
            document = parse_json(read_cmake_text(path), path)
            for preset in document.get("configurePresets") or ():
                name = preset.get("name") or str(len(self._definitions))
                self._definitions.setdefault(name, _parse_preset(relative_path, preset))
            includes = [self._expand_macros(name, path) for name in _get_list(document, "include")]
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise UsageError(
                f"{path} contains no valid presets ({error}). Fix or remove it."
            ) from None
        for name in includes:
            if os.path.isfile(path.parent / name):
                self.read_file(path.parent / name, depth + 1)
            else:
                self._unresolved_references.append(
                    f"{relative_path} includes {name}, which was not found"
                )

    def resolve_presets(self) -> ProjectPresets:
        variables_by_name: dict[str, dict[str, str | None]] = {}
        for name in self._sort_by_inheritance():
            definition = self._definitions[name]
            variables_by_name[name] = {}
            for parent_name in reversed(definition.parent_names):  # The first parent wins.
                if parent_name in variables_by_name:
                    variables_by_name[name] |= variables_by_name[parent_name]
                else:
                    self._unresolved_references.append(
                        f"the preset {name} in {definition.path} inherits {parent_name}, "
                        "which was not found"
                    )
            variables_by_name[name] |= definition.variables

        visible_names = [name for name, item in self._definitions.items() if not item.is_hidden]
        presets = [
            Preset(
                f"{self._definitions[name].path} (preset {name})",
                {key: value for key, value in variables_by_name[name].items() if value is not None},
            )
            for name in sorted(
                visible_names or self._definitions, key=lambda name: name != _DEFAULT_PRESET_NAME
            )
        ]
        return ProjectPresets(presets, self._unresolved_references)

    def _sort_by_inheritance(self) -> list[str]:
        """Return the names of the presets, each after its parents."""
        graph = {
            name: [parent for parent in definition.parent_names if parent in self._definitions]
            for name, definition in self._definitions.items()
        }
        try:
            names = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1]
            raise UsageError(
                f"{self._root / self._definitions[cycle[0]].path}: `inherits` forms a cycle: "
                f"{format_truncated_list(map(str, cycle))}. Remove one of the references."
            ) from None
        depths: dict[str, int] = {}
        for name in names:
            depths[name] = 1 + max((depths[parent] for parent in graph[name]), default=0)
            enforce_nesting_limit(depths[name], f"{self._definitions[name].path}: `inherits`")
        return names

    def _expand_macros(self, text: str, path: Path) -> str:
        macros = {
            "sourceDir": self._source_directory,
            "sourceParentDir": self._source_directory.parent,
            "sourceDirName": self._source_directory.name,
            "fileDir": path.parent,
            "hostSystemName": "Linux",
        }
        return _MACRO_PATTERN.sub(lambda match: str(macros.get(match[1], match[0])), text)


def _parse_preset(path: str, preset: dict[str, Any]) -> _PresetDefinition:
    variables = {
        name: _parse_cache_value(entry)
        for name, entry in (preset.get("cacheVariables") or {}).items()
    }
    parent_names = list(map(str, _get_list(preset, "inherits")))
    return _PresetDefinition(path, bool(preset.get("hidden")), parent_names, variables)


def _parse_cache_value(entry: object) -> str | None:
    value = entry["value"] if isinstance(entry, dict) else entry
    return None if value is None else str(value)


def _get_list(table: dict[str, Any], key: str) -> list[Any]:
    """A string is a list with one element."""
    value = table.get(key) or []
    return [value] if isinstance(value, str) else list(value)
