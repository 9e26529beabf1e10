"""Imports `vendor` and `ship-sources`. Losing either would publish the wrong package."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from cann_bench_pkg.scaffold.cmake_parser import is_true_constant
from cann_bench_pkg.scaffold.cmake_presets import ProjectPresets, read_presets
from cann_bench_pkg.scaffold.config_builder import ConfigBuilder
from cann_bench_pkg.scaffold.variable_trace import PACKAGE_COMMAND, Assignment, VariableTrace
from cann_bench_pkg.util.text import format_truncated_list

SOURCE_VARIABLE = "ENABLE_SOURCE_PACKAGE"
VENDOR_VARIABLES = ("vendor_name", "VENDOR_NAME")


def import_vendor_settings(
    builder: ConfigBuilder, presets: ProjectPresets, package_directories: Collection[str]
) -> list[str]:
    """Return notes for the user."""
    importer = _VendorImporter(builder.root, presets, package_directories)
    notes = []
    vendor, vendor_note = importer.select_vendor()
    if vendor is not None:
        builder.set_value(("vendor",), vendor)
    if vendor_note:
        notes.append(f"Verify `vendor`: {vendor_note}.")
    if reasons := importer.list_reasons_to_omit_sources():
        builder.set_value(("ship-sources",), False)
        notes.append(
            "`ship-sources` is false, so packages contain no kernel sources: "
            f"{format_truncated_list(reasons, 3, '; ')}."
        )
    return notes


class _VendorImporter:
    def __init__(
        self, root: Path, presets: ProjectPresets, package_directories: Collection[str]
    ) -> None:
        self._root = root
        self._presets = presets
        self._package_directories = package_directories
        self._all_presets = [
            presets,
            *(
                read_presets(root, directory)
                for directory in sorted(package_directories)
                if directory
            ),
        ]

    def list_reasons_to_omit_sources(self) -> list[str]:
        """Sources ship only if no preset, branch or script can disable them."""
        names = [SOURCE_VARIABLE]
        variables = self._presets.common_variables
        trace = VariableTrace(self._root, self._package_directories, variables, names)
        assignments = [*self._iter_preset_assignments(names), *trace.assignments]
        reasons = [
            _describe_assignment(assignment)
            for assignment in _remove_forwarded_values(assignments)
            if not is_true_constant(assignment.value)
        ]
        unresolved_references = [
            reference
            for presets in self._all_presets
            for reference in presets.unresolved_references
        ]
        reasons += [
            f"{reference}, and may set {SOURCE_VARIABLE}"
            for reference in (*unresolved_references, *trace.unresolved_includes)
        ]
        return list(dict.fromkeys(reasons))

    def select_vendor(self) -> tuple[str | None, str]:
        """Return the vendor name if there is one, and the reason for doubt if there is one."""
        names = [*VENDOR_VARIABLES, PACKAGE_COMMAND]
        trace = VariableTrace(self._root, self._package_directories, self._presets.variables, names)
        assignments = _remove_forwarded_values(
            [*self._iter_preset_assignments(names), *trace.assignments]
        )
        candidates = [item for item in assignments if item.value and "$" not in item.value]
        if not candidates:
            doubts = [_describe_assignment(item) for item in assignments]
            doubts += self._presets.unresolved_references
            return None, doubts[0] + ", so the project's name is used" if doubts else ""

        # Of equal candidates, the last certain one overrides the others. Otherwise use the first.
        certain_candidates = [item for item in candidates if item.is_certain]
        selected = max(
            certain_candidates[::-1] or candidates, key=lambda item: item.name == PACKAGE_COMMAND
        )
        # A conflict is an uncertain name, or a certain assignment whose value is unknown.
        conflicts = [
            item
            for item in assignments
            if item.value != selected.value and item.is_certain != (item in candidates)
        ]
        if selected.is_certain and not conflicts:
            return selected.value, ""
        descriptions = map(_describe_assignment, [selected, *conflicts])
        return selected.value, format_truncated_list(descriptions, 4, "; ")

    def _iter_preset_assignments(self, names: Sequence[str]) -> Iterator[Assignment]:
        for presets in self._all_presets:
            for index, preset in enumerate(presets.presets):
                is_selected = presets is self._presets and index == 0
                for name in names:
                    if name in preset.variables:
                        yield Assignment(name, preset.variables[name], preset.location, is_selected)


def _remove_forwarded_values(assignments: list[Assignment]) -> list[Assignment]:
    """If there is no other assignment, keep them, because their value is unknown."""
    return [item for item in assignments if not item.is_forwarded] or assignments


def _describe_assignment(assignment: Assignment) -> str:
    verb = "sets" if assignment.is_certain else "may set"
    name = "the package's vendor" if assignment.name == PACKAGE_COMMAND else assignment.name
    return f"{assignment.location} {verb} {name} to {assignment.value!r}"
