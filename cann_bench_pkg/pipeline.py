"""The build, from a project directory to the artifacts in `dist/`. Start at `build_project`."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from cann_bench_pkg.artifacts.dist_directory.publish import (
    Artifact,
    publish_artifacts,
    validate_output_directory,
)
from cann_bench_pkg.builders.artifacts import (
    PackageContents,
    build_artifacts,
    compute_inputs_digest,
    select_artifact_kinds,
)
from cann_bench_pkg.builders.library import plan_library
from cann_bench_pkg.builders.vendor_tree import (
    KernelCounts,
    build_vendor_tree,
    describe_operators,
    exclude_uncompilable_operators,
)
from cann_bench_pkg.builders.wheel import plan_wheel_contents
from cann_bench_pkg.cxx.compile_commands import write_compile_commands
from cann_bench_pkg.engine import BuildListener, Engine, TreePlan
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.host.target_python import TargetPython, select_target_python
from cann_bench_pkg.project.config import ProjectConfig, load_config
from cann_bench_pkg.project.shipped_files import load_project, validate_kernel_sources
from cann_bench_pkg.soc import select_socs
from cann_bench_pkg.toolkit import BuildContext, Toolkit, select_toolkit
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata


@dataclass(frozen=True)
class BuildRequest:
    """The options of one build. A field that is None is read from the configuration or detected."""

    project: Path
    socs: str | None = None
    toolkit: str | None = None
    only: Literal["run", "wheel"] | None = None
    output_directory: Path | None = None
    operators: tuple[str, ...] = ()
    jobs: int | None = None
    cache_directory: Path | None = None
    cluster: str | None = None
    keep_going: bool = False
    python: str | None = None


@dataclass(frozen=True)
class BuildReport:
    metadata: PackageMetadata
    soc_source: str
    """The option, setting or probe that selected the SoCs."""
    python: TargetPython
    on_device: bool
    """Whether the kernels run on an NPU. False for the CPU toolkit."""
    kernels: KernelCounts
    artifacts: list[Artifact]


def build_project(request: BuildRequest, listener: BuildListener) -> BuildReport:
    """Discover the operators of `request.project`, compile them, and publish the artifacts."""
    config = load_config(request.project)
    python = select_target_python(request.python)
    socs, soc_source = select_socs(request.socs, config.settings.socs, python)
    project = load_project(config, socs, request.operators)
    for note in project.notes:
        listener.log_message(f"note: {note}")
    output_directory = request.output_directory or config.dist_directory
    validate_output_directory(
        output_directory,
        project.name,
        project.vendor,
        has_vendor_tree=bool(project.operators),
        is_project_dist=_is_project_dist(config, output_directory),
    )

    with _start_engine(request, project.name, listener) as engine:
        python = replace(python, records=engine.cache)  # Cache the probes of the interpreter.
        context = BuildContext(project, socs, listener.log_message, python)
        toolkit_choice = request.toolkit or config.settings.toolkit
        create_toolkit = select_toolkit(toolkit_choice, listener.log_message)
        try:
            kinds = select_artifact_kinds(project, request.only)
            context = exclude_uncompilable_operators(engine, context, create_toolkit)
            toolkit = create_toolkit(context)
            contents = _build_contents(engine, context, toolkit, kinds)
            artifacts = _package_contents(engine, contents, config, output_directory)
        finally:
            _export_compile_commands(engine, config)  # Editors also need it after a failure.

    vendor = contents.vendor
    return BuildReport(
        vendor.metadata, soc_source, python, toolkit.on_device, vendor.kernels, artifacts
    )


def _start_engine(
    request: BuildRequest, project_name: str, listener: BuildListener
) -> AbstractContextManager[Engine]:
    return open_engine(
        name=project_name,
        jobs=request.jobs,
        cache_dir=request.cache_directory,
        cluster=request.cluster,
        keep_going=request.keep_going,
        listener=listener,
    )


def _build_contents(
    engine: Engine, context: BuildContext, toolkit: Toolkit, artifact_kinds: set[str]
) -> PackageContents:
    """Build the C++ library, the host libraries, the wheel's files and the kernels.

    Each plan is submitted as soon as it is known, and runs while the next one is computed.
    """
    library_plan = plan_library(context, toolkit)
    engine.submit_plan(library_plan)

    ops_info = describe_operators(engine, context, toolkit)
    validate_kernel_sources(context.project, ops_info)
    operator_plan = toolkit.plan_vendor_files(ops_info) if ops_info else {}
    host_plan = {**operator_plan, **library_plan}

    wheel_plan: TreePlan = {}
    if "wheel" in artifact_kinds and not engine.has_failures:
        wheel_plan = plan_wheel_contents(context, toolkit, host_plan)
        engine.submit_plan(wheel_plan)

    vendor = build_vendor_tree(engine, context, toolkit, ops_info, host_plan)
    engine.raise_on_failures()
    return PackageContents(context.project, artifact_kinds, vendor, engine.resolve_plan(wheel_plan))


def _package_contents(
    engine: Engine, contents: PackageContents, config: ProjectConfig, output_directory: Path
) -> list[Artifact]:
    """Audit and archive `contents`, then publish the artifacts in `output_directory`."""
    vendor = contents.vendor
    files = build_artifacts(engine, contents, config.settings.compression)
    inputs_digest = compute_inputs_digest(contents, config.settings.compression)
    return publish_artifacts(
        output_directory,
        vendor.tree,
        vendor.metadata,
        files,
        inputs_digest,
        is_project_dist=_is_project_dist(config, output_directory),
    )


def _is_project_dist(config: ProjectConfig, output_directory: Path) -> bool:
    return output_directory.resolve() == config.dist_directory.resolve()


def _export_compile_commands(engine: Engine, config: ProjectConfig) -> None:
    """Write build/compile_commands.json, unless the project directory is read-only."""
    with suppress(OSError):
        write_compile_commands(engine, config.root, config.dist_directory.with_name("build"))
