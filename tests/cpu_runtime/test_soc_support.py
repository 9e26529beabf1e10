"""Element types, modes and parameters that a SoC does not support."""

import numpy as np
import pytest

from tests.cpu_runtime.fault_cases import (
    Fault,
    X,
    assert_only_faulty_version_is_reported,
    build_fault_kernel,
)
from tests.cpu_runtime.kernel_harness import KernelAbortError, StatementKernel

BITS = "auto bits = ub.Alloc<uint8_t>(32); Duplicate(bits.ReinterpretCast<int16_t>(), 0, 16);"
COUNTER_MODE = "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(70);"


def reinterpret(element_type):
    """Declare `t` and `u` as `a` and `b` with another element type."""
    return f"auto t = a.ReinterpretCast<{element_type}>(), u = b.ReinterpretCast<{element_type}>();"


FAULTS = {
    "bfloat16 arithmetic": Fault(
        reinterpret("«bfloat16_t|half»") + "Add(t, t, u, n)",
        "1: Add: A2/A3 does not support bfloat16_t. .* int16_t, int32_t, half, float$",
    ),
    "integer division": Fault(
        reinterpret("«int32_t|float»") + "Div(t, t, u, n)", "1: Div: .* not support int32_t"
    ),
    "type of the count form only": Fault(
        reinterpret("int32_t") + "And(t, t, u, «64, 1, {}|n»)", "1: And: .* only with a count"
    ),
    "API of another SoC": Fault("«Neg(c, a|Muls(c, a, -1.f», n)", "1: Neg: A2/A3 does not have"),
    "atomic type": Fault(
        "SetAtomicAdd<«uint32_t|int32_t»>(); return", "1: SetAtomicAdd: .*uint32_t"
    ),
    "cast mode": Fault(
        reinterpret("half") + "Cast(c, t, RoundMode::«CAST_RINT|CAST_NONE», n)",
        "1: Cast: A2/A3 has no CAST_RINT from half to float, .*one of: CAST_NONE$",
    ),
    "cast types": Fault(
        reinterpret("«int8_t|int16_t»") + "Cast(t, b, RoundMode::CAST_RINT, n)",
        "1: Cast: A2/A3 cannot convert float to int8_t",
    ),
    "scalar cast mode": Fault(
        "ScalarCast<float, int32_t, RoundMode::«CAST_TRUNC|CAST_FLOOR»>(1.5f)",
        "1: ScalarCast: .* no CAST_TRUNC .* would return 0",
    ),
    "cast without a scale": Fault(
        reinterpret("half") + "«|SetDeqScale(1);»"
        "Cast(t, b.ReinterpretCast<int32_t>(), RoundMode::CAST_NONE, n)",
        "1: Cast: .*Call SetDeqScale",
        is_warning=True,
    ),
    "integer comparison mode": Fault(
        BITS + reinterpret("int32_t") + "Compare(bits, t, u, CMPMODE::«LT|EQ», n)",
        "1: Compare: A2/A3 compares int32_t only for equality",
    ),
    "comparison of a partial repeat": Fault(
        BITS + "Compare(bits, a, b, CMPMODE::EQ, «100|128»)",
        "1: Compare: 100 elements .* skips the last 36",
        is_warning=True,
    ),
    "select mode": Fault(
        BITS + "Select(c, bits, a, b, SELMODE::VSEL_TENSOR_«SCALAR|TENSOR»_MODE, n)",
        "1: Select: src1 must be a scalar",
    ),
    "select with an external mask": Fault(
        BITS + "Select<float, uint8_t, false>(c, bits, a, b, SELMODE::VSEL_CMPMASK_SPR,"
        "«MASK_PLACEHOLDER|64», 1, {})",
        "1: Select: A2/A3 ignores isSetMask",
    ),
    "repeat count": Fault(
        "int count = «256|255»; Duplicate(c, 1.f, 8, count, 1, 0)",
        "1: Duplicate: repeatTime must be from 0 to 255, got 256",
    ),
    "repeat count of a reduction": Fault(
        "WholeReduceSum(c, a, 8, «300|255», 0, 1, 0)", "1: WholeReduceSum: repeatTime .* got 300"
    ),
    "mask length": Fault(
        "Abs(c, a, «128|64», 1, {})", "1: Abs: mask must be at most 64", is_warning=True
    ),
    "mask argument in counter mode": Fault(
        COUNTER_MODE + "«Abs(c, a, 70|Abs<float, false>(c, a, MASK_PLACEHOLDER», 1, {})",
        "1: Abs: in counter mode, A2/A3 expands the mask 70 to bits",
    ),
    "mask register after another call": Fault(
        "SetVectorMask<float>(8);\nReduceMax(c, a, b, n); «|SetVectorMask<float>(8);»\n"
        "Abs<float, false>(c, a, MASK_PLACEHOLDER, 1, {})",
        "3: Abs: uses the mask register, which ReduceMax at @:2 has overwritten",
        is_warning=True,
    ),
    "burst count": Fault(
        "auto t = ub.Alloc<float>(8 * 4096); DataCopy(t, t, {«4096|4095», 1, 0, 0})",
        "1: DataCopy: blockCount must be from 0 to 4095",
    ),
    "shift": Fault(
        reinterpret("int32_t") + "ShiftLeft(t, t, «33|32», n)",
        "1: ShiftLeft: the shift must be from 0 to 32",
        is_warning=True,
    ),
    "gather offset in elements": Fault(
        reinterpret("uint32_t") + "Duplicate(u, «3|12», n); Gather(c, a, u, 0, n)",
        "1: Gather: .*Offsets are in bytes",
    ),
    "widening cast in place": Fault(
        reinterpret("half") + "Cast(a, t[«0|128»], RoundMode::CAST_NONE, n)",
        "1: Cast: dst overlaps a source",
    ),
    "shifted overlap": Fault(
        "Abs(a[«8|64»], a, 64)", "1: Abs: dst and a source overlap", is_warning=True
    ),
    "math function in place": Fault("Silu(«a|c», a, n)", "1: Silu: dst is also a source"),
    "no UB left for a temporary buffer": Fault(
        "TPipe pipe; TBuf<> all; pipe.InitBuffer(all, «192|191» * 1024); Sin(c, a, n)",
        "1: Sin: needs a temporary buffer",
    ),
    "work buffer size": Fault(
        "ReduceMax(c, a, ub.Alloc<float>(«8|16»), 8, 8, 1)",
        "1: ReduceMax: the work buffer needs at least 64 bytes, but has 32",
    ),
    "broadcast of an unaligned row": Fault(
        "uint32_t from[] = {1, «5|8»}, to[] = {2, from[1]}; Broadcast<float, 2, 0>(c, a, to, from)",
        "1: Broadcast: .* multiple of 32 bytes, got 20",
    ),
    "pool used after Reset": Fault(
        "TPipe pipe; TBufPool<TPosition::VECCALC> pool; TBuf<> buffer; pipe.InitBufPool(pool, 64);"
        "pool.Reset(); «|pipe.InitBufPool(pool, 64);» pool.InitBuffer(buffer, 32)",
        "1: InitBuffer: Reset has cleared the pool's address",
        is_warning=True,
    ),
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return build_fault_kernel(tmp_path_factory.mktemp("support"), FAULTS)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_reported_and_its_correction_is_not(kernel, name, capfd):
    assert_only_faulty_version_is_reported(kernel, FAULTS[name], capfd)


def test_warning_is_printed_once_for_all_launches(tmp_path, capfd):
    statement = FAULTS["mask length"].faulty_source + "; return"
    kernel = StatementKernel(tmp_path, [statement])
    for _ in range(2):
        kernel(statement, X, block_count=3)
    assert capfd.readouterr().err.count("Abs: mask must be at most 64") == 1


def test_support_depends_on_the_soc(tmp_path):
    names = ("bfloat16 arithmetic", "integer division", "integer comparison mode")
    statements = [FAULTS[name].faulty_source for name in names]
    kernel = StatementKernel(tmp_path, statements, soc="ascend950")
    for statement in statements:
        np.testing.assert_array_equal(kernel(statement, X, z=X), X)
    with pytest.raises(KernelAbortError, match="DataCopyPad: the 310P does not have this API"):
        StatementKernel(tmp_path, [""], soc="ascend310p")("", X)
