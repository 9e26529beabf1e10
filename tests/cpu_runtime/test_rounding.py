"""Casts and 16-bit arithmetic, against NumPy and against exact fractions."""

import math
from bisect import bisect_left
from fractions import Fraction

import numpy as np
import pytest

from tests.cpu_runtime.kernel_harness import StatementKernel

MODES = ("NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD")
CASTS = {mode: f"Cast(c, a, RoundMode::CAST_{mode}, n)" for mode in MODES}
ALL_BIT_PATTERNS = np.arange(1 << 16, dtype=np.uint16)
INTEGER_ROUNDING_FUNCTIONS = {
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ROUND": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "TRUNC": np.trunc,
}


def widen_to_float32(bits, dtype):
    if dtype == "float16":
        return bits.view(np.float16).astype(np.float32)
    return (bits.astype(np.uint32) << 16).view(np.float32)


def build_cast_function(directory, source_dtype, target_dtype):
    kernel = StatementKernel(
        directory, CASTS.values(), f"{source_dtype} {source_dtype} {target_dtype}"
    )
    storage_dtype = "uint16" if target_dtype == "bfloat16" else target_dtype

    def run_cast(mode, values):
        chunks = np.array_split(values, values.size // 4096 + 1)
        results = [
            kernel(CASTS[mode], chunk, z=np.zeros(chunk.size, storage_dtype)) for chunk in chunks
        ]
        return np.concatenate(results)

    return run_cast


def select_neighbour(mode, value, lower, upper, is_lower_even):
    """Return `lower` or `upper`: the result of rounding the inexact `value` in `mode`."""
    toward_zero, away_from_zero = (lower, upper) if value > 0 else (upper, lower)
    even, odd = (lower, upper) if is_lower_even else (upper, lower)
    directed_results = {"FLOOR": lower, "CEIL": upper, "TRUNC": toward_zero, "ODD": odd}
    if mode in directed_results:
        return directed_results[mode]
    midpoint = (Fraction(lower) + Fraction(upper)) / 2
    if value != midpoint:
        return upper if value > midpoint else lower
    return away_from_zero if mode == "ROUND" else even


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrowing_rounds_according_to_the_mode(tmp_path, dtype):
    grid = widen_to_float32(ALL_BIT_PATTERNS, dtype)
    grid = np.unique(grid[np.isfinite(grid)]).astype(float)
    random = np.random.default_rng(1)
    indices = np.r_[random.integers(0, grid.size - 1, 600), grid.size // 2 + np.arange(-3, 3)]
    offsets = np.array([[0], [0.25], [0.5], [0.75]])
    values = np.float32(grid[indices] + offsets * (grid[indices + 1] - grid[indices])).ravel()
    run_cast = build_cast_function(tmp_path, "float32", dtype)
    representable_values = grid.tolist()

    def round_exactly(mode, value):
        upper_index = bisect_left(representable_values, value)
        upper = representable_values[upper_index]
        if upper == value:
            return value
        lower = representable_values[upper_index - 1]
        zero_index = len(representable_values) // 2
        is_lower_even = (upper_index - 1 - zero_index) % 2 == 0
        return select_neighbour(mode, Fraction(value), lower, upper, is_lower_even)

    # The device has only these for bfloat16.
    for mode in MODES if dtype == "float16" else INTEGER_ROUNDING_FUNCTIONS:
        actual = widen_to_float32(run_cast(mode, values).view(np.uint16), dtype)
        assert actual.tolist() == [round_exactly(mode, value) for value in values.tolist()], mode


def test_narrowing_to_half_matches_numpy_over_the_full_range(tmp_path):
    values = np.random.default_rng(2).integers(0, 1 << 32, 50_000, np.uint32).view(np.float32)
    values = np.r_[values, np.float32([65504, 65519.99, 65520, np.inf, -np.inf, np.nan, 2**-25])]
    with np.errstate(all="ignore"):
        expected = values.astype(np.float16)
    run_cast = build_cast_function(tmp_path, "float32", "float16")
    np.testing.assert_array_equal(run_cast("RINT", values), expected)
    assert run_cast("TRUNC", np.float32([1e9, -1e9, np.inf])).tolist() == [65504, -65504, np.inf]
    assert run_cast("CEIL", np.float32([1e9, -1e9, 1e-30])).tolist() == [np.inf, -65504, 2**-24]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_widening_is_exact_for_every_value(tmp_path, dtype):
    actual = build_cast_function(tmp_path, dtype, "float32")("NONE", ALL_BIT_PATTERNS)
    np.testing.assert_array_equal(actual, widen_to_float32(ALL_BIT_PATTERNS, dtype))


@pytest.mark.parametrize(
    ("source_dtype", "target_dtype"),
    [("float32", "int32"), ("float32", "int64"), ("float16", "int8"), ("float16", "uint8")],
)
def test_casts_to_integers_round_and_then_saturate(tmp_path, source_dtype, target_dtype):
    values = np.r_[np.arange(-300, 300, 0.25), 6e4, -6e4, np.inf, -np.inf, np.nan].astype(
        source_dtype
    )
    run_cast = build_cast_function(tmp_path, source_dtype, target_dtype)
    limits = np.iinfo(target_dtype)
    for mode, round_to_integer in INTEGER_ROUNDING_FUNCTIONS.items():
        rounded = round_to_integer(values.astype(float)).tolist()
        expected = [0 if math.isnan(x) else min(max(x, limits.min), limits.max) for x in rounded]
        assert run_cast(mode, values).tolist() == expected, mode


def test_cast_from_float_to_float_rounds_to_integers(tmp_path):
    values = np.float32([*np.arange(-3, 3, 0.25), 1e20])
    run_cast = build_cast_function(tmp_path, "float32", "float32")
    for mode, round_to_integer in INTEGER_ROUNDING_FUNCTIONS.items():
        np.testing.assert_array_equal(run_cast(mode, values), round_to_integer(values), mode)


def test_int64_to_float_rounds_once(tmp_path):
    tie = 2**60 + 2**36
    values = np.int64([tie - 1, tie, tie + 1, -tie - 1])
    run_cast = build_cast_function(tmp_path, "int64", "float32")
    low, high = 2**60, 2**60 + 2**37
    assert run_cast("RINT", values).tolist() == [low, low, high, -high]
    assert run_cast("ROUND", values).tolist() == [low, high, high, -high]
    assert run_cast("FLOOR", values).tolist() == [low, low, low, -high]


def test_narrower_integers_saturate(tmp_path):
    actual = build_cast_function(tmp_path, "int64", "int32")(
        "NONE", np.int64([5, -5, 2**31, -(2**63)])
    )
    assert actual.tolist() == [5, -5, 2**31 - 1, -(2**31)]


def test_int32_to_half_applies_the_dequantization_scale(tmp_path):
    statement = "SetDeqScale(half(0.5)); Cast(c, a, RoundMode::CAST_NONE, n)"
    kernel = StatementKernel(tmp_path, [statement], "int32 int32 float16")
    assert kernel(statement, np.int32([3, -100000]), z=np.float16([0, 0])).tolist() == [1.5, -49984]


def test_half_arithmetic_rounding_matches_numpy(tmp_path):
    elementwise_loop = "for (uint32_t i = 0; i < n; ++i) c.SetValue(i, %s)"
    cases = {
        "Add(c, a, b, n)": np.add,
        "Mul(c, a, b, n)": np.multiply,
        "Div(c, a, b, n)": np.divide,
        "Sqrt(c, a, n)": lambda x, _: np.sqrt(x),
        "constexpr half tenth = 0.1; Muls(c, a, tenth, n)": lambda x, _: x * np.float16(0.1),
        elementwise_loop % "a(i) * b(i) - a(i)": lambda x, y: x * y - x,
        elementwise_loop % "a(i) < b(i) ? -a(i) : b(i)": lambda x, y: np.where(x < y, -x, y),
    }
    x, y = np.random.default_rng(3).integers(0, 1 << 16, (2, 9000), np.uint16).view(np.float16)
    kernel = StatementKernel(tmp_path, cases, "float16")
    for statement, reference_function in cases.items():
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(
                kernel(statement, x, y), reference_function(x, y), statement
            )
