"""The pure-Python wheel, which `build` and setuptools create from a copy of the Python files.

A project's setup.py is never run, because it is usually the CMake wrapper that cannpkg replaces.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import distributions, version
from pathlib import Path
from stat import S_IXUSR
from subprocess import CalledProcessError
from typing import Any

lazy import build
lazy import tomlkit

from cann_bench_pkg.artifacts.wheel.python_packages import find_packages
from cann_bench_pkg.artifacts.wheel.python_sources import list_python_sources
from cann_bench_pkg.engine import OUTPUT_DIRECTORY, Action, PythonStep, TreePlan
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.processes import NO_TIMEOUT, capture_output

PURE_WHEEL_NAME = "python.whl"

_SOURCE_DIRECTORY = "source"
_TRACEBACK_FRAMES_PATTERN = re.compile(r'\A.*\n  File "[^\n]*\n(?:    [^\n]*\n)*', re.DOTALL)
"""Matches a traceback up to its final error message."""


def plan_python_package(project: Project) -> TreePlan:
    """The plan is empty if there are no Python files and no metadata that requires setuptools."""
    pyproject, files = collect_python_sources(project)
    if not files and pyproject["project"].keys() <= {"name", "version", "description"}:
        return {}
    action = Action(
        "package the Python code",
        (PythonStep(_build_pure_wheel, (pyproject, _read_setuptools_version())),),
        inputs={f"{_SOURCE_DIRECTORY}/{path}": file for path, file in files.items()},
        outputs=(PURE_WHEEL_NAME,),
        is_local=True,
        estimated_seconds=1,
    )
    return {PURE_WHEEL_NAME: action.get_output(PURE_WHEEL_NAME)}


def collect_python_sources(project: Project) -> tuple[dict[str, Any], dict[str, File]]:
    """Return the pyproject.toml that setuptools receives, and the only files that it can read."""
    paths = sorted(list_python_sources(project).paths)
    pyproject = {
        "build-system": {"requires": [], "build-backend": "setuptools.build_meta"},
        "project": project.pyproject["project"],
        "tool": {"setuptools": find_packages(project).settings},
    }
    return pyproject, {path: _read_file_with_mode(project, path) for path in paths}


def _read_setuptools_version() -> str:
    """`importlib.metadata.version` imports and runs the email parser, which slows every build."""
    for setuptools in distributions(name="setuptools"):
        if match := re.search(r"(?m)^Version: *(\S+)", setuptools.read_text("METADATA") or ""):
            return match[1]
    return version("setuptools")


def _read_file_with_mode(project: Project, path: str) -> File:
    file = project.sources.read_file(path)
    mode = (project.root / path).stat().st_mode
    return replace(file, executable=bool(mode & S_IXUSR))


def _build_pure_wheel(
    work_directory: Path, pyproject: Mapping[str, Any], setuptools_version: str
) -> None:
    source_directory = work_directory / _SOURCE_DIRECTORY
    output_directory = work_directory / OUTPUT_DIRECTORY
    File.from_content(tomlkit.dumps(pyproject)).write_to(source_directory / "pyproject.toml")
    try:
        builder = build.ProjectBuilder(source_directory, runner=_run_with_captured_output)
        wheel_path = builder.build("wheel", output_directory)
    except build.BuildBackendException as error:
        error_output = getattr(error.exception, "stderr", str(error))
        message = _TRACEBACK_FRAMES_PATTERN.sub("", error_output).strip()
        raise CannpkgError(
            f"setuptools {setuptools_version} reported: {message}\n"
            "Correct [project] or [tool.setuptools] in pyproject.toml."
        ) from None
    os.rename(wheel_path, output_directory / PURE_WHEEL_NAME)


def _run_with_captured_output(
    cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
) -> None:
    """A subprocess runner for `build`, which fixes the parameter names and the exception type."""
    env = {**os.environ, **(extra_environ or {})}
    captured = capture_output(cmd, NO_TIMEOUT, cwd=Path(cwd or "."), env=env, separate_streams=True)
    if captured.status:
        error_output = captured.error_output.decode(errors="replace")
        raise CalledProcessError(captured.status, cmd, stderr=error_output)
