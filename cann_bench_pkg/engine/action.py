"""Actions, the engine's unit of work. Each declares all its inputs, which determine its cache key.

An action runs in a new working directory that contains only its inputs. The files that it writes
under `OUTPUT_DIRECTORY` are its result.
"""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from cann_bench_pkg.engine.read_tracing import ReadTracer
from cann_bench_pkg.util.file_tree import File, TreeEntry

OUTPUT_DIRECTORY = "cannpkg-out"
"""The subdirectory of the working directory that outputs are written to."""

GENERATED_DIRECTORY = "cannpkg-gen"
"""The subdirectory for inputs from outside the project, so that their paths cannot conflict."""

WORK_PLACEHOLDER = "@CANNPKG_WORK@"
"""Expands to the working directory's absolute path in a command's `argv` and `env`."""


@dataclass(frozen=True)
class Tool:
    """An installed program, identified by `configuration` and the content of `files`."""

    name: str
    files: tuple[str, ...]
    """Paths, names on PATH, or patterns from `cache.directory_trees`."""
    is_in_key: bool = True
    """If false, the files are only compared with those of a cluster's workers."""
    configuration: str = ""


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    env: Mapping[str, str | None] = field(default_factory=dict)
    """The variables that affect the result. They are in the key, and are sent to a cluster.
    A value of None unsets the variable."""
    cwd: str = "."
    depfile: str | None = None
    """The path of a make rule that the command writes, for one of its `tracers`."""
    skip_marker: str | None = None
    """If the command prints this, the action succeeds with no files, regardless of exit status."""
    program: str = ""
    """The program's name in error messages, if `argv` starts with a wrapper."""
    tracers: tuple[ReadTracer, ...] = ()
    """They list the external files that the command read, which each cache hit verifies."""


@dataclass(frozen=True)
class PythonStep:
    """Runs `function(working_directory, *args)` in a thread. It fails by raising `CannpkgError`.

    `function` must be defined at module level, and cannpkg's source code is in the key. `args`
    must be plain data: strings, numbers, sequences, mappings, dataclasses and files.
    """

    function: Callable[..., object]
    args: tuple[object, ...] = ()


@dataclass(frozen=True, eq=False)
class DirectoryInput:
    """A directory that many actions read, such as a set of headers. It is staged once per build."""

    files: Mapping[str, File]

    @cached_property
    def sha256(self) -> str:
        listing = sorted((path, file.sha256) for path, file in self.files.items())
        return File.from_content(repr(listing)).sha256


@dataclass(frozen=True)
class Output:
    """A file that an action will write, by its path relative to `OUTPUT_DIRECTORY`."""

    action: Action
    path: str


type Input = File | Output | DirectoryInput
type TreePlan = Mapping[str, TreeEntry | Output]
"""A tree in which some files are outputs that may not have been built yet."""


class InputFinder(Protocol):
    """Finds the inputs of an action that are known only after it has run.

    If a run looked up a file that was not staged, the action runs again with that file. The
    result records the names and the files, and each cache hit repeats the search.
    """

    def find_inputs(self, names: frozenset[str]) -> Mapping[str, File]:
        """Return the files that a command could find by `names`, by working directory path."""

    def parse_missing_names(self, log: str) -> Set[str]:
        """Return the names that a failed command did not find."""


@dataclass(frozen=True, eq=False, repr=False)
class Action:
    label: str
    """The display name, such as `compile add.cpp`. Unique in a build and stable between builds."""
    steps: tuple[Command | PythonStep, ...]
    inputs: Mapping[str, Input] = field(default_factory=dict)
    """By path in the working directory. An absolute path is in the key, but is not staged."""
    outputs: tuple[str, ...] = ()
    """The files that must be in `OUTPUT_DIRECTORY` and not be empty. Other files are kept too."""
    order_only_inputs: Mapping[str, Input] = field(default_factory=dict)
    """Inputs that cannot change the result: not in the key, and built only if the action runs."""
    tools: tuple[Tool, ...] = ()
    directories: tuple[str, ...] = ()
    """Directories that must exist even if they contain no input."""
    is_local: bool = False
    """If true, it never runs on a cluster, because it is too short or depends on this machine."""
    estimated_seconds: float | None = None
    """Used until a duration is recorded. The default is estimated from the size of `inputs`."""
    hints: tuple[tuple[str, str], ...] = ()
    """Pairs of a regular expression and the line to add to a failure whose output matches it."""
    compile_commands: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For compile_commands.json: the command that parses each of these sources."""
    input_finder: InputFinder | None = None

    def get_output(self, path: str) -> Output:
        return Output(self, path)

    def find_undeclared_inputs(self, names: frozenset[str]) -> dict[str, File]:
        """Return the files of `input_finder` that are not in `inputs`."""
        files = self.input_finder.find_inputs(names) if self.input_finder else {}
        return {path: file for path, file in files.items() if path not in self.inputs}

    def __repr__(self) -> str:
        return f"<Action {self.label}>"
