"""The project's three host libraries. Each source is compiled once, and its object is shared."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from cann_bench_pkg.engine import GENERATED_DIRECTORY, Output
from cann_bench_pkg.project.model import ACLNN_PREFIXES, Options, Project
from cann_bench_pkg.toolkit.cpu.aclnn_signatures import get_header_stem
from cann_bench_pkg.toolkit.cpu.host_compiler import HostCompiler
from cann_bench_pkg.toolkit.cpu.op_build import ACLNN_SOURCE
from cann_bench_pkg.toolkit.cpu.runtime_build import CpuRuntime
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree import layout

_ACLNN_DIRECTORY = f"{GENERATED_DIRECTORY}/aclnn"
_ACLNN_HEADER_PATTERN = re.compile(rb"\b(aclnn\w+)\.h\b")
_PROTO_AND_TILING_DEFINES = ("-DOP_PROTO_LIB", "-DOP_TILING_LIB")


class HostLibraries:
    def __init__(self, project: Project, host_compiler: HostCompiler, runtime: CpuRuntime) -> None:
        self._project = project
        self._host_compiler = host_compiler
        self._runtime = runtime
        operators = project.operators
        host_sources = {source: op.host_options for op in operators for source in op.host_sources}
        self.objects = {
            source: self._compile_source(
                source, [*_PROTO_AND_TILING_DEFINES, *options.compile_flags]
            )
            for source, options in host_sources.items()
        }
        self.tiling = self._link_library(layout.TILING_LIBRARY, self.objects.values())
        self.proto = self._link_library(layout.PROTO_LIBRARY, self.objects.values())

        self._generated_header_stems = {
            get_header_stem(ACLNN_PREFIXES[op.aclnn], op.type)
            for op in operators
            if op.aclnn in ACLNN_PREFIXES
        }
        self._api_sources = {
            source: op.host_options for op in operators for source in op.api_sources
        }
        self._generated_headers_by_source = {
            source: self._find_generated_headers(source, options)
            for source, options in self._api_sources.items()
        }
        self.independent_api_objects = {
            source: self._compile_source(source, options.compile_flags)
            for source, options in self._api_sources.items()
            if not self._generated_headers_by_source[source]
        }
        """The objects of the hand-written API sources that can compile before `op_build` runs."""

    def plan_api_library(self, generated: Mapping[str, File]) -> Output:
        """`generated` contains the output files of `op_build`."""
        generated_source = f"{_ACLNN_DIRECTORY}/{ACLNN_SOURCE}"
        objects = [
            self._compile_source(generated_source, (), {generated_source: generated[ACLNN_SOURCE]})
        ]
        for source, options in self._api_sources.items():
            if source in self.independent_api_objects:
                objects.append(self.independent_api_objects[source])
                continue
            headers = {
                f"{_ACLNN_DIRECTORY}/{name}": generated[name]
                for name in self._generated_headers_by_source[source]
                if name in generated
            }
            flags = [*options.compile_flags, f"-I{_ACLNN_DIRECTORY}"]
            objects.append(self._compile_source(source, flags, headers))
        return self._link_library(layout.API_LIBRARY, objects, self._runtime.opapi)

    def _find_generated_headers(self, source: str, options: Options) -> list[str]:
        """The generated headers that the hand-written `source` may include, and so depends on."""
        closure = self._project.sources.collect_include_closure([source], options.compile_flags)
        stems = {
            stem.decode()
            for file in closure.values()
            for stem in _ACLNN_HEADER_PATTERN.findall(file.read_bytes())
        }
        headers = []
        for stem in sorted(stems):
            unversioned_stem = re.sub(r"_v\d+$", "", stem)
            if {stem, unversioned_stem} & self._generated_header_stems:
                headers.append(f"{stem}.h")
        return headers

    def _compile_source(
        self, source: str, flags: Sequence[str], generated: Mapping[str, File] | None = None
    ) -> Output:
        display_name = source.replace(f"{_ACLNN_DIRECTORY}/", "the generated ")
        flags = ("-fvisibility=hidden", *flags)
        return self._host_compiler.compile_object(
            source, flags, label=f"compile {display_name}", generated=generated
        )

    def _link_library(self, name: str, objects: Iterable[Output], *libraries: Output) -> Output:
        flag_groups = dict.fromkeys(op.host_options.link_flags for op in self._project.operators)
        load_directories = [layout.LIBRARY_DIRECTORIES[name]]
        if name == layout.TILING_LIBRARY:
            # It is also loaded through liboptiling.so, and $ORIGIN is then the symlink's directory.
            load_directories.insert(0, posixpath.dirname(layout.TILING_SYMLINK))
        return self._host_compiler.link_binary(
            name,
            objects,
            [*libraries, self._runtime.nnopbase, self._runtime.ascendcl],
            [flag for flags in flag_groups for flag in flags],
            rpath_directories=[
                posixpath.relpath(f"/{layout.CPU_RUNTIME_DIRECTORY}", f"/{directory}")
                for directory in load_directories
            ],
        )
