"""Derives the cannpkg configuration of a project from its CMake files."""

import re
from pathlib import Path

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.project.ownership import iter_parent_directories
from cann_bench_pkg.project.settings import NAME_PATTERN, Settings
from cann_bench_pkg.project.source_file import SourceRole
from cann_bench_pkg.project.source_scan import SourceScan
from cann_bench_pkg.project.unsupported import find_unsupported_features
from cann_bench_pkg.scaffold.cmake_parser import read_cmake_calls
from cann_bench_pkg.scaffold.cmake_presets import read_presets
from cann_bench_pkg.scaffold.config_builder import ConfigBuilder
from cann_bench_pkg.scaffold.operator_settings import OperatorSettingsImporter
from cann_bench_pkg.scaffold.package_settings import import_package_settings
from cann_bench_pkg.scaffold.vendor_settings import import_vendor_settings
from cann_bench_pkg.util.text import format_truncated_list


def import_cmake_project(root: Path) -> tuple[ConfigBuilder, list[str]]:
    """Return the imported configuration, and notes about the sources for the user."""
    scan = SourceScan(SourceSnapshot(root), Settings.model_validate({"vendor": "any"}))
    presets = read_presets(root)
    # The CMake files of examples and tools do not configure the package.
    package_directories = {""}
    for source in scan.sources:
        if source.role is not SourceRole.PROGRAM:
            package_directories.update(iter_parent_directories(source.path))
    calls = [
        call
        for call in read_cmake_calls(root, presets.variables)
        if call.directory in package_directories
    ]
    builder = ConfigBuilder(root)
    vendor_notes = import_vendor_settings(builder, presets, package_directories)
    import_package_settings(builder, presets.variables, calls)
    OperatorSettingsImporter(builder, scan).import_calls(calls)

    builder.name = _find_single_python_package(root) or builder.name
    if not re.fullmatch(r"\d+(\.\d+)*", builder.version or ""):
        builder.version = None
    vendor = builder.table.get("vendor", "any")
    if not NAME_PATTERN.fullmatch(vendor):
        del builder.table["vendor"]
        builder.report_untranslated(
            "vendor", f"{vendor!r} must be 1 to 100 ASCII letters, digits, `_` and `-`"
        )
    for feature in find_unsupported_features(scan, scan.sources):
        builder.extend_list(("exclude",), [feature.exclude_entry])
        builder.report_untranslated("`exclude`", str(feature))

    notes = [*scan.notes, *vendor_notes]
    if operator_types := [operator.type for operator in scan.operators]:
        notes.append(f"Operators: {format_truncated_list(operator_types)}.")
    elif not any(source.launches_kernel for source in scan.sources):
        notes.append("No source in the project defines an operator with OP_ADD yet.")
    return builder, notes


def _find_single_python_package(root: Path) -> str | None:
    packages = {path.parent.name for path in root.glob("*/__init__.py")}
    packages -= {"scripts", "test", "tests", "tools"}
    return packages.pop() if len(packages) == 1 else None
