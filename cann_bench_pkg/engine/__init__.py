"""Runs actions in parallel through a content cache. It has no Ascend-specific code."""

from cann_bench_pkg.engine.action import (
    GENERATED_DIRECTORY,
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    Command,
    DirectoryInput,
    Input,
    Output,
    PythonStep,
    Tool,
    TreePlan,
)
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.engine.failure import ActionsFailedError
from cann_bench_pkg.engine.listener import BuildListener
from cann_bench_pkg.engine.scheduler import Engine

__all__ = [
    "GENERATED_DIRECTORY",
    "OUTPUT_DIRECTORY",
    "WORK_PLACEHOLDER",
    "Action",
    "ActionsFailedError",
    "BuildListener",
    "Command",
    "DirectoryInput",
    "Engine",
    "Input",
    "Output",
    "PythonStep",
    "Tool",
    "TreePlan",
    "open_engine",
]
