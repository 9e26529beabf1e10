"""Identifies the programs behind `$CXX` by the commands that its driver prints for `-###`.

Every build asks again, because a wrapper may select its compiler and flags by any means.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from cann_bench_pkg.cxx.flag_inputs import list_option_values
from cann_bench_pkg.engine import WORK_PLACEHOLDER, Tool
from cann_bench_pkg.util.processes import capture_output

_PROBE_TIMEOUT_SECONDS = 60
_MAX_SCRIPT_BYTES = 1 << 20
_OPTIONS_WITH_VALUE = (
    *("-B", "-specs", "--specs", "--sysroot", "-isysroot", "-target", "-wrapper", "--config"),
    "--gcc-toolchain",
)
_TOOLCHAIN_OPTIONS = (
    *_OPTIONS_WITH_VALUE,
    *("--target", "--gcc-install-dir", "-stdlib", "-nostd", "-m32", "-m64", "-mx32", "-MMD"),
    *("-fuse-ld", "--ld-path", "-flto", "-fplugin=", "-fno-integrated-as", "-no-integrated-as"),
)
_DIRECTORY_OPTIONS = ("-B", "--sysroot", "-isysroot", "--gcc-toolchain", "--gcc-install-dir")
_TOKEN_PATTERN = re.compile(r'"((?:[^"\\]|\\.)*+)"|(\S+)')
_COMMAND_LINE_PATTERN = re.compile(r" [^\s(]")
_VERSION_PATTERN = re.compile(r"^.*\b(gcc|clang) version (\d+).*", re.MULTILINE)
_SCRIPT_PATH_PATTERN = re.compile(r"""'(/[^'\n]*)'|"(/[^"$\n]*)"|(@?/[\w.+/-]+)|\bexec +(\w\S*)""")
_COMMENT_LINE_PATTERN = re.compile(r"^#.*", re.MULTILINE)


@dataclass(frozen=True)
class DriverReport:
    tool: Tool
    commands: tuple[tuple[str, ...], ...]
    """Empty if the driver printed none, so that its programs are unknown."""
    gcc_major_version: int | None
    """None for any other compiler."""

    @cached_property
    def library_directories(self) -> list[str]:
        return list_option_values(chain.from_iterable(self.commands), "-L", "--library-path")

    def has_option(self, option: str) -> bool:
        return option in self._options

    @cached_property
    def _options(self) -> set[str]:
        return {argument.partition("=")[0] for argument in chain.from_iterable(self.commands)}


def select_toolchain_flags(arguments: Iterable[str], *options_with_value: str) -> tuple[str, ...]:
    """Return the flags that select programs or default directories, and `options_with_value`."""
    prefixes = _TOOLCHAIN_OPTIONS + options_with_value
    selected_flags = []
    remaining_arguments = iter(arguments)
    for argument in remaining_arguments:
        if argument.startswith(prefixes):
            selected_flags.append(argument)
            if argument in _OPTIONS_WITH_VALUE or argument in options_with_value:
                selected_flags.append(next(remaining_arguments, ""))
    return tuple(selected_flags)


def resolve_toolchain_paths(arguments: Sequence[str], root: Path) -> tuple[str, ...]:
    """Make the directories of `-B` and `--sysroot` absolute. Their files are read in place."""
    resolved_arguments = list(arguments)
    for index, argument in enumerate(arguments):
        if index and arguments[index - 1] in _DIRECTORY_OPTIONS:
            path = argument
        elif argument.startswith(_DIRECTORY_OPTIONS):
            option = next(filter(argument.startswith, _DIRECTORY_OPTIONS))
            path = argument.removeprefix(option).removeprefix("=")
        else:
            continue
        is_forwarded = index > 0 and arguments[index - 1].startswith("-X")  # -Xlinker -Bsymbolic
        if path and not is_forwarded and not path.startswith(("/", WORK_PLACEHOLDER)):
            full_path = os.path.join(root.absolute(), path)
            # `-B` also accepts a prefix of file names. `-Bstatic` names neither.
            if os.path.isdir(full_path) or ("/" in path and os.path.isdir(Path(full_path).parent)):
                resolved_arguments[index] = argument.removesuffix(path) + full_path
    return tuple(resolved_arguments)


def probe_driver(
    name: str, argv: Sequence[str], cwd: Path, env: Mapping[str, str | None]
) -> DriverReport:
    """`argv` is a command line that lacks only its input file. `name` is the name of the tool."""
    cwd = cwd.resolve()
    with tempfile.TemporaryDirectory(prefix="cannpkg-") as temporary_directory:
        variables = {**os.environ, **env, "TMPDIR": temporary_directory, "PWD": str(cwd)}
        try:
            captured = capture_output(
                [*argv, "-###", os.devnull, "-o", f"{temporary_directory}/output"],
                _PROBE_TIMEOUT_SECONDS,
                cwd=cwd,
                env={variable: value for variable, value in variables.items() if value is not None},
            )
            output = os.fsdecode(captured.output) if captured.status == 0 else ""
        except OSError:
            output = ""  # The action that runs `argv` reports the error.

    version = _VERSION_PATTERN.search(output)
    commands = tuple(
        tuple(token.partition(temporary_directory)[0] for token in _split_command(line))
        for line in output.split("\n")
        if version and _COMMAND_LINE_PATTERN.match(line)
    )
    programs = [argv[0], *filter(shutil.which, argv[1:]), *_iter_subprograms(commands, output)]
    files = [*programs, *_iter_named_files(commands), *_find_wrapped_programs(programs)]
    configuration = "\n".join([version[0] if version else "", *map(" ".join, commands)])
    # Clang's commands contain the current directory, which must not be in a cache key.
    configuration = re.sub(rf"{re.escape(str(cwd))}(?![\w.-])", ".", configuration)
    return DriverReport(
        Tool(name, tuple(dict.fromkeys(files)), configuration=configuration),
        commands,
        int(version[2]) if version and version[1] == "gcc" else None,
    )


def _split_command(line: str) -> list[str]:
    tokens = _TOKEN_PATTERN.findall(line)
    return [unquoted or re.sub(r"\\(.)", r"\1", quoted) for quoted, unquoted in tokens]


def _iter_subprograms(commands: Iterable[Sequence[str]], output: str) -> Iterator[str]:
    """Yield absolute paths, or names on PATH. GCC's `collect2` starts the linker and `lto1`."""
    variables = dict(re.findall(r"^(COLLECT_GCC|COMPILER_PATH|Target)(?:=|: )(.*)", output, re.M))
    directories = [
        path for path in variables.get("COMPILER_PATH", "").split(":") if path[:1] == "/"
    ]
    programs = [variables.get("COLLECT_GCC", "")]
    for program, *arguments in commands:
        programs.append(program)
        if os.path.basename(program) != "collect2":
            continue
        suffixes = [item.partition("=")[2] for item in arguments if item.startswith("-fuse-ld=")]
        linker = ".".join(["ld", *suffixes[-1:]])
        names = ["real-ld", "collect-ld", linker]
        if any(argument.startswith("-flto") for argument in arguments):
            names += ["lto1", "as"]
        paths = [os.path.join(directory, name) for directory in directories for name in names]
        programs += [*paths, *names[2:], f"{variables.get('Target')}-{linker}"]
    for program in programs:
        if (program.startswith("/") or "/" not in program) and shutil.which(program):
            yield program


def _iter_named_files(commands: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield plugins, start files, and the files in flags that a wrapper or a specs file added."""
    for command in commands:
        for argument in command[1:]:
            path = argument.rpartition("=")[2].removeprefix("@")
            if path.startswith("/") and os.path.isfile(path):
                yield path


def _find_wrapped_programs(programs: Sequence[str]) -> list[str]:
    """Return the programs and response files that the scripts in `programs` name, at any depth.

    `-###` omits a script that acts only on real inputs, and the program behind `as` or `ld`.
    """
    program_names = [program for program in programs if "/" not in program]
    found_paths: dict[str, None] = {}
    pending_paths = [path for path in map(shutil.which, programs) if path]
    while pending_paths:
        script_path = pending_paths.pop()
        for reference in _list_script_references(script_path):
            if reference.startswith("@"):
                paths = list(filter(os.path.isfile, [reference[1:]]))
            else:
                # It may follow `$(dirname "$0")`, or be a directory that the script adds to PATH.
                candidates = [reference, os.path.dirname(os.path.realpath(script_path)) + reference]
                candidates += [f"{reference}/{name}" for name in program_names]
                paths = list(filter(_is_program, candidates))
            for path in paths:
                if (path := os.path.normpath(path)) not in found_paths:
                    found_paths[path] = None
                    pending_paths.append(shutil.which(path) or path)
    return list(found_paths)


def _list_script_references(path: str) -> list[str]:
    with suppress(OSError), open(path, "rb") as stream:
        if stream.peek().startswith(b"\x7fELF"):
            return []
        text = _COMMENT_LINE_PATTERN.sub("", os.fsdecode(stream.read(_MAX_SCRIPT_BYTES)))
        return ["".join(groups) for groups in _SCRIPT_PATH_PATTERN.findall(text.replace("\0", ""))]
    return []


def _is_program(name: str) -> bool:
    path = shutil.which(name) if name.startswith("/") or "/" not in name else None
    if path and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as stream:
            return stream.read(4).startswith((b"#!", b"\x7fELF"))
    return False
