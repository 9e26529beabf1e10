"""Uninitialized memory is a fault only if it reaches an output."""

import numpy as np
import pytest

from tests.cpu_runtime.fault_cases import (
    Fault,
    X,
    assert_only_faulty_version_is_reported,
    build_fault_kernel,
)
from tests.cpu_runtime.kernel_harness import SYSTEM_WORKSPACE_BYTES

FRESH = "auto t = ub.Alloc<float>(128);"
BARRIER = "PipeBarrier<PIPE_ALL>();"
WORKSPACE = "GlobalTensor<float> w; w.SetGlobalBuffer((__gm__ float*)workspace);"
WITH_WORKSPACE = {"workspace_bytes": SYSTEM_WORKSPACE_BYTES + 1024}


def describe_store(byte, origin):
    return f"\\d: DataCopy(Pad)?: at byte {byte} of z, this call stores .*{origin}"


FAULTS = {
    "accumulator": Fault(
        FRESH + "«|Duplicate(t, 0.f, n);»\nAdd(t, t, a, n);\nAbs(c, t, n)",
        describe_store(0, "uninitialized UB, which Add at @:2 read"),
    ),
    "cleared by multiplication": Fault(
        FRESH + "\n«Muls(t, t|Duplicate(t», 0.f, n); Add(c, t, a, n)",
        describe_store(0, "uninitialized UB, which Muls at @:2 read"),
    ),
    "count beyond the loaded elements": Fault(
        FRESH + f"DataCopy(t, xGm, 40); {BARRIER}\nReduceMin(c[5], t, b, «41|40»)",
        describe_store("2[0-3]", "uninitialized UB, which ReduceMin at @:2 read"),
    ),
    "result is never computed": Fault(
        FRESH + f"«|Abs(t, a, n);» {BARRIER}\nDataCopy(zGm, t, n); return",
        describe_store(0, r"uninitialized UB\. Write the tensor"),
    ),
    "unused rest of a tensor": Fault(
        FRESH + f"Abs(t, a, «1|8»); {BARRIER}\nDataCopy(zGm, t, 8); return",
        describe_store(4, r"uninitialized UB\. Write the tensor"),
        is_warning=True,
    ),
    "only the start is overwritten": Fault(
        FRESH + f"Abs(t, t, 16); {BARRIER}\nDataCopy(zGm, t, 16); {BARRIER}"
        "DataCopy(zGm, a, «8|16»); return",
        describe_store(32, "uninitialized UB, which Abs at @:1 read"),
    ),
    "compared operand": Fault(
        FRESH + "«|Duplicate(t, 0.f, 64);» auto bits = ub.Alloc<uint8_t>(32);\n"
        "Compare(bits, t, a, CMPMODE::LT, 64);"
        "Select(c, bits, a, 0.f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64)",
        describe_store(2, "uninitialized UB, which Compare at @:2 read"),
    ),
    "scalar operand": Fault(
        FRESH + "«|t.SetValue(0, 1);»\nMuls(c, a, t.GetValue(0), n)",
        describe_store(0, "uninitialized UB, which LocalTensor::GetValue at @:2 read"),
    ),
    "scalar arithmetic": Fault(
        FRESH + "«|t(0) = 1;»\nzGm.SetValue(2, t(0) * 2); return",
        "2: GlobalTensor::SetValue: at byte 8 of z, .* may depend on uninitialized UB",
        is_warning=True,
    ),
    "workspace": Fault(
        WORKSPACE + f"«|InitGlobalMemory(w, n, 0.f);» {BARRIER}\nDataCopy(b, w, n); {BARRIER}"
        "Add(c, a, b, n)",
        describe_store(0, "uninitialized memory in the workspace, which DataCopy at @:2 read"),
        launch_options=WITH_WORKSPACE,
    ),
    "bytes past the end of an input": Fault(
        f"\nDataCopy(a, xGm[123], 8); {BARRIER} ReduceSum(c, a, b, «8|5»)",
        describe_store(0, "the bytes past the end of x, which DataCopy at @:2 read"),
    ),
    "padding without a value": Fault(
        f"\nDataCopyPad(a, xGm, {{1, 20, 0, 0, 0}}, {{«false|true», 0, 3, 0}}); {BARRIER}"
        "ReduceSum(c, a, b, 8)",
        describe_store(0, "the unspecified padding of DataCopyPad at @:2"),
    ),
    "source used as the work buffer": Fault(
        "\nReduceMax(c, a, «a|b», n); Adds(c, a, 1.f, n)",
        describe_store(0, "a buffer that ReduceMax at @:2 used as work space"),
    ),
    "source in the UB that Select reserves": Fault(
        "LocalTensor<float> t(TPosition::VECCALC, «184|183» * 1024, 8); Abs(t, a, 8);\n"
        "Select(b, a.ReinterpretCast<uint8_t>(), a, 0.f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 8);"
        "Abs(c, t, 8)",
        describe_store(0, "the last 8 KB of UB, which Select at @:2 overwrote"),
    ),
}

PARTIAL = FRESH + f"DataCopyPad(t, xGm, {{1, 12, 0, 0, 0}}, {{false, 0, 1, 0}}); {BARRIER}"
# Each computes on undefined bytes, and writes 1, 2, 3 to the start of z.
HARMLESS_STATEMENTS = [
    PARTIAL + "Mul(t, t, t, n); Sqrt(t, t, n); Abs(c, t, 3)",
    PARTIAL + "auto h = ub.Alloc<half>(n); Cast(h, t, RoundMode::CAST_RINT, n);"
    "Cast(c, h, RoundMode::CAST_NONE, 3)",
    PARTIAL + "for (int i = 0; i < 16; ++i) b.SetValue(i, t.GetValue(i) * 1); Abs(c, b, 3)",
    PARTIAL + "for (int i = 0; i < 16; ++i) b(i) = t(i) * 1; Abs(c, b, 3)",
    # Masked, unselected, or cleared by an integer operation.
    PARTIAL + "uint64_t mask[] = {~7ul, 0}; Duplicate(t, 0.f, mask, 1, 1, 8); Abs(c, t, 64)",
    PARTIAL + "auto bits = ub.Alloc<uint64_t>(4); bits(0) = 7;"
    "Select(c, bits, t, 0.f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64)",
    FRESH + "auto i = t.ReinterpretCast<int32_t>(); Muls(i, i, 0, n); Add(c, t, a, 3)",
    # Stored, but then overwritten, or in the workspace.
    PARTIAL
    + f"Abs(t, t, 8); {BARRIER} DataCopy(zGm, t, 8); {BARRIER} DataCopy(zGm[3], c, 8); return",
    PARTIAL + WORKSPACE + f"Abs(t, t, n); {BARRIER} DataCopy(w, t, n); {BARRIER} DataCopy(b, w, n);"
    f"{BARRIER} Abs(c, b, 3)",
    # Overwritten by the value that the undefined result happened to have.
    PARTIAL + f"Mins(t, t, 0.f, 8); {BARRIER} DataCopy(zGm[3], t, 8); {BARRIER}"
    f"DataCopy(zGm[3], c, 8); {BARRIER} DataCopyPad(zGm, a, {{1, 12, 0, 0, 0}}); return",
    # A value that only follows an undefined read is not changed in the workspace.
    FRESH + WORKSPACE + "t.GetValue(0); b.SetValue(0, 1); DataCopy(w, b, 8);"
    f"{BARRIER} DataCopy(a, w, 8); {BARRIER} Abs(c, a, 3)",
    # A stored byte equals the content of uninitialized global memory.
    "GlobalTensor<uint8_t> w; w.SetGlobalBuffer(workspace); w.SetValue(1, 0xff);"
    "Adds(c, a, w.GetValue(1) - 0xff, 3)",
    "GlobalTensor<uint8_t> w; w.SetGlobalBuffer(workspace); auto t = ub.Alloc<uint8_t>(32);"
    f"t.SetValue(0, 0x9b); DataCopyPad(w, t, {{1, 1, 0, 0, 0}}); {BARRIER} DataCopy(t, w, 32);"
    "Adds(c, a, t.GetValue(0) - 0x9b, 3)",
    # Written where no check can see it.
    FRESH + "auto* raw = (__ubuf__ float*)t.GetPhyAddr();"
    "for (int i = 0; i < 3; ++i) raw[i] = i + 1; Abs(c, t, 3)",
    # The value that is assigned equals the content of undefined UB.
    "auto t = ub.Alloc<uint8_t>(32); t(0) = 0x5a; Adds(c, a, t.GetValue(0) - 0x5a, 3)",
]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return build_fault_kernel(tmp_path_factory.mktemp("undefined"), FAULTS, HARMLESS_STATEMENTS)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_reported_and_its_correction_is_not(kernel, name, capfd):
    assert_only_faulty_version_is_reported(kernel, FAULTS[name], capfd)


@pytest.mark.parametrize("statement", HARMLESS_STATEMENTS)
def test_undefined_bytes_that_reach_no_output_are_not_reported(kernel, statement, capfd):
    z = kernel(statement, X, **WITH_WORKSPACE)
    np.testing.assert_array_equal(z, [1, 2, 3, *[0] * 125])
    assert not capfd.readouterr().err
