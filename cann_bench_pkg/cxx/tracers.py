"""Makes compilers, assemblers, linkers and the dynamic loader report the files that they read."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cann_bench_pkg.engine.read_tracing import (
    Instrumentation,
    Reads,
    TraceContext,
    UnknownReadsError,
)
from cann_bench_pkg.formats.thin_archive import list_thin_members
from cann_bench_pkg.util.file_tree import File
lazy from cann_bench_pkg.cxx.header_lookups import list_probed_paths, list_searched_names
lazy from cann_bench_pkg.formats.depfile import parse_depfile, parse_linker_depfile

DEPFILE = "cannpkg.d"
ASSEMBLER_INPUT_REASON = "the compiler does not report the files that .incbin and .include read"

_ASSEMBLER_DEPFILE = "cannpkg-as.d"
_LINKER_DEPFILE = "cannpkg-ld.d"
_INCLUDE_DIRECTIVE_PATTERN = re.compile(rb'\.include[ \t]*\\?"')
_SEARCH_LIST_PATTERN = re.compile(r'^#include "\.\.\." search.*?^End of search list', re.M | re.S)
_MISSING_DIRECTORY_PATTERN = re.compile(r'^ignoring nonexistent directory "(.*)"$', re.MULTILINE)
_LINKER_ATTEMPT_PATTERN = re.compile(r"^attempt to open (.*) (succeeded|failed)$", re.MULTILINE)
_LINKER_SCRIPT_PATTERN = re.compile(r"^(opened|cannot find) script file (.*)", re.MULTILINE)
_LOADED_LIBRARY_PATTERN = re.compile(r"\tcalling init: (.+)")


@cache
def has_assembler_inputs(file: File) -> bool:
    return _may_read_files_in_assembler(file.read_bytes())


def _may_read_files_in_assembler(content: bytes) -> bool:
    """Detect `.include` and `.incbin`, and the use of a macro such as `INCBIN`."""
    content = content.lower()
    return b"incbin" in content or _INCLUDE_DIRECTIVE_PATTERN.search(content) is not None


@dataclass(frozen=True)
class CompileTracer:
    """For a command that writes `DEPFILE` with `-MD`."""

    driver_argv: tuple[str, ...]
    """The compiler, and the flags that define its header search path."""
    is_gcc: bool
    runs_assembler: bool

    def instrument_command(self, context: TraceContext) -> Instrumentation:
        for name in (DEPFILE, _ASSEMBLER_DEPFILE):
            (context.cwd / name).unlink(missing_ok=True)
        if not self.is_gcc:
            return Instrumentation()
        # By default GCC reports the target of a symlink, which would hide a change of the symlink.
        return Instrumentation(("-fno-canonical-system-headers", f"-Wa,--MD,{_ASSEMBLER_DEPFILE}"))

    def list_reads(self, context: TraceContext) -> Reads:
        if not (context.cwd / DEPFILE).exists():
            raise UnknownReadsError("the compiler wrote no list of headers for -MD")
        opened_paths = set(parse_depfile((context.cwd / DEPFILE).read_bytes()))
        contents = _read_files(opened_paths, context.cwd)
        contents["<command line>"] = os.fsencode("\n".join(context.argv))

        assembler_depfile = context.cwd / _ASSEMBLER_DEPFILE
        if assembler_depfile.exists():
            # It also lists the name in the `.file` directive, which is not a path.
            for path in parse_depfile(assembler_depfile.read_bytes()):
                if os.path.exists(context.cwd / path) or path.startswith("/"):
                    opened_paths.add(path)
                    contents.setdefault(path, b"")
        elif self.runs_assembler and any(map(_may_read_files_in_assembler, contents.values())):
            raise UnknownReadsError(ASSEMBLER_INPUT_REASON)
        directories = self._list_directories(context)
        external_contents = {
            path: content
            for path, content in contents.items()
            if path.startswith("/") and not path.startswith(f"{context.cwd}/")
        }
        return Reads(
            opened_paths,
            list_probed_paths(contents, directories),
            list_searched_names(external_contents, directories),
        )

    def _list_directories(self, context: TraceContext) -> list[str]:
        """Return the search path. Missing directories come first: their index is unknown."""
        output = context.run_probe((*self.driver_argv, "-E", "-v", "-xc++", os.devnull))
        search_list = _SEARCH_LIST_PATTERN.search(output)
        if not search_list:
            raise UnknownReadsError("the compiler printed no header search path for -v")
        directories = [line[1:] for line in search_list[0].split("\n") if line.startswith(" ")]
        return [*_MISSING_DIRECTORY_PATTERN.findall(output), *directories]


@dataclass(frozen=True)
class LinkTracer:
    """Uses `--verbose` with GNU ld, which has no `--dependency-file` before 2.35."""

    driver_argv: tuple[str, ...]
    """The compiler, and the flags that select its linker."""
    library_directories: tuple[str, ...]

    def instrument_command(self, context: TraceContext) -> Instrumentation:
        if self._is_gnu_ld(context):
            return Instrumentation(("-Wl,--verbose",), redirects_stdout=True)
        if "--dependency-file" in context.run_probe((*self.driver_argv, "-Wl,--help")):
            return Instrumentation((f"-Wl,--dependency-file={_LINKER_DEPFILE}",))
        return Instrumentation()

    def list_reads(self, context: TraceContext) -> Reads:
        is_gnu_ld = self._is_gnu_ld(context)
        reads = _parse_verbose_output(context) if is_gnu_ld else self._read_depfile(context)
        if not reads.opened_paths:
            raise UnknownReadsError("the linker does not report the files that it reads")
        for path in list(reads.opened_paths):
            with suppress(FileNotFoundError), open(context.cwd / path, "rb") as stream:
                reads.probed_paths.update(list_thin_members(stream, path))
        return reads

    def _get_version(self, context: TraceContext) -> str:
        return context.run_probe((*self.driver_argv, "-Wl,--version"))

    def _is_gnu_ld(self, context: TraceContext) -> bool:
        return re.search(r"^GNU ld ", self._get_version(context), re.MULTILINE) is not None

    def _read_depfile(self, context: TraceContext) -> Reads:
        depfile = context.cwd / _LINKER_DEPFILE
        if not depfile.exists():
            return Reads()
        is_escaped = "GNU gold" not in self._get_version(context)
        reads = Reads(set(parse_linker_depfile(depfile.read_bytes(), is_escaped=is_escaped)))
        for path in reads.opened_paths:
            parent, name = os.path.split(path)
            stem, suffix = os.path.splitext(name)
            names = {name, f"{stem}.so", f"{stem}.a"} if suffix in (".so", ".a") else {name}
            for directory in self.library_directories:
                reads.probed_paths.update(f"{directory}/{name}" for name in names)
                if os.path.normpath(directory) == os.path.normpath(parent):
                    break
        return reads


@dataclass(frozen=True)
class ClangHeaderTracer:
    """For Clang-based compilers that another program starts, whose flags cannot be changed."""

    def instrument_command(self, context: TraceContext) -> Instrumentation:
        report_path = str(context.report_directory / "headers")
        return Instrumentation(env={"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": report_path})

    def list_reads(self, context: TraceContext) -> Reads:
        with suppress(FileNotFoundError):
            paths = _read_report(context.report_directory / "headers").split("\n")
            return Reads(probed_paths={path for path in paths if path.startswith("/")})
        return Reads()


@dataclass(frozen=True)
class LoaderTracer:
    """Reports the shared libraries that glibc's dynamic loader loads."""

    prefixes: tuple[str, ...] = ()
    """The directories to report. By default, all libraries of a process that loads an input."""

    def instrument_command(self, context: TraceContext) -> Instrumentation:
        report_path = str(context.report_directory / "loader")
        return Instrumentation(env={"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": report_path})

    def list_reads(self, context: TraceContext) -> Reads:
        reads = Reads()
        for report_path in context.report_directory.glob("loader.*"):
            paths = _LOADED_LIBRARY_PATTERN.findall(_read_report(report_path))
            if self.prefixes:
                reads.probed_paths.update(path for path in paths if path.startswith(self.prefixes))
            elif any((context.cwd / path).is_relative_to(context.cwd) for path in paths):
                reads.probed_paths.update(paths)
        return reads


def _parse_verbose_output(context: TraceContext) -> Reads:
    reads = Reads()
    output = _read_report(context.stdout_path)
    for path, status in _LINKER_ATTEMPT_PATTERN.findall(output):
        (reads.opened_paths if status == "succeeded" else reads.probed_paths).add(path)
    for status, path in _LINKER_SCRIPT_PATTERN.findall(output):
        (reads.opened_paths if status == "opened" else reads.probed_paths).add(path)
    return reads


def _read_report(path: Path) -> str:
    return os.fsdecode(path.read_bytes())


def _read_files(paths: Iterable[str], cwd: Path) -> dict[str, bytes]:
    """Omit a path that is not a regular file. The executor then does not cache the result."""
    contents = {}
    for path in paths:
        if os.path.isfile(full_path := os.path.join(cwd, path)):
            with open(full_path, "rb", buffering=0) as stream:
                contents[path] = stream.readall()
    return contents
