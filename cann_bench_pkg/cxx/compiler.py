"""Actions that run the host's C++ compiler. Their cache keys cover everything that it reads."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from cann_bench_pkg.cache.directory_trees import format_content_pattern
from cann_bench_pkg.cxx.flag_inputs import FlagInputs, list_option_values
from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.cxx.indirect_headers import IndirectHeaders
from cann_bench_pkg.cxx.toolchain import (
    DriverReport,
    probe_driver,
    resolve_toolchain_paths,
    select_toolchain_flags,
)
from cann_bench_pkg.cxx.tracers import (
    DEPFILE,
    CompileTracer,
    LinkTracer,
    LoaderTracer,
    has_assembler_inputs,
)
from cann_bench_pkg.engine import (
    GENERATED_DIRECTORY,
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    Command,
    Input,
    Output,
    Tool,
)
from cann_bench_pkg.engine.read_tracing import ReadTracer, UntraceableReads
from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.util.file_tree import File

ABI_FLAG = "-D_GLIBCXX_USE_CXX11_ABI="
INCLUDE_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_PROGRAM_VARIABLES = ("COMPILER_PATH", "GCC_EXEC_PREFIX")
_COMPILER_VARIABLES = (
    *INCLUDE_VARIABLES,
    *_PROGRAM_VARIABLES,
    *("C_INCLUDE_PATH", "GCC_COMPARE_DEBUG"),
    *("CCC_OVERRIDE_OPTIONS", "LIBRARY_PATH", "LD_RUN_PATH", "LDEMULATION", "GNUTARGET"),
)
COMPILER_CACHE_VARIABLES = frozendict(CCACHE_DISABLE="1", SCCACHE_RECACHE="1")
"""These bypass other caches, which miss a new header and do not replay the assembler's report."""
_FIXED_VARIABLES = frozendict(
    COMPILER_CACHE_VARIABLES, LANGUAGE="en", TZ="UTC0", SOURCE_DATE_EPOCH="0"
)
_SEARCH_PATH_OPTIONS = (
    *("-I", "-iquote", "-isystem", "-idirafter", "-iprefix", "-iwithprefix"),
    *("-iwithprefixbefore", "-cxx-isystem", "--include-directory"),
)
_PROFILE_OPTIONS = ("-fprofile-use=/", "-fprofile-instr-use=/", "-fprofile-dir=/")
_TIMESTAMP_MACRO_PATTERN = re.compile(rb"__(?:DATE|TIME)__")


class Compiler:
    """Plans actions that run `$CXX` with `$CXXFLAGS`.

    Files in `system_directories` are not scanned: the compiler and the linker report those that
    they read. Among an action's `generated` inputs, a `File` is in the cache key only if a source
    includes it. An `Output` or a `DirectoryInput` is always in the key.
    """

    def __init__(
        self,
        sources: SourceSnapshot,
        system_directories: Iterable[str | Path] = (),
        tools: Iterable[Tool] = (),
    ) -> None:
        self.sources = sources
        self.program = resolve_toolchain_paths(_find_compiler(), sources.root)
        self.extra_flags = tuple(_split_variable("CXXFLAGS"))
        self._tools = tuple(tools)
        self._system_prefixes = tuple(f"{directory}/" for directory in system_directories)
        variables = {name: os.environ.get(name) or None for name in _COMPILER_VARIABLES}
        for name in _PROGRAM_VARIABLES:
            if value := variables[name]:
                paths = (
                    path and os.path.join(sources.root.absolute(), path)
                    for path in value.split(":")
                )
                variables[name] = ":".join(paths)
        self._env: frozendict[str, str | None] = frozendict({**variables, **_FIXED_VARIABLES})

    def compile_object(
        self,
        source: str,
        flags: Sequence[str],
        *,
        label: str,
        generated: Mapping[str, Input] | None = None,
        order_only_inputs: Mapping[str, Input] | None = None,
    ) -> Output:
        object_name = f"{Path(source).stem}.o"
        action = self.create_action(
            label,
            [source],
            (*flags, "-c"),
            object_name,
            generated=generated,
            order_only_inputs=order_only_inputs,
        )
        return action.get_output(object_name)

    def link_objects(
        self,
        name: str,
        objects: Iterable[Output],
        flags: Sequence[str],
        *,
        label: str,
        generated: Mapping[str, Input] | None = None,
    ) -> Output:
        object_inputs = {
            f"{GENERATED_DIRECTORY}/{index}-{Path(output.path).name}": output
            for index, output in enumerate(objects)
        }
        generated = {**object_inputs, **(generated or {})}
        action = self.create_action(
            label, list(object_inputs), (), name, generated=generated, link_flags=flags
        )
        return action.get_output(name)

    def create_action(
        self,
        label: str,
        sources: Sequence[str],
        flags: Sequence[str],
        output: str,
        *,
        generated: Mapping[str, Input] | None = None,
        order_only_inputs: Mapping[str, Input] | None = None,
        link_flags: Sequence[str] = (),
    ) -> Action:
        runs_linker = "-c" not in flags and "-E" not in flags
        runs_assembler = "-E" not in flags and "-xc++-header" not in flags
        # -MMD would remove the system headers from the depfile.
        flags = [flag for flag in self._append_extra_flags(flags) if flag != "-MMD"]
        flags = resolve_toolchain_paths(flags, self.sources.root)
        link_flags = resolve_toolchain_paths(link_flags, self.sources.root)
        generated_files, unscanned_inputs = _partition_inputs(generated or {})
        flag_inputs = FlagInputs(self.sources, generated_files, self._system_prefixes)
        program_arguments = flag_inputs.expand_compiler_flags(self.program[1:])
        arguments = flag_inputs.expand_compiler_flags([*flags, *link_flags])
        self._require_absolute_toolchain_paths([*program_arguments, *arguments])

        scanned_sources = [source for source in sources if source not in unscanned_inputs]
        scan_flags = self._select_scan_flags(arguments)
        files: dict[str, File] = {}
        if scanned_sources:
            files = self.sources.collect_include_closure(
                scanned_sources, scan_flags, generated_files
            )

        argv = [*self.program, *flags]
        toolchain_flags = select_toolchain_flags(arguments)
        reports: list[DriverReport] = []
        tracers: list[ReadTracer] = [LoaderTracer(prefixes=("/",))]  # Such as libbfd and libmpfr.
        depfile = None if all(source.endswith(".o") for source in sources) else DEPFILE
        if depfile:
            reports.append(self._probe_driver(toolchain_flags, is_link=False))
            tracers.append(self._create_compile_tracer(arguments, reports[-1], runs_assembler))
            if reports[-1].has_option("-flto") and any(map(has_assembler_inputs, files.values())):
                argv.append("-fno-lto")  # Otherwise the linker would run the assembler.
            argv += [_get_prefix_map_flag(reports[-1]), "-MD", "-MF", depfile]
        if runs_linker:
            reports.append(self._probe_driver(toolchain_flags, is_link=True))
            tracers.append(self._add_link_inputs(flag_inputs, arguments, reports[-1]))
        if not all(report.commands for report in reports):
            tracers = [UntraceableReads(f"{self.program[0]} printed no commands for -###")]
        argv += [*map(_escape_source_path, sources), *link_flags]
        argv += ["-o", f"{OUTPUT_DIRECTORY}/{output}"]

        env = self._build_environment(arguments, files.values())
        files |= flag_inputs.files
        targets_native_cpu = any(item.endswith("=native") for item in program_arguments + arguments)
        if targets_native_cpu:
            files[f"{GENERATED_DIRECTORY}/cpu"] = _read_cpu_features()
        directories = tuple(
            directory
            for directory in parse_search_path(scan_flags).directories
            if not directory.startswith(("/", WORK_PLACEHOLDER))
        )
        return Action(
            label,
            (Command(tuple(argv), env, depfile=depfile, tracers=tuple(tracers)),),
            inputs={**files, **unscanned_inputs},
            outputs=(output,),
            order_only_inputs=order_only_inputs or {},
            tools=(*(report.tool for report in reports), *self._tools, *_list_profiles(arguments)),
            directories=directories,
            is_local=targets_native_cpu,
            compile_commands={
                source: (*self.program, *flags, source)
                for source in scanned_sources
                if source not in generated_files
            },
            input_finder=IndirectHeaders(self.sources, directories, scan_flags, generated_files),
        )

    def _append_extra_flags(self, flags: Sequence[str]) -> tuple[str, ...]:
        """`$CXXFLAGS` overrides `flags`, except for the ABI that the package declares."""
        if not self.extra_flags:
            return tuple(flags)
        abi_flags = [flag for flag in flags if flag.startswith(ABI_FLAG)]
        return (*flags, *self.extra_flags, *abi_flags)

    def _require_absolute_toolchain_paths(self, arguments: Sequence[str]) -> None:
        resolved_arguments = resolve_toolchain_paths(arguments, self.sources.root)
        for argument, resolved_argument in zip(arguments, resolved_arguments, strict=True):
            if argument != resolved_argument:
                raise UsageError(
                    f"a response file has the relative toolchain path {argument}",
                    advice="Make the path absolute, or move the option out of the response file.",
                )

    def _build_environment(
        self, arguments: Sequence[str], files: Iterable[File]
    ) -> Mapping[str, str | None]:
        """`$SOURCE_DATE_EPOCH` is in the key only if the project uses `__DATE__` or `__TIME__`."""
        is_in_flags = _TIMESTAMP_MACRO_PATTERN.search(os.fsencode(" ".join(arguments)))
        if is_in_flags or any(map(_uses_timestamp_macro, files)):
            return {**self._env, "SOURCE_DATE_EPOCH": os.environ.get("SOURCE_DATE_EPOCH") or "0"}
        return self._env

    def _select_scan_flags(self, flags: Sequence[str]) -> list[str]:
        """Return the include flags, plus `INCLUDE_VARIABLES` and minus the system directories."""
        variable_flags = [
            option + directory
            for variable, option in zip(INCLUDE_VARIABLES, ("-I", "-isystem"), strict=True)
            for directory in (self._env[variable] or "").split(":")
            if directory
        ]
        search_path = parse_search_path([*flags, *variable_flags])
        directories = search_path.angle_directories
        return [
            *(f"-iquote{directory}" for directory in search_path.quote_directories),
            *(f"-I{directory}" for directory in directories if self._is_scanned(directory)),
            *(f"-include{name}" for name in search_path.forced_includes),
            *(f"-D{define}" for define in search_path.defines),
        ]

    def _is_scanned(self, path: str) -> bool:
        return bool(path) and not f"{path}/".startswith(self._system_prefixes)

    def _probe_driver(self, toolchain_flags: tuple[str, ...], *, is_link: bool) -> DriverReport:
        name = "ld" if is_link else os.path.basename(self.program[0])
        mode_flags = ("-shared",) if is_link else ("-c", "-xc++")
        argv = (*self.program, *toolchain_flags, *mode_flags)
        return _probe_once_per_build(self.sources, name, argv, self._env)

    def _create_compile_tracer(
        self, arguments: Sequence[str], report: DriverReport, runs_assembler: bool
    ) -> ReadTracer:
        if report.has_option("-MMD"):
            return UntraceableReads("-MMD hides the system headers that the compiler reads")
        return CompileTracer(
            (*self.program, *select_toolchain_flags(arguments, *_SEARCH_PATH_OPTIONS)),
            is_gcc=report.gcc_major_version is not None,
            runs_assembler=runs_assembler,
        )

    def _add_link_inputs(
        self, flag_inputs: FlagInputs, arguments: Sequence[str], report: DriverReport
    ) -> LinkTracer:
        """Add the linker's files to `flag_inputs`, and return the tracer that finds all others."""
        forwarded_arguments = flag_inputs.list_forwarded_arguments(arguments, "linker")
        driver_directories = list_option_values(arguments, "-L", "--library-directory")
        forwarded_directories = list_option_values(forwarded_arguments, "-L", "--library-path")
        variable_directories = (self._env["LIBRARY_PATH"] or "").split(":")
        flag_inputs.add_linker_inputs(
            [*arguments, *forwarded_arguments],
            [*driver_directories, *forwarded_directories, *variable_directories],
        )
        # Compilers order these differently. An extra directory at the start only adds lookups.
        directories = (*forwarded_directories, *driver_directories, *report.library_directories)
        return LinkTracer((*self.program, *select_toolchain_flags(arguments)), directories)


@lru_cache(maxsize=64)
def _probe_once_per_build(
    sources: SourceSnapshot, name: str, argv: tuple[str, ...], env: frozendict[str, str | None]
) -> DriverReport:
    """Each build has a new `sources`, which all of its compilers share."""
    return probe_driver(name, argv, sources.root, env)


def _get_prefix_map_flag(report: DriverReport) -> str:
    is_before_gcc_8 = report.gcc_major_version is not None and report.gcc_major_version < 8
    return f"-f{'debug' if is_before_gcc_8 else 'file'}-prefix-map={WORK_PLACEHOLDER}=."


def _list_profiles(arguments: Iterable[str]) -> list[Tool]:
    """Identify the directories of profile data, whose files no compiler reports."""
    paths = [item.partition("=")[2] for item in arguments if item.startswith(_PROFILE_OPTIONS)]
    return [Tool(path, (format_content_pattern(path, ["."]),)) for path in paths]


def _partition_inputs(inputs: Mapping[str, Input]) -> tuple[dict[str, File], dict[str, Input]]:
    """Separate the files, which can be scanned now, from action outputs and directories."""
    files = {path: entry for path, entry in inputs.items() if isinstance(entry, File)}
    return files, {path: entry for path, entry in inputs.items() if path not in files}


def _escape_source_path(source: str) -> str:
    """Prevent the compiler from parsing `source` as an option or a response file."""
    return f"./{source}" if source.startswith(("-", "@")) else source


def _split_variable(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as error:
        raise UsageError(f"${name} cannot be split into arguments: {error}") from None


def _find_compiler() -> tuple[str, ...]:
    """Return the compiler's command line, with the program as an absolute path."""
    command = _split_variable("CXX")
    if not command:
        command = ["g++" if shutil.which("g++") else "c++"]
    path = shutil.which(command[0])
    if not path:
        raise CannpkgError(
            f"the C++ compiler {command[0]} was not found",
            advice="Install g++, or name a compiler in $CXX.",
        )
    return (os.path.abspath(path), *command[1:])


@cache
def _uses_timestamp_macro(file: File) -> bool:
    return _TIMESTAMP_MACRO_PATTERN.search(file.read_bytes()) is not None


@cache
def _read_cpu_features() -> File:
    """Return the lines of /proc/cpuinfo that determine the effect of `-march=native`."""
    pattern = r"^(?:model name|flags|Features|CPU part)\s*:.*"
    lines = re.findall(pattern, Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return File.from_content("\n".join(sorted(set(lines))))
