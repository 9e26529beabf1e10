"""Selects the package that smoke cases run against, and ensures that it matches the sources."""

import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from cann_bench_pkg.engine import BuildListener
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.config import PYPROJECT_FILENAME, get_toml_table, read_pyproject
from cann_bench_pkg.smoke.environment import list_active_vendors
from cann_bench_pkg.smoke.suite import Suite
from cann_bench_pkg.util.file_tree import read_tree
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.util.tool_outputs import CHECKSUM_FILE
from cann_bench_pkg.vendor_tree.layout import ENV_SCRIPT, MANIFEST
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata, parse_manifest
lazy from cann_bench_pkg.pipeline import build_project
lazy from cann_bench_pkg.rebuild.build_options import (
    BuildOptions,
    load_build_options,
    save_build_options,
    select_only_option,
)


def prepare_package(suite: Suite, python: str | None, listener: BuildListener) -> list[Path]:
    """Return the scripts that activate the package of `suite`. Raise if it would be outdated."""
    active_vendors = list_active_vendors()
    project_root, vendor_directory = suite.project_root, suite.vendor_directory
    if not (project_root and _is_buildable_project(project_root)):
        # The cases belong to no project, but the user may have sourced a project's dist/.
        for directory in active_vendors:
            owner_root = directory.parent.parent.parent
            if directory.parent.parent.name == "dist" and _is_buildable_project(owner_root):
                _ensure_current(owner_root, directory, python, listener, may_update=False)
        project_root = None
    if vendor_directory is None:
        return []

    active_directory = next((d for d in active_vendors if d.name == vendor_directory.name), None)
    if active_directory and active_directory.resolve() != vendor_directory.resolve():
        listener.log_message(f"Testing {active_directory}, which is in ASCEND_CUSTOM_OPP_PATH")
        if project_root and (active_directory.parent.parent / CHECKSUM_FILE).is_file():
            _ensure_current(project_root, active_directory, python, listener, may_update=False)
        return []

    # After `vendor` is changed in the configuration, dist/ has the tree under its former name.
    manifests = [vendor_directory / MANIFEST, *vendor_directory.parent.glob(f"*/{MANIFEST}")]
    built_directory = next((path.parent for path in manifests if path.exists()), vendor_directory)
    if project_root and built_directory.is_dir():
        _ensure_current(project_root, built_directory, python, listener, may_update=True)
    is_inactive = vendor_directory.is_dir() and not active_directory
    return [vendor_directory / ENV_SCRIPT] if is_inactive else []


def _is_buildable_project(directory: Path) -> bool:
    """A directory of examples has a `[tool.cannpkg]` table, but no `[project]` to build."""
    pyproject_path = directory / PYPROJECT_FILENAME
    if not (os.path.isfile(pyproject_path) and b"cannpkg" in pyproject_path.read_bytes()):
        return False
    pyproject = read_pyproject(directory)
    table = get_toml_table(get_toml_table(pyproject, "tool"), "cannpkg")
    return bool(table) and ("project" in pyproject or "project" in table)


def _ensure_current(
    project_root: Path,
    vendor_directory: Path,
    python: str | None,
    listener: BuildListener,
    *,
    may_update: bool,
) -> None:
    """Rebuild the output directory that contains `vendor_directory`, or raise if it is outdated."""
    output_directory = vendor_directory.parent.parent
    command = ["cannpkg", "build", str(project_root)]
    if output_directory != project_root / "dist":
        command.append(f"--out={output_directory}")
    listener.log_message(f"Comparing {output_directory} with the sources")
    try:
        manifest_bytes = (vendor_directory / MANIFEST).read_bytes()
        metadata = parse_manifest(manifest_bytes).metadata
        recorded_options = load_build_options(project_root, vendor_directory)
        options = recorded_options or _infer_options(metadata, output_directory, python)
        command += _format_flags(options)
        with _override_environment(options.variables):
            # Inferred options may differ from the real ones, so they replace no current artifact.
            if not (may_update and recorded_options):
                paths = _list_outdated_paths(
                    project_root, vendor_directory, metadata, options, listener
                )
                if not paths:
                    return
                if not may_update:
                    raise CannpkgError(f"the sources change {format_truncated_list(paths)}")
            request = options.create_request(project_root, output_directory)
            report = build_project(request, listener)
            save_build_options(request, report)
        new_manifest = output_directory / "vendors" / report.metadata.vendor / MANIFEST
        if not new_manifest.exists() or new_manifest.read_bytes() != manifest_bytes:
            listener.log_message(f"Updated {output_directory}, as by: {shlex.join(command)}")
    except (CannpkgError, OSError) as error:
        raise CannpkgError(
            f"no case ran, because {output_directory} may be outdated: {error}\n"
            f"To test that package as it is, install it and source the installed {ENV_SCRIPT}. "
            f"To update it, run:\n  {shlex.join(command)}"
        ) from None


def _infer_options(
    metadata: PackageMetadata, output_directory: Path, python: str | None
) -> BuildOptions:
    toolkit = metadata.toolkit_kind
    if toolkit == "cann":
        toolkit = os.environ.get("ASCEND_HOME_DIR") or toolkit
    artifact_names = []
    with suppress(OSError, ValueError):
        artifact_names = (output_directory / CHECKSUM_FILE).read_text().splitlines()
    operator_types = {name for names in metadata.operators.values() for name in names}
    return BuildOptions(
        socs=",".join(metadata.socs),
        toolkit=toolkit,
        only=select_only_option(artifact_names),
        operators=tuple(sorted(operator_types)) if metadata.partial else (),
        python=python,
        variables={},
    )


def _format_flags(options: BuildOptions) -> list[str]:
    values = {
        "soc": options.socs,
        "toolkit": options.toolkit,
        "only": options.only,
        "ops": ",".join(options.operators),
    }
    return [f"--{name}={value}" for name, value in values.items() if value]


def _list_outdated_paths(
    project_root: Path,
    vendor_directory: Path,
    metadata: PackageMetadata,
    options: BuildOptions,
    listener: BuildListener,
) -> list[str]:
    """Build in a temporary directory, and compare that vendor tree with `vendor_directory`."""
    if any(metadata.operators.values()):
        options = replace(options, only="run")  # The wheel may need torch, and has the same tree.
    with tempfile.TemporaryDirectory(prefix="cannpkg-") as temporary:
        request = options.create_request(project_root, Path(temporary))
        new_metadata = build_project(request, listener).metadata
        new_directory = Path(temporary, "vendors", new_metadata.vendor)
        new_tree = read_tree(new_directory) if new_directory.is_dir() else {MANIFEST: None}
    if metadata.toolkit_kind == "cann" and new_metadata.toolkit_version != metadata.toolkit_version:
        raise CannpkgError(
            f"CANN {metadata.toolkit_version} built it, but this is {new_metadata.toolkit_version}"
        )
    current_tree = read_tree(vendor_directory)
    return [path for path, entry in new_tree.items() if current_tree.get(path) != entry]


@contextmanager
def _override_environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    previous_values = {name: os.environ.get(name) for name in variables}
    _update_environment(variables)
    try:
        yield
    finally:
        _update_environment(previous_values)


def _update_environment(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
