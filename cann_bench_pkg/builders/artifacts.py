"""The final actions of a build: the audit, the installer and the wheel, which run in parallel."""

from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.artifacts.installer import format_installer_name, write_installer
from cann_bench_pkg.artifacts.reproducible import get_archive_timestamp
from cann_bench_pkg.builders.audit_action import plan_audit
from cann_bench_pkg.builders.vendor_tree import BuiltVendorTree
from cann_bench_pkg.builders.wheel import collect_wheel_inputs, plan_wheel
from cann_bench_pkg.engine import OUTPUT_DIRECTORY, Action, Engine, PythonStep
from cann_bench_pkg.engine.action_key import compute_fingerprint, compute_tool_digest
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata


@dataclass(frozen=True)
class PackageContents:
    """The built files from which the artifacts are assembled."""

    project: Project
    artifact_kinds: set[str]
    vendor: BuiltVendorTree
    wheel_files: Tree
    """The result of `plan_wheel_contents`. Empty if no wheel is built."""


def select_artifact_kinds(project: Project, only: str | None) -> set[str]:
    available_kinds = {"run", "wheel"} if project.operators else {"wheel"}
    if only and only not in available_kinds:
        raise UsageError(
            "direct-launch kernels are packaged in the wheel, so there is no .run. "
            "Remove --only=run."
        )
    return {only} if only else available_kinds


def build_artifacts(engine: Engine, contents: PackageContents, compression: str) -> dict[str, File]:
    """Return the artifacts by file name. Raise if the audit of the vendor tree finds an error."""
    project, vendor = contents.project, contents.vendor
    actions = []
    if project.operators:
        actions.append(plan_audit(vendor.tree, project.vendor))
    if "run" in contents.artifact_kinds:
        actions.append(_plan_installer(vendor, compression))
    if "wheel" in contents.artifact_kinds:
        actions.append(plan_wheel(project, contents.wheel_files, vendor.tree, vendor.metadata))
    results = engine.wait_for_results(actions)
    return {name: file for result in results for name, file in result.files.items()}


def compute_inputs_digest(contents: PackageContents, compression: str) -> str:
    """Hash the inputs of both artifacts, so that `--only` can detect if the other one is stale."""
    return compute_fingerprint(
        [
            contents.vendor.tree,
            contents.vendor.metadata,
            collect_wheel_inputs(contents.project),
            compression,
            get_archive_timestamp(),
            compute_tool_digest(),
        ]
    )


def _plan_installer(vendor: BuiltVendorTree, compression: str) -> Action:
    arguments = (vendor.tree, vendor.metadata, compression, get_archive_timestamp())
    return Action("write the installer", (PythonStep(_write_installer, arguments),), is_local=True)


def _write_installer(
    work_directory: Path, tree: Tree, metadata: PackageMetadata, compression: str, _timestamp: int
) -> None:
    """`_timestamp` is a parameter only so that it is part of the action's cache key."""
    path = work_directory / OUTPUT_DIRECTORY / format_installer_name(metadata)
    write_installer(path, tree, metadata, compression)
