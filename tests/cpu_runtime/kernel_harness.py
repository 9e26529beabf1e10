"""Builds one kernel with the CPU toolkit, and launches it as the CPU runtime does."""

import ctypes
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.host.target_python import select_target_python
from cann_bench_pkg.project.model import Kernel, Operator, Options, Project
from cann_bench_pkg.soc import Soc, parse_socs
from cann_bench_pkg.toolkit.cpu import CpuToolkit
from cann_bench_pkg.toolkit.protocol import BuildContext
from cann_bench_pkg.vendor_tree.ops_info import OpInfo
from cann_bench_pkg.vendor_tree.variants import list_variants
from tests.support import write_files

KERNEL_PATH = "op_kernel/probe.cpp"
SYSTEM_WORKSPACE_BYTES = 16 << 20

# Copies x and y to UB as `a` and `b`, runs one statement, and copies `c` to z.
_STATEMENT_KERNEL_TEMPLATE = """\
#include "kernel_operator.h"
using namespace AscendC;
struct Sizes { uint32_t x, y, z, statement_index; };

template <class T>
__aicore__ inline LocalTensor<T> Load(LocalMemAllocator<>& ub, GlobalTensor<T>& gm, GM_ADDR data,
                                      uint32_t count) {
    gm.SetGlobalBuffer((__gm__ T*)data);
    LocalTensor<T> local = ub.Alloc<T>(count);
    DataCopyPad(local, gm, DataCopyExtParams(1, count * sizeof(T), 0, 0, 0), {});
    return local;
}

extern "C" __global__ __aicore__ void probe(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                            GM_ADDR tiling) {
    GET_TILING_DATA_WITH_STRUCT(Sizes, sizes, tiling);
    const uint32_t n = sizes.x;
    LocalMemAllocator<Hardware::UB> ub;
    GlobalTensor<DTYPE_X> xGm;
    GlobalTensor<DTYPE_Y> yGm;
    GlobalTensor<DTYPE_Z> zGm;
    auto a = Load(ub, xGm, x, sizes.x);
    auto b = Load(ub, yGm, y, sizes.y);
    // With several blocks, reading z would race with the statement's writes.
    auto c = Load(ub, zGm, GetBlockNum() == 1 ? z : y, sizes.z);
    zGm.SetGlobalBuffer((__gm__ DTYPE_Z*)z);
    PipeBarrier<PIPE_ALL>();
    switch (sizes.statement_index) {
%s
#line 1 "epilogue.cpp"
    }
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(zGm, c, DataCopyExtParams(1, sizes.z * sizeof(DTYPE_Z), 0, 0, 0));
}
"""


class KernelAbortError(Exception):
    """A kernel aborted. The argument is its error message."""


class _Span(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("begin", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("is_output", ctypes.c_bool),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        ("tiling_key", ctypes.c_uint64),
        ("block_count", ctypes.c_uint32),
        ("core_count", ctypes.c_uint32),
        ("ub_size", ctypes.c_uint64),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("argument_count", ctypes.c_size_t),
        ("memory", ctypes.POINTER(_Span)),
        ("memory_count", ctypes.c_size_t),
        ("error", ctypes.POINTER(ctypes.c_char)),
        ("error_size", ctypes.c_size_t),
    )


@dataclass(frozen=True)
class BuiltKernel:
    path: Path
    metadata: dict
    is_cached: bool
    soc: Soc

    def launch_blocks(
        self, x, y, z, *, tiling=b"", workspace_bytes=0, key=0, block_count=1, indirect_arrays=()
    ):
        """Run every block and return `z`. `indirect_arrays` is memory that the arrays point to."""
        arguments = {
            "x": x,
            "y": y,
            "z": z,
            "the workspace": np.zeros(workspace_bytes, np.uint8),
            "the tiling data": np.frombuffer(tiling, np.uint8),
        }
        pointers = [array.ctypes.data if array.size else None for array in arguments.values()]
        regions = [*arguments.items(), *(("a listed tensor", array) for array in indirect_arrays)]
        spans = [
            _Span(name.encode(), array.ctypes.data, array.nbytes, name == "z")
            for name, array in regions
            if array.size
        ]
        error_buffer = ctypes.create_string_buffer(2048)
        launch = _Launch(
            tiling_key=key,
            block_count=block_count,
            core_count=self.soc.vector_core_count,
            ub_size=self.soc.ub_size,
            arguments=(ctypes.c_void_p * len(pointers))(*pointers),
            argument_count=len(pointers),
            memory=(_Span * len(spans))(*spans),
            memory_count=len(spans),
            error=error_buffer,
            error_size=len(error_buffer),
        )
        if ctypes.CDLL(self.path).cannpkg_launch_kernel(ctypes.byref(launch)):
            raise KernelAbortError(error_buffer.value.decode())
        return z


def build_kernel(
    directory, files, dtypes="float32", *, entry="probe", soc="ascend910b", options=None
):
    """Build `Probe(x, y) -> z`. `files` is the project's files by path, or the kernel's source.

    `dtypes` is one dtype for all tensors, or three that are separated by spaces.
    """
    if isinstance(files, str):
        files = {KERNEL_PATH: files}
    write_files(directory, files)
    (soc,) = parse_socs(soc)
    tensor_names = {"input0": "x", "input1": "y", "output0": "z"}
    tensor_dtypes = dtypes.split()
    if len(tensor_dtypes) == 1:
        tensor_dtypes *= len(tensor_names)
    groups = {
        group: {"name": name, "paramType": "required", "dtype": dtype, "format": "ND"}
        for (group, name), dtype in zip(tensor_names.items(), tensor_dtypes, strict=True)
    }
    groups["opInterface"] = {"value": entry}
    (variant,) = list_variants(OpInfo.from_groups("Probe", groups))
    host_sources = tuple(
        path for path in files if path.startswith("op_host/") and path.endswith(".cpp")
    )
    kernels = {soc.name: Kernel((KERNEL_PATH,), options or Options())}
    operator = Operator("Probe", "", host_sources, kernels)
    project = Project(directory, SourceSnapshot(directory), "probe", "1", "", "probe", (operator,))
    with open_engine(jobs=1) as engine:
        toolkit = CpuToolkit(BuildContext(project, (soc,), print, select_target_python()))
        result = engine.wait_for_result(toolkit.plan_kernel(soc, operator, variant))
        binary = result.files[f"{variant.name}.o"]
        # The dynamic loader caches libraries by path, so the path includes the content's digest.
        path = directory / f"{binary.sha256}.so"
        if not path.exists():
            binary.write_to(path)
        metadata = json.loads(result.files[f"{variant.name}.json"].read_bytes())
    return BuiltKernel(path, metadata, result.is_cached, soc)


class StatementKernel:
    """One kernel with many statements, so that they need one compile. A call runs one statement.

    Each statement starts at line 1 of a file named `case<index>.cpp`, as reports show it.
    """

    def __init__(self, directory, statements, dtypes="float32", **options):
        self._statements = list(dict.fromkeys(statements))
        cases = (
            f'#line 1 "case{index}.cpp"\ncase {index}: {{ {statement}; break; }}'
            for index, statement in enumerate(self._statements)
        )
        source = _STATEMENT_KERNEL_TEMPLATE % "\n".join(cases)
        self._kernel = build_kernel(directory, source, dtypes, **options)

    def __call__(self, statement, x, y=None, z=None, **options):
        y = x if y is None else y
        z = np.zeros_like(x) if z is None else z.copy()
        tiling = np.uint32([x.size, y.size, z.size, self._statements.index(statement)])
        return self._kernel.launch_blocks(x, y, z, tiling=tiling.tobytes(), **options)
