"""The interface between the scheduler and its executors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cann_bench_pkg.engine.action import Command, DirectoryInput, PythonStep
from cann_bench_pkg.util.file_tree import File


@dataclass(frozen=True)
class Task:
    """An action whose inputs have all been built."""

    steps: tuple[Command | PythonStep, ...]
    inputs: Mapping[str, File | DirectoryInput]
    directories: tuple[str, ...]
    outputs: tuple[str, ...]
    external_digests: dict[str, str]
    """The expected digests of tools and other files outside the working directory, by path."""


@dataclass(frozen=True)
class TaskOutcome:
    log: str
    error: str | None = None
    files: Mapping[str, File] = field(default_factory=dict)
    output_directory: Path | None = None
    """The directory that contains `files`. It may be removed once they are in the cache."""
    external_digests: dict[str, str] = field(default_factory=dict)
    """The digests of the external files that the commands' tracers list, by path."""
    is_cacheable: bool = True
    """False if the inputs are unknown, or if an external file changed during the build."""
    searched_names: frozenset[str] = frozenset()
    """The names that the tracers list for `Action.input_finder`."""
    is_skipped: bool = False
    """Whether a command printed its `skip_marker`."""


class Executor(Protocol):
    @property
    def slot_count(self) -> int:
        """The number of tasks to run concurrently."""

    def run_task(self, task: Task) -> TaskOutcome:
        """Run `task` to completion. Called from one thread per slot."""

    def cancel_tasks(self) -> None:
        """Terminate all running tasks immediately, and reject new ones."""
