"""An installed CANN: its version, programs and headers, and the commands that run its programs."""

import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from cann_bench_pkg.cache.directory_trees import format_content_pattern
from cann_bench_pkg.cxx.compiler import COMPILER_CACHE_VARIABLES, INCLUDE_VARIABLES
from cann_bench_pkg.cxx.tracers import (
    ASSEMBLER_INPUT_REASON,
    ClangHeaderTracer,
    LoaderTracer,
    has_assembler_inputs,
)
from cann_bench_pkg.engine.action import GENERATED_DIRECTORY, WORK_PLACEHOLDER, Command, Tool
from cann_bench_pkg.engine.read_tracing import ReadTracer, UntraceableReads
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.toolkit.cann.flag_expansion import map_include_paths
from cann_bench_pkg.toolkit.cann.root_search import CPU_TOOLKIT_HINT, VERSION_FILE
from cann_bench_pkg.util.file_tree import File

ADAPTER_GENERATOR = "ascendc_impl_build.py"

OPBASE_DIRECTORIES = ("include/op_common", "{native}/pkg_inc/op_common")
"""opbase's headers for operators. 9.1 moved all except `atvoss` from the second to the first."""

LOG_VARIABLES = frozendict(ASCEND_GLOBAL_LOG_LEVEL="3", ASCEND_SLOG_PRINT_TO_STDOUT="1")
"""These make CANN's programs print their errors, which by default go only to a log file."""

PROJECT_LIBRARY_DIRECTORY = f"{GENERATED_DIRECTORY}/lib"
"""The directory for the project's shared libraries. enter.sh adds it to `LD_LIBRARY_PATH`."""

_NATIVE_DIRECTORY = f"{platform.machine()}-linux"
_DRIVER_DIRECTORIES = (f"{_NATIVE_DIRECTORY}/bin", "compiler/bin", "bin")
_COMMON_PROGRAM_DIRECTORIES = frozendict(
    op_build=("tools/opbuild", "toolkit/tools/opbuild"),
    bisheng=(
        f"{_NATIVE_DIRECTORY}/ccec_compiler/bin",
        "compiler/ccec_compiler/bin",
        "tools/ccec_compiler/bin",
    ),
)
_GENERATOR_DIRECTORIES = frozendict(
    opc=("tools/op_project_templates/ascendc/customize/cmake/util",),
    asc_opc=(f"{_NATIVE_DIRECTORY}/tikcpp/ascendc_kernel_cmake/fwk_modules/util",),
)
"""By kernel driver: the directories of the generator whose adapters that driver can compile."""
_DEVICE_TOOLCHAIN_DIRECTORIES = (
    *(
        f"{parent}/{name}"
        for parent in (_NATIVE_DIRECTORY, "compiler")
        for name in ("asc", "ascendc", "tikcpp", "ccec_compiler")
    ),
    *("include", "tools/ccec_compiler", "python/site-packages"),
    *(f"{_NATIVE_DIRECTORY}/{name}" for name in ("include", "pkg_inc", "data/platform_config")),
    "opp/built-in/op_impl/ai_core/tbe/impl/util",
)
"""The device compiler, its headers, the driver's modules and the chip descriptions.

No program reports which of these files it reads, so all of them are in a kernel's cache key."""
_DEVICE_INCLUDE_DIRECTORIES = (
    "{native}/tikcpp/tikcfw",
    "{native}/tikcpp/tikcfw/interface",
    "{native}/tikcpp/tikcfw/impl",
    "{native}/ascendc/include",
    "{native}/asc",
    "{native}/asc/include",
)
_COMPILER_VARIABLES = (*INCLUDE_VARIABLES, "ASCENDC_COV", "BISHENG_REAL_PATH", "SKT_ENABLE")
_FRAMEWORK_TYPE_PATTERN = re.compile(r"^\s*set\(ASCEND_FRAMEWORK_TYPE\s+(\w+)\s*\)", re.MULTILINE)


class Installation:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.driver = self._select_driver()
        self._search_directories: Mapping[str, Sequence[str]] = {
            **_COMMON_PROGRAM_DIRECTORIES,
            self.driver: _DRIVER_DIRECTORIES,
            ADAPTER_GENERATOR: _GENERATOR_DIRECTORIES[self.driver],
        }
        self._program_paths = {
            name: self._find_file(name, directories)
            for name, directories in self._search_directories.items()
        }

    @cached_property
    def compiler_version(self) -> str:
        if version := self._read_version_field("Version"):
            return version
        raise CannpkgError(
            f"{self.root / VERSION_FILE} has no line Version=. Reinstall the CANN toolkit."
        )

    @property
    def release(self) -> str:
        """The public release name. For example, release 8.1.RC1 has `compiler_version` 7.7."""
        name = self._read_version_field("version_dir")
        return name if name[:1].isdigit() else self.compiler_version

    @cached_property
    def framework_type(self) -> str:
        """The subdirectory of `framework` in which this release installs npu_supported_ops.json."""
        path = Path(self.get_program_path(ADAPTER_GENERATOR)).parent.with_name("config.cmake")
        text = path.read_text("utf-8", errors="replace") if path.is_file() else ""
        match = _FRAMEWORK_TYPE_PATTERN.search(text)
        return match[1] if match else "plugin"

    def find_missing_programs(self) -> dict[str, list[Path]]:
        """Map each missing program that a build may need to the paths that were searched."""
        return {
            name: [self.root / directory / name for directory in directories]
            for name, directories in self._search_directories.items()
            if not self._program_paths[name]
        }

    def require_programs(self, *names: str) -> None:
        for name in names:
            if not self._program_paths[name]:
                searched_paths = " or ".join(map(str, self.find_missing_programs()[name]))
                raise CannpkgError(
                    f"the CANN at {self.root} has no {name}: it is not at {searched_paths}. "
                    f"Install the complete toolkit package for {platform.machine()}, not only "
                    f"the runtime. {CPU_TOOLKIT_HINT}",
                    options=["--toolkit"],
                )

    def get_program_path(self, name: str) -> str:
        self.require_programs(name)
        return str(self._program_paths[name])

    def find_directories(self, *relative_paths: str) -> tuple[str, ...]:
        """Return the absolute paths of the directories that exist. `{native}` is `<arch>-linux`."""
        paths = (self.root / path.format(native=_NATIVE_DIRECTORY) for path in relative_paths)
        return tuple(str(path) for path in paths if os.path.isdir(path))

    def has_library(self, name: str) -> bool:
        stem = f"{self.root}/lib64/lib{name}"
        return os.path.exists(f"{stem}.so") or os.path.exists(f"{stem}.a")

    def is_chip_unsupported(self, chip: str) -> bool:
        """Return whether the chip descriptions, which the driver reads, exist and omit `chip`."""
        directories = self.find_directories("{native}/data/platform_config")
        return any(not os.path.exists(f"{directory}/{chip}.ini") for directory in directories)

    @cached_property
    def device_include_directories(self) -> tuple[str, ...]:
        return self.find_directories(*_DEVICE_INCLUDE_DIRECTORIES)

    @cached_property
    def opbase_directories(self) -> tuple[str, ...]:
        return self.find_directories(*OPBASE_DIRECTORIES)

    @cached_property
    def compiler_variables(self) -> Mapping[str, str | None]:
        """The environment variables that affect the device compiler's output, with their values."""
        variables = {name: os.environ.get(name) for name in _COMPILER_VARIABLES}
        return {**variables, **COMPILER_CACHE_VARIABLES}

    def build_scan_flags(self, flags: Sequence[str]) -> list[str]:
        """Convert the device compiler's `flags` into flags for the include scanner.

        Add the directories in `INCLUDE_VARIABLES`. Remove the paths that `kernel_tool` covers.
        """

        def exclude_toolkit_path(path: str) -> str | None:
            return (
                None if f"{os.path.normpath(path)}/".startswith(self._toolchain_prefixes) else path
            )

        scan_flags = list(flags)
        for name in INCLUDE_VARIABLES:
            directories = (self.compiler_variables[name] or "").split(":")
            scan_flags += [f"-I{directory}" for directory in directories if directory]
        return list(map_include_paths(scan_flags, exclude_toolkit_path))

    @cached_property
    def kernel_tool(self) -> Tool:
        directories = (*_DEVICE_TOOLCHAIN_DIRECTORIES, *_GENERATOR_DIRECTORIES[self.driver])
        paths = [str(self._program_paths[self.driver] or self.driver)]
        if compiler_directory := self.compiler_variables["BISHENG_REAL_PATH"]:
            paths.append(f"{compiler_directory}/bisheng")
        return self.create_tool(*paths, format_content_pattern(self.root, directories))

    def create_kernel_tracers(self, sources: Iterable[File]) -> tuple[ReadTracer, ...]:
        """Trace what `kernel_tool` omits: system headers, and the toolkit's shared libraries."""
        if any(map(has_assembler_inputs, sources)):
            return (UntraceableReads(ASSEMBLER_INPUT_REASON),)
        return ClangHeaderTracer(), LoaderTracer(self._root_prefixes)

    @cached_property
    def _root_prefixes(self) -> tuple[str, ...]:
        return f"{self.root}/", f"{self.root.resolve()}/"

    @cached_property
    def _toolchain_prefixes(self) -> tuple[str, ...]:
        return tuple(f"{self.root}/{directory}/" for directory in _DEVICE_TOOLCHAIN_DIRECTORIES)

    def create_tool(self, *paths: str) -> Tool:
        """Identify the toolkit in a cache key by `paths`, `env_script` and the version file."""
        scripts = [self.env_script] if self.env_script else []
        return Tool("CANN", (str(self.root / VERSION_FILE), *scripts, *paths))

    def create_command(
        self,
        *argv: str,
        env: Mapping[str, str | None],
        cwd: str = ".",
        skip_marker: str | None = None,
        tracers: tuple[ReadTracer, ...] = (),
    ) -> Command:
        """Run `argv` through enter.sh, which must be an input of the command's action.

        enter.sh sets the toolkit's environment on the machine that runs the command, so the
        caller's environment is not in the cache key.
        """
        generated_directory = f"{WORK_PLACEHOLDER}/{GENERATED_DIRECTORY}"
        wrapper = ("bash", f"{generated_directory}/enter.sh")
        return Command(
            (*wrapper, str(self.root), self.env_script, generated_directory, *argv),
            env,
            cwd,
            skip_marker=skip_marker,
            program=argv[0],
            tracers=tracers,
        )

    @cached_property
    def env_script(self) -> str:
        """The path of the toolkit's set_env.sh, or an empty string if it has none."""
        directories = [".", f"{_NATIVE_DIRECTORY}/script"]
        if self.root.name == "latest":
            directories.append("..")  # The parent directory's script selects `latest`.
        for directory in directories:
            path = os.path.normpath(self.root / directory / "set_env.sh")
            if os.path.isfile(path):
                return path
        return ""

    def _select_driver(self) -> str:
        """Prefer `asc_opc`, which CANN 8.5 added, unless `opc` is installed more completely."""
        asc_opc_paths = self._find_driver_and_generator("asc_opc")
        opc_paths = self._find_driver_and_generator("opc")
        if all(asc_opc_paths) or (any(asc_opc_paths) and not any(opc_paths)):
            return "asc_opc"
        return "opc"

    def _find_driver_and_generator(self, driver: str) -> tuple[Path | None, Path | None]:
        return (
            self._find_file(driver, _DRIVER_DIRECTORIES),
            self._find_file(ADAPTER_GENERATOR, _GENERATOR_DIRECTORIES[driver]),
        )

    def _find_file(self, name: str, directories: Sequence[str]) -> Path | None:
        paths = (self.root / directory / name for directory in directories)
        return next(filter(os.path.isfile, paths), None)

    def _read_version_field(self, key: str) -> str:
        text = (self.root / VERSION_FILE).read_text("utf-8-sig", errors="replace")
        match = re.search(rf"^{key}=(.*)", text, re.MULTILINE)
        return match[1].strip() if match else ""
