"""Plans the vendor tree's host libraries and their headers."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from cann_bench_pkg.engine.action import Output, TreePlan
from cann_bench_pkg.project.model import Operator, Options, Project
from cann_bench_pkg.toolkit import vendor_files
from cann_bench_pkg.toolkit.cann.host_compiler import HostCompiler
from cann_bench_pkg.toolkit.cann.installation import Installation
from cann_bench_pkg.toolkit.cann.op_build import OpBuild
from cann_bench_pkg.util.file_tree import File, TreeEntry
from cann_bench_pkg.vendor_tree import layout

type GeneratedFileGroups = Sequence[Mapping[str, File]]
"""Outputs of `op_build`. Each source is in the same group as the headers that it includes."""

_REGISTRY_LINK_FLAGS = (
    *("-lexe_graph", "-lregister", "-ltiling_api"),
    *("-Wl,--whole-archive", "-lrt2_registry", "-Wl,--no-whole-archive"),
)
_PLUGIN_LIBRARIES = frozendict(tensorflow="libcust_tf_parsers.so", onnx="libcust_onnx_parsers.so")
_ACLNN_HEADER_PATTERN = re.compile(rb"\baclnn\w+\.h\b")


class HostLibraries:
    def __init__(
        self, cann: Installation, compiler: HostCompiler, project: Project, op_build: OpBuild
    ) -> None:
        self._cann = cann
        self._compiler = compiler
        self._project = project
        self._op_build = op_build
        self._host_options = [operator.host_options for operator in project.operators]
        self._tiling_objects = compiler.compile_operators("tiling", project.operators).values()
        self._proto_objects = compiler.compile_operators("proto", project.operators).values()

    @property
    def independent_objects(self) -> list[Output]:
        """The object files that do not depend on an output of `op_build`."""
        return [*self._tiling_objects, *self._proto_objects]

    @cached_property
    def tiling_library(self) -> Output:
        fallback_objects = self._compile_generated_sources("tiling", self._op_build.fallback_files)
        flags = ["-lnnopbase", *_REGISTRY_LINK_FLAGS]
        if self._cann.driver == "asc_opc":
            flags.append("-lmmpa")
        objects = [*self._tiling_objects, *fallback_objects]
        return self._compiler.link_library(
            layout.TILING_LIBRARY, objects, flags, self._host_options
        )

    def plan_files(self) -> TreePlan:
        public_api_files = self._op_build.get_aclnn_files("generated")
        inner_api_files = self._op_build.get_aclnn_files("inner")
        api_library = self._plan_api_library(public_api_files + inner_api_files)
        supported_ops_path = (
            f"{layout.FRAMEWORK_DIRECTORY}/{self._cann.framework_type}/npu_supported_ops.json"
        )
        return {
            **vendor_files.plan_host_libraries(
                api=api_library, proto=self._plan_proto_library(), tiling=self.tiling_library
            ),
            **_collect_headers(layout.API_INCLUDE, public_api_files),
            **vendor_files.collect_api_headers(self._project),
            **_collect_headers(layout.PROTO_INCLUDE, [self._op_build.proto_files]),
            **self._plan_plugins(),
            supported_ops_path: _create_supported_ops_file(self._project.operators),
        }

    def _plan_proto_library(self) -> Output:
        generated_objects = self._compile_generated_sources("proto", [self._op_build.proto_files])
        objects = [*self._proto_objects, *generated_objects]
        return self._compiler.link_library(
            layout.PROTO_LIBRARY, objects, _REGISTRY_LINK_FLAGS, self._host_options
        )

    def _plan_api_library(self, groups: GeneratedFileGroups) -> Output:
        generated_files = {name: file for group in groups for name, file in group.items()}
        objects = self._compile_generated_sources("api", groups)
        handwritten_sources = {
            source: operator.host_options
            for operator in self._project.operators
            for source in operator.api_sources
        }
        for source, options in handwritten_sources.items():
            headers = self._find_referenced_headers(source, options, generated_files)
            objects.append(self._compiler.compile_source("api", source, options, headers))
        flags = ["-lascendcl", "-lnnopbase"]
        if handwritten_sources and self._cann.has_library("opapi"):
            # Hand-written functions may call built-in ones, such as l0op::Contiguous.
            flags += ["-Wl,--as-needed", "-lopapi"]
        return self._compiler.link_library(layout.API_LIBRARY, objects, flags, self._host_options)

    def _find_referenced_headers(
        self, source: str, options: Options, generated_files: Mapping[str, File]
    ) -> dict[str, File]:
        """Return the generated aclnn headers, of any operator, that `source` may include."""
        closure = self._project.sources.collect_include_closure([source], options.compile_flags)
        names = {
            name.decode()
            for file in closure.values()
            for name in _ACLNN_HEADER_PATTERN.findall(file.read_bytes())
        }
        return {name: generated_files[name] for name in sorted(names) if name in generated_files}

    def _compile_generated_sources(self, role: str, groups: GeneratedFileGroups) -> list[Output]:
        return [
            self._compiler.compile_source(role, name, Options(), group)
            for group in groups
            for name in group
            if name.endswith((".cpp", ".cc"))
        ]

    def _plan_plugins(self) -> TreePlan:
        plan: dict[str, TreeEntry | Output] = {}
        for plugin in self._project.plugins:
            name = _PLUGIN_LIBRARIES[plugin.framework]
            objects = [
                self._compiler.compile_source("plugin", source, plugin.options)
                for source in plugin.sources
            ]
            library = self._compiler.link_library(name, objects, ["-lgraph"], [plugin.options])
            plan[f"{layout.FRAMEWORK_DIRECTORY}/{plugin.framework}/{name}"] = library
        return plan


def _collect_headers(include_directory: str, groups: GeneratedFileGroups) -> dict[str, File]:
    return {
        f"{include_directory}/{posixpath.basename(name)}": file
        for group in groups
        for name, file in group.items()
        if name.endswith(".h")
    }


def _create_supported_ops_file(operators: Sequence[Operator]) -> File:
    entries = {operator.type: {"isGray": False, "isHeavy": False} for operator in operators}
    return File.from_content(json.dumps(dict(sorted(entries.items())), indent=2) + "\n")
