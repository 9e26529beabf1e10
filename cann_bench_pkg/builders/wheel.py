"""The wheel: a project's Python package, its torch extension and its vendor tree.

The imports are lazy, so that a build loads only the modules that it uses.
"""

from pathlib import Path
from stat import S_IXUSR
lazy import json
lazy import re
lazy import zipfile

from cann_bench_pkg.errors import UsageError
lazy from cann_bench_pkg.artifacts.reproducible import get_archive_timestamp
lazy from cann_bench_pkg.artifacts.wheel.assemble import write_wheel
lazy from cann_bench_pkg.artifacts.wheel.python_packages import find_packages
lazy from cann_bench_pkg.artifacts.wheel.python_sources import list_python_sources
lazy from cann_bench_pkg.builders.python_package import (
    PURE_WHEEL_NAME,
    collect_python_sources,
    plan_python_package,
)
lazy from cann_bench_pkg.builders.torch_extension import (
    TORCH_RECORD_NAME,
    collect_extension_sources,
    plan_extension,
)
lazy from cann_bench_pkg.engine import OUTPUT_DIRECTORY, Action, PythonStep, TreePlan
lazy from cann_bench_pkg.project.exclusion_note import describe_exclusions
lazy from cann_bench_pkg.project.model import Project
lazy from cann_bench_pkg.toolkit.protocol import BuildContext, Toolkit
lazy from cann_bench_pkg.util.file_tree import File, Tree
lazy from cann_bench_pkg.vendor_tree.manifest import PackageMetadata

_DISTRIBUTION_PREFIX_PATTERN = r"^[^/]+-[^/]+(?=\.(dist-info|data)/)"
"""Matches `NAME-VERSION` in the `.dist-info` and `.data` paths of a wheel."""


def plan_wheel_contents(context: BuildContext, toolkit: Toolkit, host_plan: TreePlan) -> TreePlan:
    """Plan the `wheel_files` of `plan_wheel`. None of the actions depends on an operator kernel."""
    project = context.project
    for note in describe_exclusions(project.root, list_python_sources(project), "the wheel"):
        context.log_message(f"note: {note}")
    return {**plan_python_package(project), **plan_extension(context, toolkit, host_plan)}


def collect_wheel_inputs(project: Project) -> object:
    """Return the data that determines the wheel's files. This requires no torch and no build."""
    try:
        python_sources = collect_python_sources(project)
        return python_sources, project.extension, collect_extension_sources(project)
    except UsageError as error:
        # An error that affects only the wheel must not fail a build of the installer.
        return str(error)


def plan_wheel(
    project: Project, wheel_files: Tree, vendor_tree: Tree, metadata: PackageMetadata
) -> Action:
    """The action's only output is the wheel, whose file name depends on its contents."""
    package = find_packages(project).main_package
    arguments = (package, wheel_files, vendor_tree, metadata, get_archive_timestamp())
    return Action("write the wheel", (PythonStep(_assemble_wheel, arguments),), is_local=True)


def _assemble_wheel(
    work_directory: Path,
    package: str,
    wheel_files: Tree,
    vendor_tree: Tree,
    metadata: PackageMetadata,
    timestamp: int,
) -> None:
    """Merge the pure-Python wheel, the other `wheel_files` and `vendor_tree` into one wheel."""
    built_files = {path: file for path, file in wheel_files.items() if isinstance(file, File)}
    python_files: dict[str, File] = {}
    if PURE_WHEEL_NAME in built_files:
        python_files = _read_pure_wheel(built_files.pop(PURE_WHEEL_NAME))
    torch_record = None
    if TORCH_RECORD_NAME in built_files:
        torch_record = json.loads(built_files.pop(TORCH_RECORD_NAME).read_bytes())

    # A single-file module becomes a package, so that it can contain the vendor tree.
    package_directory = package.replace(".", "/")
    if module := python_files.pop(f"{package_directory}.py", None):
        python_files[f"{package_directory}/__init__.py"] = module
    files = python_files | built_files
    output_directory = work_directory / OUTPUT_DIRECTORY
    write_wheel(output_directory, package, files, vendor_tree, metadata, timestamp, torch_record)


def _read_pure_wheel(wheel: File) -> dict[str, File]:
    """Return the members except RECORD and top_level.txt, with no `NAME-VERSION` in their paths."""
    files = {}
    with wheel.open_binary() as stream, zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if member.filename.endswith((".dist-info/RECORD", ".dist-info/top_level.txt")):
                continue
            path = re.sub(_DISTRIBUTION_PREFIX_PATTERN, "", member.filename)
            mode = member.external_attr >> 16
            files[path] = File.from_content(archive.read(member), executable=bool(mode & S_IXUSR))
    return files
