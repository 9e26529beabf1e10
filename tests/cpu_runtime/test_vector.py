"""Each family of vector calls, against NumPy."""

import math

import numpy as np
import pytest

from tests.cpu_runtime.kernel_harness import StatementKernel

# 200 is not a multiple of the repeat size, and the values are in the domain of every function.
X, Y, Z = np.random.default_rng(0).uniform(0.05, 0.95, (3, 200)).astype(np.float32)
# Signed values.
S = (X - 0.5) * 8
SEQUENCE = np.arange(256, dtype=np.float32)
INITIAL_OUTPUT = np.full(256, -1, np.float32)

UNARY_FUNCTIONS = {
    "Exp": np.exp, "Ln": np.log, "Sqrt": np.sqrt, "Reciprocal": np.reciprocal, "Log": np.log,
    "Log2": np.log2, "Log10": np.log10, "Sin": np.sin, "Cos": np.cos, "Tan": np.tan,
    "Asin": np.arcsin, "Acos": np.arccos, "Atan": np.arctan, "Sinh": np.sinh, "Cosh": np.cosh,
    "Tanh": np.tanh, "Asinh": np.arcsinh, "Atanh": np.arctanh, "Erf": np.vectorize(math.erf),
    "Erfc": np.vectorize(math.erfc), "Lgamma": np.vectorize(math.lgamma),
    "Rsqrt": lambda x: x**-0.5,
}  # fmt: skip
SIGNED_UNARY_FUNCTIONS = {
    "Abs": np.abs, "Floor": np.floor, "Ceil": np.ceil, "Round": np.rint,
    "Trunc": np.trunc, "Sign": np.sign, "Frac": lambda x: np.modf(x)[0],
    "Relu": lambda x: np.maximum(x, 0), "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Silu": lambda x: x / (1 + np.exp(-x)),
    "Gelu": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
}  # fmt: skip
COMPARISONS = {"LT": S < Y, "GT": S > Y, "LE": S <= Y, "GE": S >= Y, "EQ": S == Y, "NE": S != Y}
MASK_SETUP = "auto bits = ub.Alloc<uint8_t>(32); "

SIGNED_CASES = {
    **{f"{call}(c, a, n)": function(S) for call, function in SIGNED_UNARY_FUNCTIONS.items()},
    "Add(c, a, b, n)": S + Y,
    "Sub(c, a, b, n)": S - Y,
    "Mul(c, a, b, n)": S * Y,
    "Div(c, a, b, n)": S / Y,
    "Max(c, a, b, n)": np.maximum(S, Y),
    "Min(c, a, b, n)": np.minimum(S, Y),
    "AddRelu(c, a, b, n)": np.maximum(S + Y, 0),
    "SubRelu(c, a, b, n)": np.maximum(S - Y, 0),
    "MulAddDst(c, a, b, n)": S * Y + Z,
    "FusedMulAdd(c, a, b, n)": S * Z + Y,
    "FusedMulAddRelu(c, a, b, n)": np.maximum(S * Z + Y, 0),
    "Adds(c, a, 2, n)": S + 2,
    "Muls(c, a, 2.5, n)": S * 2.5,
    "Maxs(c, a, 1.0f, n)": np.maximum(S, 1),
    "Mins(c, a, 1.0f, n)": np.minimum(S, 1),
    "LeakyRelu(c, a, 0.25f, n)": np.where(S < 0, S / 4, S),
    "Axpy(c, a, 3.0f, n)": S * 3 + Z,
    "Duplicate(c, 7.0f, 9)": np.r_[[7] * 9, Z[9:]],
    "Add(c, a, b, 0)": Z,
    "Add(a, a, a, n); DataCopy(c, a, n)": S * 2,
    "Power(c, b, a, n)": Y**S,
    "Power(c, a, 2.0f)": S**2,
    "Power(c, 2.0f, a, ub.Alloc<uint8_t>(32), n)": 2**S,
    "Fmod(c, a, b, n)": np.fmod(S, Y),
    "ClampMax(c, a, 1.0f, n)": np.minimum(S, 1),
    "ClampMin(c, a, ub.Alloc<uint8_t>(32), 1.0f, n)": np.maximum(S, 1),
    "Adds(c, b, 1.0f, n); Acosh(c, c, ub.Alloc<uint8_t>(32))": np.arccosh(Y + 1),
    "Exp<float, 15>(c, a, n)": np.exp(S),
    **{
        MASK_SETUP + f"Compare(bits, a, b, CMPMODE::{mode}, 256);"
        "Select(c, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, n)": np.where(condition, S, Y)
        for mode, condition in COMPARISONS.items()
    },
    MASK_SETUP + "CompareScalar(bits, a, 0.0f, CMPMODE::GT, 256);"
    "Select(c, bits, a, 9.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, n)": np.where(S > 0, S, 9),
    MASK_SETUP + "Compares(bits, a, 0.0f, CMPMODE::GT, 64);"
    "Select(c, bits, a, b, SELMODE::VSEL_CMPMASK_SPR, n)": np.where(
        np.resize(S[:64] > 0, 200), S, Y
    ),
    "Compare(a, b, CMPMODE::LT, 64, {});Select<float, SELMODE::VSEL_CMPMASK_SPR>(c, a, b, 1, {})": (
        np.r_[np.minimum(S, Y)[:64], Z[64:]]
    ),
}


def scatter_values(indices, values):
    """A copy of `INITIAL_OUTPUT` with `values` at `indices`."""
    result = INITIAL_OUTPUT.copy()
    result[indices] = values
    return result


def fill_prefix(*values):
    """A copy of `INITIAL_OUTPUT` that starts with the concatenated `values`."""
    values = np.hstack(values)
    return scatter_values(slice(values.size), values)


def encode_index(index):
    """A reduction stores an index as the bits of a float."""
    return np.uint32(index).view(np.float32)


ROWS = SEQUENCE.reshape(4, 64)
SEQUENCE_CASES = {
    "Adds(c, a, 1.0f, 3, 2, {1, 1, 8, 8})": scatter_values(
        [0, 1, 2, 64, 65, 66], [1, 2, 3, 65, 66, 67]
    ),
    "uint64_t m[2] = {0b101, 0}; Abs(c, a, m, 2, {1, 1, 1, 8})": scatter_values(
        [0, 2, 8, 10], [0, 2, 64, 66]
    ),
    "Add(c, a, b, 16, 1, {1, 2, 0, 8, 8, 8})": fill_prefix(
        ROWS[0, :8] * 2, ROWS[0, 16:24] + ROWS[0, :8]
    ),
    "Duplicate(c, 5.0f, 9, 1, 2, 8)": scatter_values([*range(8), 16], 5),
    "SetVectorMask<float>(2); Abs<float, false>(c, a, MASK_PLACEHOLDER, 2, {})": scatter_values(
        [0, 1, 64, 65], [0, 1, 64, 65]
    ),
    "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(70);"
    "Abs<float, false>(c, a, MASK_PLACEHOLDER, 1, {}); SetMaskNorm()": fill_prefix(SEQUENCE[:70]),
    "Copy(c, a, 8, 2, {1, 1, 1, 4})": fill_prefix(SEQUENCE[:8], SEQUENCE[32:40]),
    "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(72);"
    "Copy<float, false>(c, a, MASK_PLACEHOLDER, 2, {1, 1, 9, 0})": fill_prefix(
        SEQUENCE[:72], SEQUENCE[:72]
    ),
    "auto h = ub.Alloc<half>(128); Cast(h, a, RoundMode::CAST_NONE, 64, 2, {1, 1, 4, 8});"
    "Cast(c, h, RoundMode::CAST_NONE, 128)": fill_prefix(SEQUENCE[:128]),
    "ReduceSum(c, a, b, 200)": fill_prefix(SEQUENCE[:200].sum()),
    "ReduceSum(c[3], a, b, 2, 3, 8)": scatter_values(3, ROWS[:3, :2].sum()),
    "a.SetValue(70, 999); a.SetValue(150, 999); ReduceMax(c, a, b, n, true)": fill_prefix(
        999, encode_index(70)
    ),
    "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(100);"
    "ReduceSum<float, false>(c, a, b, 1)": fill_prefix(SEQUENCE[:100].sum()),
    "SetVectorMask<float>(3); Adds<float, false>(c, a, 1.0f, 200)": fill_prefix(1, 2, 3),
    # The index is an offset in the source, which the repeat stride affects.
    "ReduceMax(c, a, b, 8, 3, 2, true)": fill_prefix(39, encode_index(39)),
    # A2 writes whole blocks.
    "Arange(c, 0.0f, 1.0f, 9)": fill_prefix(SEQUENCE[:16]),
    "ReduceMin(c, a[8], b, 100)": fill_prefix(8),
    "WholeReduceSum(c, a, 64, 4, 1, 1, 8)": fill_prefix(ROWS.sum(1)),
    "WholeReduceMax(c, a, 10, 2, 1, 1, 8)": fill_prefix(9, encode_index(9), 73, encode_index(9)),
    "WholeReduceMax(c, a, 10, 1, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE)": fill_prefix(
        encode_index(9), 9
    ),
    "WholeReduceMax(c, a, 10, 1, 1, 1, 8, ReduceOrder::ORDER_ONLY_INDEX)": fill_prefix(
        encode_index(9)
    ),
    "WholeReduceMin(c, a, 64, 2, 2, 1, 8, ReduceOrder::ORDER_ONLY_VALUE)": scatter_values(
        [0, 2], [0, 64]
    ),
    "BlockReduceSum(c, a, 2, 64, 1, 1, 8)": fill_prefix(SEQUENCE[:128].reshape(-1, 8).sum(1)),
    "BlockReduceMax(c, a, 1, 12, 1, 1, 8)": fill_prefix(7, 11),
    "PairReduceSum(c, a, 2, 64, 1, 1, 8)": fill_prefix(SEQUENCE[:128].reshape(-1, 2).sum(1)),
    "Brcb(c, a, 2, {1, 8})": fill_prefix(SEQUENCE[:16].repeat(8)),
    "CreateVecIndex(c, 3.0f, 100)": fill_prefix(SEQUENCE[:100] + 3),
    "ArithProgression(c, 1.0f, -0.5f, 104)": fill_prefix(1 - SEQUENCE[:104] / 2),
    "auto at = ub.Alloc<int32_t>(80); ArithProgression(at, 400, -4, 80);"
    "Gather(c, a, at.ReinterpretCast<uint32_t>(), 8, 80)": fill_prefix(102 - SEQUENCE[:80]),
    "uint64_t selected_count; GatherMask(c, a, 2, false, 0, {1, 2, 8, 0}, selected_count);"
    "c(selected_count) = 0.5": fill_prefix(SEQUENCE[1:128:2], 0.5),
    "uint64_t selected_count; auto bits = ub.Alloc<uint32_t>(8); bits(0) = 0b110010;"
    "GatherMask(c, a, bits, true, 5, {1, 1, 8, 0}, selected_count)": fill_prefix(1, 4),
    "uint32_t to[] = {2, 8}, from[] = {2, 1}; Broadcast<float, 2, 1>(c, a, to, from)": fill_prefix(
        SEQUENCE[:2].repeat(8)
    ),
    "c(0) = ScalarCast<float, int32_t, RoundMode::CAST_FLOOR>(-1.5f); c(1) = ToFloat(Cast(257.f));"
    "c(2) = ScalarGetSFFValue<1>(8) + max(min(n, 5u), 2u)": fill_prefix(-2, 256, 8),
}

P, Q = np.random.default_rng(1).integers(-(2**31), 2**31, (2, 100), np.int32)
AS_INT16 = "%s.ReinterpretCast<int16_t>()"
INTEGER_CASES = {
    "Add(c, a, b, n)": P + Q,
    "Mul(c, a, b, n)": P * Q,
    "Max(c, a, b, n)": np.maximum(P, Q),
    f"Not({AS_INT16 % 'c'}, {AS_INT16 % 'a'}, 2 * n)": ~P,
    f"Xor({AS_INT16 % 'c'}, {AS_INT16 % 'a'}, {AS_INT16 % 'b'}, 2 * n)": P ^ Q,
    "Power(c, a, 3, n)": P**3,
    "ShiftLeft(c, a, 8, n)": P << 8,
    "ShiftRight(c, a, 8, n)": P >> 8,
    "ShiftRight(c, a, 8, 50, 1, {}, true)": np.r_[(P[:50].astype(int) + 128) >> 8, [0] * 50],
    "ShiftRight(c.ReinterpretCast<uint32_t>(), a.ReinterpretCast<uint32_t>(), 8u, n)": (
        P.view(np.uint32) >> 8
    ),
    # A2 counts these in 16-bit elements.
    "And(c, a, b, 2 * n)": P & Q,
    "Or(c, a, b, n)": np.r_[(P | Q)[:50], [0] * 50],
}


def test_unary_functions_match_numpy(tmp_path):
    kernel = StatementKernel(tmp_path, (f"{call}(c, a, n)" for call in UNARY_FUNCTIONS))
    for call, function in UNARY_FUNCTIONS.items():
        np.testing.assert_allclose(kernel(f"{call}(c, a, n)", X), function(X), 1e-6, err_msg=call)


def test_elementwise_and_select_calls_match_numpy(tmp_path):
    kernel = StatementKernel(tmp_path, SIGNED_CASES)
    for statement, expected in SIGNED_CASES.items():
        actual = kernel(statement, S, Y, Z)
        np.testing.assert_allclose(actual, expected, 1e-6, 1e-6, err_msg=statement)


def test_masks_strides_reductions_and_rearrangements_match_numpy(tmp_path):
    kernel = StatementKernel(tmp_path, SEQUENCE_CASES)
    for statement, expected in SEQUENCE_CASES.items():
        np.testing.assert_array_equal(
            kernel(statement, SEQUENCE, z=INITIAL_OUTPUT), expected, statement
        )


def test_integer_arithmetic_wraps_around(tmp_path):
    kernel = StatementKernel(tmp_path, INTEGER_CASES, "int32")
    for statement, expected in INTEGER_CASES.items():
        np.testing.assert_array_equal(kernel(statement, P, Q), expected, statement)


def test_ascend950_differs_from_a2(tmp_path):
    as_float = "%s.ReinterpretCast<float>()"
    as_uint64 = "%s.ReinterpretCast<uint64_t>()"
    ones = np.ones(P.size, np.float32).view(np.int32)
    cases = {
        "And(c, a, b, n)": P & Q,
        "Neg(c, a, n)": -P,
        f"Max({as_uint64 % 'c'}, {as_uint64 % 'a'}, {as_uint64 % 'b'}, n / 2)": np.maximum(
            P.view(np.uint64), Q.view(np.uint64)
        ).view(np.int32),
        "ReduceMin(c, a, b, n)": np.r_[P.min(), ones[1:]],
        "auto bits = ub.Alloc<uint8_t>(32); Compare(bits, a, b, CMPMODE::LT, n);"
        "Select(c, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, n)": np.minimum(P, Q),
        # A block with no active lane gets the identity.
        f"BlockReduceMax({as_float % 'c'}, {as_float % 'c'}[8], 1, 8, 1, 1, 8)": np.r_[
            np.float32([1, *[-np.inf] * 7]).view(np.int32), ones[8:]
        ],
    }
    kernel = StatementKernel(tmp_path, cases, "int32", soc="ascend950")
    for statement, expected in cases.items():
        np.testing.assert_array_equal(kernel(statement, P, Q, ones), expected, statement)


def test_special_values_follow_the_documents_for_a2(tmp_path):
    x, y = np.zeros((2, 64), np.float32)
    x[:4], y[:4] = (np.nan, -0.0, 0.0, 1), (np.nan, 0.0, -0.0, 2)
    select_unequal = (
        MASK_SETUP + "Compare(bits, a, b, CMPMODE::NE, 64); Duplicate(a, 1.0f, 64);"
        "Select(c, bits, a, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64)"
    )
    cases = {
        select_unequal: [0, 0, 0, 1],
        "Relu(c, a, n)": [np.nan, 0, 0, 1],
        "Max(c, a, b, n)": [np.nan, 0, 0, 2],
        "Min(c, a, b, n)": [np.nan, -0.0, -0.0, 1],
    }
    kernel = StatementKernel(tmp_path, cases)
    for statement, expected in cases.items():
        assert str(kernel(statement, x, y)[:4]) == str(np.float32(expected)), statement


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_exponential_functions_are_correctly_rounded(tmp_path, dtype):
    functions = {"Exp": np.exp, "Tanh": np.tanh, "Sigmoid": SIGNED_UNARY_FUNCTIONS["Sigmoid"]}
    random = np.random.default_rng(4)
    magnitudes = np.r_[10 ** random.uniform(-9, 3, 4000), 0, np.inf, np.nan]
    x = np.r_[magnitudes, -magnitudes].astype(dtype)
    kernel = StatementKernel(tmp_path, (f"{call}(c, a, n)" for call in functions), dtype)
    for call, function in functions.items():
        with np.errstate(over="ignore"):
            expected = function(x.astype(float)).astype(dtype)
        np.testing.assert_array_equal(kernel(f"{call}(c, a, n)", x), expected, call)


@pytest.mark.parametrize(
    "statement", ["Max(c, a, b, n)", "Min(c, b, a, n)", "ReduceMax(c, a, b, n)"]
)
def test_maximum_and_minimum_propagate_nan(tmp_path, statement):
    kernel = StatementKernel(tmp_path, [statement])
    actual = kernel(statement, np.float32([1, np.nan]), np.float32([2, 2]))
    assert np.isnan(actual).sum() == 1


def test_half_sum_uses_pairwise_summation(tmp_path):
    # In a sequential sum, 2048 + 1 would round to 2048 each time.
    by_repeats = "ReduceSum(c, a, b, 1, 4, 1)"
    kernel = StatementKernel(tmp_path, ["ReduceSum(c, a, b, n)", by_repeats], "float16")
    assert kernel(by_repeats, np.float16([2048, 1, 1, 1]).repeat(16))[0] == 2050
    assert kernel("ReduceSum(c, a, b, n)", np.float16([2048, 1, 1, 1]))[0] == 2050
    assert kernel("ReduceSum(c, a, b, n)", np.full(12800, 0.125, np.float16))[0] == 1600
