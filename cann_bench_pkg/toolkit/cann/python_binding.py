"""Runs CANN's Python scripts on the target interpreter."""

import shlex
from dataclasses import replace

from cann_bench_pkg.engine.action import GENERATED_DIRECTORY, Action, Tool
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.util.file_tree import File

PYTHON_COMMAND = "python3"
"""The command by which CANN's scripts start Python. enter.sh puts our launcher first on `PATH`.

`HI_PYTHON` cannot be the interpreter's path, because CANN's wrappers expand it without quotes."""


def bind_target_python(action: Action, python: TargetPython) -> Action:
    """Return `action` with `python` as the `PYTHON_COMMAND` of its commands.

    The cache key contains only the minor version, so environments of one version share results.
    """
    executable = python.info.executable
    minor_version = python.info.version.rpartition(".")[0]
    # A symlink would not work: Python locates its virtual environment from its invocation path.
    launcher = File.from_content(
        f'#!/bin/sh\nexec {shlex.quote(executable)} "$@"\n', executable=True
    )
    import_hint = (
        "No module named",
        f"CANN's scripts run on the target interpreter, {python}. Install the missing module "
        "there, or select another interpreter with --python.",
    )
    return replace(
        action,
        inputs={
            **action.inputs,
            f"{GENERATED_DIRECTORY}/python-version": File.from_content(minor_version),
        },
        order_only_inputs={
            **action.order_only_inputs,
            f"{GENERATED_DIRECTORY}/bin/{PYTHON_COMMAND}": launcher,
        },
        tools=(*action.tools, Tool("Python", (executable,), is_in_key=False)),
        hints=(*action.hints, import_hint),
    )
