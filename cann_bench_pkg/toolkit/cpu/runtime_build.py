"""Builds the runtime that a CPU package ships. Its cache keys do not depend on the project."""

import json
from collections.abc import Sequence

from cann_bench_pkg.engine import GENERATED_DIRECTORY, DirectoryInput, Input, Output, TreePlan
from cann_bench_pkg.soc import SOCS, Soc
from cann_bench_pkg.toolkit.cpu.headers import (
    RUNTIME_SOURCE_DIRECTORY,
    load_client_headers,
    read_cxx_files,
)
from cann_bench_pkg.toolkit.cpu.host_compiler import HostCompiler
from cann_bench_pkg.util.file_tree import File, Symlink, prefix_paths
from cann_bench_pkg.vendor_tree.layout import CPU_RUNTIME_DIRECTORY, CPU_RUNTIME_INCLUDE

_SOURCE_DIRECTORY = f"{GENERATED_DIRECTORY}/runtime"
_ASCENDCL_SYMLINKS = ("libacl_rt.so", "libacl_op_compiler.so")


class CpuRuntime:
    def __init__(self, host_compiler: HostCompiler) -> None:
        self._host_compiler = host_compiler
        self._files = read_cxx_files(RUNTIME_SOURCE_DIRECTORY / "src/host")
        self._directory = DirectoryInput(self._files)  # A directory is not scanned.
        self.ascendcl = self._build_binary("libascendcl.so", "ascendcl/")
        self.nnopbase = self._build_binary("libnnopbase.so", "nnopbase/", self.ascendcl)
        self.opapi = self._build_binary("libopapi.so", "opapi/", self.nnopbase, self.ascendcl)
        self.op_build = self._build_binary("op_build", "op_build", self.nnopbase, self.ascendcl)

    def plan_vendor_files(self, socs: Sequence[Soc]) -> TreePlan:
        libraries = (self.ascendcl, self.nnopbase, self.opapi)
        return {
            **prefix_paths(CPU_RUNTIME_INCLUDE, load_client_headers()),
            **{f"{CPU_RUNTIME_DIRECTORY}/{library.path}": library for library in libraries},
            **{
                f"{CPU_RUNTIME_DIRECTORY}/{name}": Symlink(self.ascendcl.path)
                for name in _ASCENDCL_SYMLINKS
            },
            "cpu/platform.json": _create_platform_file(socs[0]),
        }

    def _build_binary(self, name: str, source_prefix: str, *libraries: Output) -> Output:
        """Compile the sources whose paths start with `source_prefix`, and link them as `name`.

        This is a unity build: the files share template instantiations, which halves the work.
        """
        unity_source = f"{GENERATED_DIRECTORY}/unity-{name}.cpp"
        lines = ["#pragma GCC visibility push(default)\n"]
        for path in self._files:
            if path.startswith(source_prefix) and path.endswith(".cpp"):
                lines.append(f'#include "{path}"\n')
        generated: dict[str, Input] = {_SOURCE_DIRECTORY: self._directory}
        generated[unity_source] = File.from_content("".join(lines))
        object_file = self._host_compiler.compile_object(
            unity_source,
            [f"-I{_SOURCE_DIRECTORY}"],
            label=f"compile the CPU runtime's {name}",
            generated=generated,
            # nnopbase takes as long as the precompiled header, so the two compile in parallel.
            use_precompiled_header=source_prefix != "nnopbase/",
        )
        return self._host_compiler.link_binary(name, [object_file], libraries)


def _create_platform_file(default_soc: Soc) -> File:
    socs = {
        soc.name: {
            "names": [soc.name, *soc.aliases, *soc.chips],
            "chip": soc.opc_chip,
            "npu_arch": soc.npu_arch,
            "ub_size": soc.ub_size,
            "cube_cores": soc.cube_core_count,
            "vector_cores": soc.vector_core_count,
        }
        for soc in SOCS
    }
    return File.from_content(json.dumps({"default": default_soc.name, "socs": socs}) + "\n")
