"""Compiles and links host code with the flags of CANN's project template."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from cann_bench_pkg.cxx.compiler import ABI_FLAG, Compiler
from cann_bench_pkg.engine.action import GENERATED_DIRECTORY, Input, Output
from cann_bench_pkg.project.model import Operator, Options, Project
from cann_bench_pkg.toolkit.cann.installation import (
    OPBASE_DIRECTORIES,
    PROJECT_LIBRARY_DIRECTORY,
    Installation,
)
from cann_bench_pkg.util.file_tree import File

_BASE_FLAGS = ("-std=c++11", "-fPIC", f"{ABI_FLAG}0")
_RELEASE_FLAGS = (
    "-O2",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    "-fstack-protector-strong",
    "-D_FORTIFY_SOURCE=2",
)
# C++11 is only the template's minimum. CANN's `opdev` and `op_common` headers need a later one.
_STANDARD_FLAG = "-std=c++17"
_LINK_FLAGS = ("-shared", "-s", "-Wl,-z,relro", "-Wl,-z,now", "-Wl,-z,noexecstack")

_EXTRA_INCLUDE_DIRECTORIES = (
    "include/aclnn",
    "include/experiment/platform",
    "{native}/ascendc/include/highlevel_api",
    "{native}/asc/include",
    "{native}/asc/include/tiling",
    "{native}/pkg_inc",
    "{native}/pkg_inc/base",
    "{native}/pkg_inc/aicpu",
    "{native}/pkg_inc/runtime",
    "include/exe_graph",
    *(path for directory in OPBASE_DIRECTORIES for path in (directory, f"{directory}/op_host")),
)
_OPS_PACKAGE_HINT = (
    r"\b(?:aclnn_kernels|aclnnop)/\S+(?: No such file| file not found)",
    "From CANN 8.5, the headers in aclnn_kernels/ and aclnnop/ come with CANN's ops package "
    "(Ascend-cann-<soc>-ops), not with the toolkit. Install it into the same directory.",
)
# libops_base.so defines Ops::Base. Only a library that uses it gets a dependency on it.
_OPBASE_LINK_FLAGS = ("-Wl,--push-state,--as-needed", "-lops_base", "-Wl,--pop-state")

DEFINITIONS_ROLE = "definitions"
_FLAGS_BY_ROLE = frozendict(
    {
        DEFINITIONS_ROLE: (),
        "api": _RELEASE_FLAGS,
        "proto": (*_RELEASE_FLAGS, "-DOP_PROTO_LIB"),
        "tiling": (*_RELEASE_FLAGS, "-DOP_TILING_LIB"),
        "plugin": (*_RELEASE_FLAGS, "-Dgoogle=ascend_private"),
    }
)


class HostCompiler:
    """Compiles a source once per role (library), because `OP_ADD` expands differently in each."""

    def __init__(self, cann: Installation, project: Project) -> None:
        self._cann_root = cann.root
        include_directories = cann.find_directories(*_EXTRA_INCLUDE_DIRECTORIES)
        self._include_flags = tuple(f"-I{directory}" for directory in include_directories)
        self._opbase_flags = _OPBASE_LINK_FLAGS if cann.has_library("ops_base") else ()
        tool = cann.create_tool()
        self._compiler = Compiler(project.sources, system_directories=[cann.root], tools=[tool])

    def compile_source(
        self,
        role: str,
        source: str,
        options: Options,
        generated_files: Mapping[str, File] | None = None,
    ) -> Output:
        """`source` may include any of `generated_files`, or be one of them."""
        generated_files = generated_files or {}
        flags = [
            *_BASE_FLAGS,
            *_FLAGS_BY_ROLE[role],
            _STANDARD_FLAG,
            f"-I{self._cann_root}/include",
            *options.compile_flags,
        ]
        if generated_files:
            flags.append(f"-I{GENERATED_DIRECTORY}")
        flags += self._include_flags
        path = f"{GENERATED_DIRECTORY}/{source}" if source in generated_files else source
        label = f"compile {source} ({role})"
        overlay = {f"{GENERATED_DIRECTORY}/{name}": file for name, file in generated_files.items()}
        output = self._compiler.compile_object(path, tuple(flags), label=label, generated=overlay)
        return replace(output.action, hints=(_OPS_PACKAGE_HINT,)).get_output(output.path)

    def compile_operators(self, role: str, operators: Iterable[Operator]) -> dict[str, Output]:
        """Return the object file of each host source. A shared source is compiled once."""
        options_by_source = {
            source: operator.host_options
            for operator in operators
            for source in operator.host_sources
        }
        return {
            source: self.compile_source(role, source, options)
            for source, options in options_by_source.items()
        }

    def link_library(
        self,
        name: str,
        objects: Iterable[Output],
        library_flags: Sequence[str],
        project_options: Iterable[Options],
        *,
        label: str = "",
    ) -> Output:
        unique_flag_groups = dict.fromkeys(options.link_flags for options in project_options)
        flags = (
            *_LINK_FLAGS,
            f"-L{self._cann_root}/lib64",
            f"-Wl,-soname,{name}",
            *chain.from_iterable(unique_flag_groups),
            *self._opbase_flags,
            *library_flags,
        )
        return self._compiler.link_objects(name, objects, flags, label=label or f"link {name}")


def collect_project_libraries(library: Output) -> dict[str, Input]:
    """Return the project's shared libraries that `library` links to, as inputs for loading it."""
    return {
        f"{PROJECT_LIBRARY_DIRECTORY}/{posixpath.basename(path)}": file
        for path, file in library.action.inputs.items()
        if isinstance(file, File) and ".so" in posixpath.basename(path)
    }
