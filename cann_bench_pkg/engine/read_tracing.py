"""The interface by which a command reports the external files that it read.

The executor records their digests with the result, and every cache hit verifies them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


class UnknownReadsError(Exception):
    """The inputs of a command cannot be determined, so its result must not be cached."""


@dataclass(frozen=True)
class TraceContext:
    argv: Sequence[str]
    cwd: Path
    report_directory: Path
    """An empty directory for the reports of this command."""
    run_probe: Callable[[tuple[str, ...]], str]
    """Returns the output of another command line, which runs once in a build."""

    @property
    def stdout_path(self) -> Path:
        return self.report_directory / "stdout"


@dataclass(frozen=True)
class Instrumentation:
    """Additions that make a command report its reads. They are not in the cache key."""

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    redirects_stdout: bool = False
    """If true, standard output goes to `TraceContext.stdout_path`, and not to the log."""


@dataclass
class Reads:
    """Paths are absolute, or relative to `TraceContext.cwd`. Those in the sandbox are ignored."""

    opened_paths: set[str] = field(default_factory=set)
    """The result is cached only if each of these is still a regular file."""
    probed_paths: set[str] = field(default_factory=set)
    """The paths that may not exist, and whose creation could change the result."""
    searched_names: set[str] = field(default_factory=set)
    """The names that external files looked up on a search path, for `Action.input_finder`."""


class ReadTracer(Protocol):
    """Runs on the machine that runs the command, so it must support pickling."""

    def instrument_command(self, context: TraceContext) -> Instrumentation: ...

    def list_reads(self, context: TraceContext) -> Reads:
        """Called after the command succeeds. It may raise `UnknownReadsError`."""


@dataclass(frozen=True)
class UntraceableReads:
    """Prevents caching."""

    reason: str

    def instrument_command(self, context: TraceContext) -> Instrumentation:
        return Instrumentation()

    def list_reads(self, context: TraceContext) -> Reads:
        raise UnknownReadsError(self.reason)
