"""Finds the files that compiler flags name, so that they are staged and in the cache key."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import filterfalse

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.formats.thin_archive import list_thin_members
from cann_bench_pkg.util.file_tree import File

_RESPONSE_ARGUMENT_PATTERN = re.compile(
    r"""(?:[^\s\\'"]++|\\.|'(?:[^\\']++|\\.)*+'?|"(?:[^\\"]++|\\.)*+"?)++""", re.DOTALL | re.ASCII
)
_QUOTING_PATTERN = re.compile(r"""\\(.)|(['"])((?:\\.|(?!\2).)*+)\2?""", re.DOTALL)
_FORWARDING_OPTIONS = frozendict(
    preprocessor=("-Wp,", "-Xpreprocessor"),
    assembler=("-Wa,", "-Xassembler"),
    linker=("-Wl,", "-Xlinker"),
)
_SCRIPT_COMMAND_PATTERN = re.compile(
    r"\b(?:(?:INPUT|GROUP|AS_NEEDED|STARTUP)\s*\(([^()]*)|INCLUDE\s+(\S+))"
)
_BINARY_MAGICS = (b"\x7fELF", b"!<arch>", b"!<thin>")


class FlagInputs:
    """Collects in `files` the files that one command line names."""

    def __init__(
        self,
        sources: SourceSnapshot,
        generated_files: Mapping[str, File] = frozendict(),
        system_prefixes: tuple[str, ...] = (),
    ) -> None:
        """Below `system_prefixes`, only response files are added."""
        self.files: dict[str, File] = {}
        self._sources = sources
        self._generated_files = generated_files
        self._system_prefixes = system_prefixes

    def expand_compiler_flags(self, flags: Iterable[str]) -> list[str]:
        """Add the files in `flags`, and return the arguments of the driver and the preprocessor."""
        arguments = self._expand_response_files(flags)
        arguments += self.list_forwarded_arguments(arguments, "preprocessor")
        for argument in (*arguments, *self.list_forwarded_arguments(arguments, "assembler")):
            for path in _extract_paths(argument):
                if not path.startswith(self._system_prefixes):
                    self._add_file(path)
        return arguments

    def _expand_response_files(self, arguments: Iterable[str]) -> list[str]:
        """Replace each `@FILE`, at any depth. A file is expanded once, so that a cycle ends."""
        expanded_arguments = []
        expanded_paths = set()
        pending_arguments = list(arguments)[::-1]
        while pending_arguments:
            argument = pending_arguments.pop()
            if not argument.startswith("@"):
                expanded_arguments.append(argument)
            elif argument not in expanded_paths and (file := self._add_file(argument[1:])):
                expanded_paths.add(argument)
                pending_arguments += reversed(_split_response_file(file))
        return expanded_arguments

    def list_forwarded_arguments(self, arguments: Sequence[str], program: str) -> list[str]:
        """Return the arguments that the driver passes to `program`, such as those in `-Wl,`."""
        list_prefix, single_option = _FORWARDING_OPTIONS[program]
        forwarded_arguments = []
        for index, argument in enumerate(arguments):
            if argument.startswith(list_prefix):
                forwarded_arguments += argument.split(",")[1:]
            elif argument == single_option:
                forwarded_arguments += arguments[index + 1 : index + 2]
        return self._expand_response_files(forwarded_arguments)

    def add_linker_inputs(self, arguments: Sequence[str], directories: Sequence[str]) -> None:
        """Add the `-l` libraries, and the files that linker scripts and thin archives name."""
        pending_paths = [path for argument in arguments for path in _extract_paths(argument)]
        for name in list_option_values(arguments, "-l", "--library"):
            pending_paths += _list_library_paths(name, directories)
        for name in list_option_values(arguments, "-T", "--script"):
            pending_paths += _join_paths([".", *directories], name)
        visited_paths = set()
        while pending_paths:
            path = pending_paths.pop()
            if path not in visited_paths and not path.startswith(self._system_prefixes):
                visited_paths.add(path)
                file = self._add_file(path)
                # The linker reads an absolute path in place, and reports it.
                if file and not os.path.isabs(path):
                    references = _list_referenced_paths(file, path, directories)
                    pending_paths += filterfalse(os.path.isabs, references)

    def _add_file(self, path: str) -> File | None:
        path = path if path.startswith("/") else os.path.normpath(path)
        if path in self._generated_files:
            self.files[path] = self._generated_files[path]
        elif self._sources.has_file(path):
            self.files[path] = self._sources.read_file(path)
        return self.files.get(path)


def list_option_values(arguments: Iterable[str], short_option: str, long_option: str) -> list[str]:
    """Return the values in `-xVALUE`, `-x VALUE`, `--long=VALUE` and `--long VALUE`."""
    values = []
    remaining_arguments = iter(arguments)
    for argument in remaining_arguments:
        if argument in (short_option, long_option):
            values.append(next(remaining_arguments, ""))
        elif argument.startswith(short_option):
            values.append(argument.removeprefix(short_option))
        elif argument.startswith(f"{long_option}="):
            values.append(argument.partition("=")[2])
    return values


def _split_response_file(file: File) -> list[str]:
    """Split as GCC does: a backslash escapes any character, even inside single quotes."""

    def remove_quoting(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"(?s)\\(.)", r"\1", match[3])

    text = os.fsdecode(file.read_bytes()).partition("\0")[0]
    arguments = _RESPONSE_ARGUMENT_PATTERN.findall(text)
    return [_QUOTING_PATTERN.sub(remove_quoting, argument) for argument in arguments]


@cache
def _extract_paths(argument: str) -> tuple[str, ...]:
    """Return the parts of `argument` that may be file paths, as in `-specs=PATH`."""
    if argument.startswith(("-I", "-D", "-L")):
        return ()
    parts = (argument, argument.partition("=")[2], *re.split("[,=]", argument))
    return tuple(dict.fromkeys(part for part in parts if part and not part.startswith("-")))


def _list_library_paths(name: str, directories: Sequence[str]) -> list[str]:
    """Return the paths that the linker tries for `-lNAME` or `-l:FILE`."""
    file_names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
    return [path for file_name in file_names for path in _join_paths(directories, file_name)]


def _list_referenced_paths(file: File, path: str, directories: Sequence[str]) -> list[str]:
    if file.read_header().startswith(_BINARY_MAGICS):
        with file.open_binary() as stream:
            return list_thin_members(stream, path)
    paths = []
    for name in _iter_script_operands(file):
        if name.startswith("-l"):
            paths += _list_library_paths(name.removeprefix("-l"), directories)
        else:
            paths += _join_paths([".", os.path.dirname(path), *directories], name)
    return paths


def _iter_script_operands(file: File) -> Iterator[str]:
    for match in _SCRIPT_COMMAND_PATTERN.finditer(os.fsdecode(file.read_bytes())):
        for operand in re.findall(r'"[^"\0]*"|[^\s,"\0]+', match[1] or match[2] or ""):
            yield operand.strip('"')


def _join_paths(directories: Iterable[str], name: str) -> list[str]:
    return [os.path.join(directory, name) for directory in directories if directory]
