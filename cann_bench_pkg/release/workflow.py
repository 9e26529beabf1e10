"""The steps of a release, in order. The release directory is written only after the last step."""

import filecmp
import os
import sys
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cann_bench_pkg.artifacts.dist_directory.publish import Artifact
from cann_bench_pkg.audit.report import check_paths
from cann_bench_pkg.engine import BuildListener
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.pipeline import BuildReport, BuildRequest, build_project
from cann_bench_pkg.project.config import ProjectConfig, load_config
from cann_bench_pkg.release.artifact_verifier import ArtifactVerifier
from cann_bench_pkg.release.release_directory import (
    read_git_state,
    require_replaceable_directory,
    write_release,
)
from cann_bench_pkg.release.step_runner import ReleaseStep, ReleaseStepRunner
from cann_bench_pkg.smoke.environment import find_cann_scripts, load_script_environment
from cann_bench_pkg.smoke.suite import Case, find_cases
from cann_bench_pkg.toolkit.cann import require_cann_root
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.temporary_directories import select_temporary_directory
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.layout import MANIFEST

_CANNPKG_COMMAND = (sys.executable, "-m", "cann_bench_pkg")


@dataclass(frozen=True)
class Release:
    directory: Path
    file_names: Sequence[str]
    steps: Sequence[ReleaseStep]


def create_release(
    request: BuildRequest, listener: BuildListener, allowed_codes: Collection[str] = ()
) -> Release:
    """Audit warnings fail the release, unless their codes are in `allowed_codes`."""
    config = load_config(request.project)
    release_directory = (
        request.output_directory or config.dist_directory.with_name("release")
    ).resolve()
    require_replaceable_directory(release_directory, config.name)
    cases = _require_smoke_cases(config)
    git_state = read_git_state(config.root)
    runner = ReleaseStepRunner(
        config.dist_directory.with_name("build") / "release", listener.log_message
    )

    # The installed libraries are loaded from this directory, so it must not be mounted noexec.
    with tempfile.TemporaryDirectory(
        prefix="cannpkg-", dir=select_temporary_directory(), ignore_cleanup_errors=True
    ) as temporary:
        work_directory = Path(temporary).resolve()
        with runner.run_step("build", has_logs=False):
            report = build_project(
                replace(request, output_directory=work_directory / "dist"), listener
            )
        with runner.run_step("check", has_logs=False) as step:
            step.detail = _audit_artifacts(report.artifacts, allowed_codes)

        env = _load_toolkit_environment(request.toolkit or config.settings.toolkit)
        verifier = ArtifactVerifier(runner, report, cases, work_directory, env, request.jobs)
        verifier.verify_artifacts()

        with runner.run_step("rebuild with an empty cache"):
            _verify_reproducibility(request, report, runner, work_directory)
        file_names = write_release(release_directory, report, git_state, runner.recorded_steps)
    return Release(release_directory, file_names, runner.recorded_steps)


def _require_smoke_cases(config: ProjectConfig) -> Sequence[Case]:
    cases = find_cases(config.root, config.settings.smoke)
    if not cases:
        raise CannpkgError(
            f"a release must be tested, but {config.root} has no smoke case. Add a directory "
            "with a CMakeLists.txt, or a `command` in [tool.cannpkg.smoke.cases.NAME]."
        )
    return cases


def _audit_artifacts(artifacts: Sequence[Artifact], allowed_codes: Collection[str]) -> str:
    """Raise on errors and warnings, as `check --strict` does. Return the allowed codes found."""
    allowed_warnings = set()
    violations = []
    for finding in check_paths([artifact.path for artifact in artifacts]).findings:
        if finding.severity == "warning" and finding.code in allowed_codes:
            allowed_warnings.add(f"allowed {finding.code}")
        elif finding.severity != "note":
            violations.append(f"  {finding.severity} {finding.code}: {finding.message}")
    if violations:
        lines = ["the audit found:", *dict.fromkeys(violations), "--allow=CODE accepts a warning."]
        raise CannpkgError("\n".join(lines))
    return ", ".join(sorted(allowed_warnings))


def _load_toolkit_environment(toolkit: str) -> dict[str, str]:
    """Source CANN's set_env.sh, and hide other vendors that could shadow the one under test."""
    cann_root = None if toolkit in ("cann", "cpu", "auto") else require_cann_root(toolkit)
    env = load_script_environment(find_cann_scripts(cann_root), os.environ)
    return env | {"ASCEND_CUSTOM_OPP_PATH": ""}


def _verify_reproducibility(
    request: BuildRequest, report: BuildReport, runner: ReleaseStepRunner, work_directory: Path
) -> None:
    """Rebuild in a new process, which has no in-memory cache, and compare with `report`."""
    rebuild_directory = work_directory / "rebuild"
    options = {
        "out": rebuild_directory,
        "soc": ",".join(report.metadata.socs),
        "toolkit": request.toolkit,
        "python": report.python.executable,
        "jobs": request.jobs,
    }
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    runner.run_command(
        [*_CANNPKG_COMMAND, "build", str(request.project.absolute()), *flags],
        {"CANNPKG_CACHE_DIR": str(work_directory / "cache"), "CCACHE_DISABLE": "1"},
    )

    changed_names = []
    for artifact in report.artifacts:
        rebuilt_path = rebuild_directory / artifact.path.name
        if not rebuilt_path.is_file() or File.from_path(rebuilt_path).sha256 != artifact.sha256:
            changed_names.append(artifact.path.name)
    if not changed_names:
        return
    message = f"a second build produced different bytes for {' and '.join(changed_names)}. "
    if paths := _list_changed_files(work_directory / "dist/vendors", rebuild_directory / "vendors"):
        message += f"These files differ: {format_truncated_list(paths)}. "
    raise CannpkgError(
        f"{message}Look for a random build ID, or a source that changed during the release."
    )


def _list_changed_files(first_directory: Path, second_directory: Path) -> list[str]:
    """Compare two trees, except for the manifest, which changes whenever another file does."""
    changed_paths = []
    for first_path in sorted(first_directory.rglob("*")):
        if first_path.is_file() and first_path.name != MANIFEST:
            relative_path = first_path.relative_to(first_directory)
            second_path = second_directory / relative_path
            if not (second_path.is_file() and filecmp.cmp(first_path, second_path, shallow=False)):
                changed_paths.append(str(relative_path))
    return changed_paths
