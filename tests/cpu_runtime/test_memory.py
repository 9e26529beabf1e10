"""Copies, queues and workspaces, and the invalid calls that would fail on a device."""

import numpy as np
import pytest

from tests.cpu_runtime.kernel_harness import (
    SYSTEM_WORKSPACE_BYTES,
    KernelAbortError,
    StatementKernel,
    build_kernel,
)

X = np.arange(1, 36, dtype=np.float32)
PIPE_SETUP = "TPipe pipe; TQue<TPosition::VECIN, 1> queue; TBuf<> scratch; "
QUEUE_SETUP = PIPE_SETUP + "pipe.InitBuffer(queue, 2, 64); "
WORKSPACE_SETUP = (
    "GlobalTensor<float> w; w.SetGlobalBuffer((__gm__ float*)GetUserWorkspace(workspace)); "
)

COPIES = {
    "DataCopy(c, xGm[1], 16)": X[1:17],
    "DataCopy(c, xGm, {2, 1, 1, 0})": np.r_[X[:8], X[16:24]],
    "DataCopy(c, a, DataCopyParams(2, 1, 0, 1))": np.r_[X[:8], [0] * 8, X[8:16]],
    "DataCopy(zGm, a, {2, 1, 1, 0}); return": np.r_[X[:8], X[16:24]],
    "DataCopyPad(c, xGm, {1, 12, 0, 0, 0}, {true, 2, 1, 9.f})": [9, 9, 1, 2, 3, 9, 9, 9],
    "DataCopyPad(c, xGm[4], {1, 12, 0, 0, 0}, {true, 0, 0, 9.f})": [5, 6, 7, 5, 5, 5, 5, 5],
    "DataCopyPad(c, xGm, {2, 28, 4, 0}, {true, 0, 1, 0})": np.r_[X[:7], 0, X[8:15], 0],
    "DataCopyPad(zGm, a, {2, 8, 1, 4, 0}); return": [1, 2, 0, 17, 18],
    "InitGlobalMemory(zGm, 3, 4.f); return": [4, 4, 4],
    "zGm.SetValue(1, xGm[30].GetValue(4)); return": [0, 35],
    "TPipe pipe; TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;"
    "pipe.InitBuffer(queue, 2, 64);"
    "for (int i = 0; i < 3; ++i) { auto t = queue.AllocTensor<float>();"
    "DataCopy(t, xGm[8 * i], 8); queue.EnQue(t); t = queue.DeQue<float>();"
    "DataCopy(zGm[8 * i], t, 8); queue.FreeTensor(t); } return": X[:24],
    PIPE_SETUP + "TBufPool<TPosition::VECCALC> pool; pipe.InitBufPool(pool, 64);"
    "pool.InitBuffer(scratch, 33); zGm(0) = scratch.Get<float>().GetSize(); return": [16],
    PIPE_SETUP
    + "for (int i = 0; i < 2; ++i) { pipe.InitBuffer(scratch, 192 * 1024); pipe.Reset(); }": [],
    # The device pads its allocations, so a tail that is rounded up to 32 bytes is not an error.
    "DataCopy(c, xGm, 40)": X,
    "DataCopy(c, xGm[34], 8); PipeBarrier<PIPE_ALL>(); DataCopy(zGm[34], c, 8); return": (
        [0] * 34 + [35]
    ),
    "SetPadValue(7.f); DataCopyPad(c, xGm, {1, 8, 0, 0, 0}, {false, 1, 0, 0})": [7, 1, 2, *[7] * 5],
    "DataCopy(zGm, a, 40); return": X,
    "xGm.SetGlobalBuffer((__gm__ float*)x, 1); DataCopy(c, xGm, 8)": X[:8],
    "xGm.SetGlobalBuffer((__gm__ float*)x - 1); DataCopy(c, xGm[1], 8)": X[:8],
    "xGm.SetGlobalBuffer((__gm__ float*)x + 999); DataCopy(c, xGm, 0)": [],
}

INVALID_CALLS = {
    PIPE_SETUP + "pipe.InitBuffer(queue, 2, 96 * 1024); pipe.InitBuffer(scratch, 1)": (
        "InitBuffer: requires 196640 bytes of UB in total, but this SoC has 196608"
    ),
    "ub.Alloc<float, 49152>()": "LocalMemAllocator::Alloc: requires 197088 bytes of UB",
    "LocalTensor<float>(TPosition::VECIN, 196608, 1)": "LocalTensor: requires 196640 bytes",
    PIPE_SETUP
    + "for (int i = 0; i < 65; ++i) pipe.InitBuffer(scratch, 32)": "InitBuffer: .* 64 buffers",
    "DataCopy(c, xGm, 35)": "DataCopy: 140 bytes is not aligned to 32",
    "DataCopy(c[1], xGm, 8)": "DataCopy: .* not aligned to 32 bytes",
    "DataCopy(c, xGm[3], 40)": (
        "DataCopy: access ends 32 bytes past the end of x, whose size is 140"
    ),
    "DataCopy(zGm[32], a, 16)": "DataCopy: access ends 52 bytes past the end of z",
    "DataCopy(c, xGm[-8], 8)": "DataCopy: access starts 32 bytes before x",
    "DataCopy(c[32], xGm, 16)": "DataCopy: access exceeds the end of a LocalTensor of 32",
    "DataCopyPad(zGm[1], a, {1, 140, 0, 0, 0})": (
        "DataCopyPad: access ends 4 bytes past the end of z"
    ),
    "DataCopyPad(c, xGm, {1, 4, 0, 0, 0}, {true, 9, 0, 0})": (
        "DataCopyPad: padding must be at most 32"
    ),
    "DataCopy(c, GlobalTensor<float>(), 8)": "DataCopy: a GlobalTensor is null",
    "xGm.GetValue(43)": "GlobalTensor::GetValue: access ends 36 bytes past the end of x",
    "c.SetValue(40, 0)": "LocalTensor::SetValue: access exceeds the end",
    "Add(c, a, b, 41)": "Add: access exceeds the end of a LocalTensor of 160 bytes",
    "Add(c, a, b, -1)": "Add: access exceeds",
    "Muls(c, a, 2.f, 8, 2, {1, 1, 1, 8})": "Muls: access exceeds",
    "Abs(c, a[2], 8)": "Abs: .* not aligned to 32 bytes",
    "Cast(c.ReinterpretCast<int64_t>(), a, RoundMode::CAST_RINT, n)": "Cast: access exceeds",
    "ReduceSum(c, a, b, 64)": "ReduceSum: access exceeds",
    "Not(c, a, n)": "Not: A2/A3 does not support float",
    PIPE_SETUP
    + "Duplicate(scratch.Get<float>(), 0.f, 8)": "Duplicate: a LocalTensor is not allocated",
    PIPE_SETUP + "queue.AllocTensor<float>()": "AllocTensor: the queue has no buffers",
    QUEUE_SETUP + "for (int i = 0; i < 3; ++i) queue.AllocTensor<float>()": "AllocTensor: all 2 of",
    QUEUE_SETUP + "queue.DeQue<float>()": "DeQue: the queue is empty",
    QUEUE_SETUP + "for (int i = 0; i < 2; ++i) queue.EnQue(queue.AllocTensor<float>());"
    "queue.DeQue<float>()": "DeQue: 2 tensors were enqueued in a queue of depth 1",
    QUEUE_SETUP + "queue.FreeTensor(a)": "FreeTensor: the tensor was not allocated from a queue",
    'ascendc_assert(n == 0, "n is %u\\n", n)': ("ascendc_assert: n == 0 is false: n is 35$"),
    "assert(n < 3)": "assert: n < 3 is false",
    'ASSERT(n < 3 && "too many")': "ASSERT: .*too many",
    'ASCENDC_ASSERT(n < 3, { KERNEL_LOG(KERNEL_ERROR, "%d", n); })': "ASCENDC_ASSERT: n < 3",
    "Trap()": "Trap: ",
}

ATOMIC_COPY = (
    "SetAtomic%s<float>(); Adds(a, a, GetBlockIdx(), n); PipeBarrier<PIPE_ALL>();"
    "DataCopy(zGm, a, 40); return"
)
COPY_THROUGH_WORKSPACE = (
    WORKSPACE_SETUP + "DataCopy(w, a, 16); PipeBarrier<PIPE_ALL>(); DataCopy(c, w[8], 8)"
)
SYSTEM_WORKSPACE_OFFSET = "c(0) = workspace - GetSysWorkSpacePtr()"
PRINT_VALUES = (
    r'printf("%d|%5.2f|%s|%x|%u|100%%\n", int64_t(-1) << 40, half(1.5), "text", 255, n);'
    "DumpTensor(a, 7, 2)"
)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    atomics = [ATOMIC_COPY % name for name in ("Add", "Max", "Min")]
    others = [COPY_THROUGH_WORKSPACE, SYSTEM_WORKSPACE_OFFSET, PRINT_VALUES]
    return StatementKernel(
        tmp_path_factory.mktemp("memory"), [*COPIES, *INVALID_CALLS, *atomics, *others]
    )


@pytest.mark.parametrize("statement", COPIES)
def test_copy_writes_expected_values(kernel, statement):
    expected = np.zeros_like(X)
    expected[: len(COPIES[statement])] = COPIES[statement]
    np.testing.assert_array_equal(kernel(statement, X), expected)


@pytest.mark.parametrize("statement", INVALID_CALLS)
def test_invalid_call_aborts_with_its_line_and_api_name(kernel, statement):
    with pytest.raises(
        KernelAbortError, match=rf"^Probe, block 0 of 1: case\d+.cpp:1: {INVALID_CALLS[statement]}"
    ):
        kernel(statement, X)


def test_rounded_up_tail_does_not_access_memory_past_the_tensor(tmp_path):
    source = """
        extern "C" __global__ void probe(GM_ADDR x, GM_ADDR, GM_ADDR z, GM_ADDR, GM_ADDR) {
            AscendC::GlobalTensor<float> from, to;
            from.SetGlobalBuffer((float*)x);
            to.SetGlobalBuffer((float*)z);
            AscendC::LocalTensor<float> tile(AscendC::TPosition::VECIN, 0, 8);
            DataCopy(tile, from, 8);
            AscendC::PipeBarrier<PIPE_ALL>();
            DataCopy(to, tile, 8);
            to.SetValue(6, 1);
        }"""
    padded_output = np.full(8, -1, np.float32)
    build_kernel(tmp_path, source).launch_blocks(X[:3], X[:0], padded_output[:3])
    assert padded_output.tolist() == [1, 2, 3, -1, -1, -1, -1, -1]


def test_ub_size_depends_on_the_soc(tmp_path):
    statement = "ub.Alloc<uint8_t>(200 * 1024)"
    StatementKernel(tmp_path, [statement], soc="ascend950")(statement, X)
    with pytest.raises(KernelAbortError, match="this SoC has 196608"):
        StatementKernel(tmp_path, [statement], soc="ascend910_93")(statement, X)


def test_atomic_copies_combine_the_blocks(kernel):
    z = np.full_like(X, 10)
    np.testing.assert_array_equal(kernel(ATOMIC_COPY % "Add", X, z=z, block_count=3), 13 + 3 * X)
    np.testing.assert_array_equal(
        kernel(ATOMIC_COPY % "Max", X, z=z, block_count=3), np.maximum(X + 2, 10)
    )
    np.testing.assert_array_equal(
        kernel(ATOMIC_COPY % "Min", X, z=z, block_count=3), np.minimum(X, 10)
    )


def test_user_workspace_starts_after_system_workspace(kernel, capfd):
    assert (
        kernel(SYSTEM_WORKSPACE_OFFSET, X, workspace_bytes=SYSTEM_WORKSPACE_BYTES + 64)[0]
        == SYSTEM_WORKSPACE_BYTES
    )
    assert kernel(COPY_THROUGH_WORKSPACE, X, workspace_bytes=SYSTEM_WORKSPACE_BYTES + 64)[0] == 9
    with pytest.raises(KernelAbortError, match="32 bytes past the end of the workspace"):
        kernel(COPY_THROUGH_WORKSPACE, X, workspace_bytes=SYSTEM_WORKSPACE_BYTES + 32)
    assert not capfd.readouterr().err

    kernel(COPY_THROUGH_WORKSPACE, X, workspace_bytes=64)
    assert capfd.readouterr().err.count("Add GetLibApiWorkSpaceSize()") == 1


def test_printf_formats_each_value_by_its_type(kernel, capfd):
    kernel(PRINT_VALUES, X)
    assert capfd.readouterr().out == (
        f"{-1 << 40}| 1.50|text|ff|35|100%\nDumpTensor: desc=7\n[1, 2]\n"
    )


def test_dynamic_input_is_a_list_of_tensors(tmp_path):
    source = """
        #include "kernel_operator_list_tensor_intf.h"
        extern "C" __global__ void probe(GM_ADDR x, GM_ADDR, GM_ADDR z, GM_ADDR, GM_ADDR) {
            AscendC::ListTensorDesc list(x);
            AscendC::TensorDesc<float> desc;
            uint64_t shape[2];
            desc.SetShapeAddr(shape);
            list.GetDesc(desc, 1);
            float* out = (float*)z;
            out[0] = list.GetSize();
            out[1] = *list.GetDataPtr<float>(0);
            out[2] = shape[1];
            out[3] = desc.GetDataObj().GetValue(desc.GetDataObj().GetSize() - 1);
            list.GetDataPtr<float>(2);
        }"""
    first, second = X[:2], X[10:16]
    shape = np.int64([2, 3])
    # Each descriptor is a data address, a shape address and a rank.
    descriptors = np.uint64(
        [[first.ctypes.data, shape.ctypes.data, 1], [second.ctypes.data, shape.ctypes.data, 2]]
    )
    tensor_list = np.uint64([descriptors.ctypes.data, 2])
    z = np.zeros(4, np.float32)
    with pytest.raises(
        KernelAbortError, match="GetDataPtr: index 2 is out of range for a list of 2 tensors"
    ):
        build_kernel(tmp_path, source).launch_blocks(
            tensor_list, X, z, indirect_arrays=(first, second)
        )
    assert z.tolist() == [2, 1, 3, 16]
