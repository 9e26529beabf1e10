"""Runs real `OpDef` classes on the CPU toolkit's runtime, for the fake programs.

Usage: cpu_runtime_bridge.py ROOT [LIBRARY]

Builds the runtime in ROOT/runtime if it is missing, and prints the ops-info of LIBRARY as JSON.
Unlike the other fake programs, this one needs cannpkg and its dependencies.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.toolkit.cpu.definitions import build_op_info
from cann_bench_pkg.toolkit.cpu.host_compiler import HostCompiler
from cann_bench_pkg.toolkit.cpu.runtime_build import CpuRuntime
from cann_bench_pkg.util.file_tree import write_tree
from cann_bench_pkg.vendor_tree.ops_info import format_ops_info_ini
from tests.support import hold_file_lock, run_program


def build_runtime(runtime_directory):
    with hold_file_lock(runtime_directory.with_suffix(".lock")):
        if not runtime_directory.exists():
            runtime = CpuRuntime(HostCompiler(Compiler(SourceSnapshot(runtime_directory))))
            outputs = (runtime.ascendcl, runtime.nnopbase, runtime.op_build)
            with open_engine() as engine:
                tree = engine.resolve_plan({output.path: output for output in outputs})
                temporary_directory = runtime_directory.with_suffix(".new")
                write_tree(tree, temporary_directory)
            temporary_directory.rename(runtime_directory)


def read_sections(runtime_directory, library):
    """Return the text of each operator's ops-info section, by operator type and SoC."""
    with tempfile.NamedTemporaryFile() as report:
        run_program(runtime_directory / "op_build", library, report.name)
        definitions = json.load(report)
    return {
        op_type: {
            soc: format_ops_info_ini({op_type: build_op_info(op_type, definition, soc)}).partition(
                "\n"
            )[2]
            for soc in definition["socs"]
        }
        for op_type, definition in definitions.items()
    }


def main():
    # Use the default compiler, so that the runtime shares the CPU toolkit's cache entries.
    for variable in ("CXX", "CXXFLAGS"):
        os.environ.pop(variable, None)
    runtime_directory = Path(sys.argv[1], "runtime")
    build_runtime(runtime_directory)
    for library in sys.argv[2:]:
        print(json.dumps(read_sections(runtime_directory, library)))


if __name__ == "__main__":
    main()
