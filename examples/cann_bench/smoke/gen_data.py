"""Writes the inputs and the expected outputs for one operator: gen_data.py add|sqrt|cumprod."""

import math
import operator
import random
import struct
import sys
from itertools import accumulate
from pathlib import Path

from trials import TRIAL_LIST_PATH, Trial

# Empty, one element, not a multiple of 32 bytes, and larger than the UB.
SHAPES = [(0,), (3, 0, 2), (1,), (7, 13), (3, 100_003)]
ELEMENTWISE_TRIALS = [Trial(dtype, shape) for dtype in ("float32", "float16") for shape in SHAPES]
FLOAT_VALUES = [number / 16 for number in range(1, 1000)]


def generate_add_trials():
    for trial in ELEMENTWISE_TRIALS:
        x1, x2 = (random.choices(FLOAT_VALUES, k=trial.element_count) for _ in range(2))
        yield trial, [x1, x2], map(operator.add, x1, x2)
    for shape in SHAPES:
        trial = Trial("int32", shape)
        # Above 2**24, a sum that was computed in float would differ.
        x1, x2 = (random.choices(range(-(2**30), 2**30), k=trial.element_count) for _ in range(2))
        yield trial, [x1, x2], map(operator.add, x1, x2)
    for shape in SHAPES:
        trial = Trial("bfloat16", shape)
        # These operands are exact in 8 significant bits. Many of their sums must be rounded.
        x1, x2 = (random.choices(FLOAT_VALUES[:256], k=trial.element_count) for _ in range(2))
        operands = [map(encode_bfloat16, x1), map(encode_bfloat16, x2)]
        yield trial, operands, map(encode_bfloat16, map(operator.add, x1, x2))


def encode_bfloat16(value: float) -> int:
    """Return the bit pattern of the bfloat16 nearest to `value`, with ties to even."""
    (bits,) = struct.unpack("I", struct.pack("f", value))
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def generate_sqrt_trials():
    for trial in ELEMENTWISE_TRIALS:
        x = random.choices(FLOAT_VALUES, k=trial.element_count)
        yield trial, [x], map(math.sqrt, x)


def generate_cumprod_trials():
    for dtype in ("int64", "int32", "float32"):
        for shape, dim in [
            ((3, 0), 1),
            ((1,), 0),
            *(((3, 5, 7), dim) for dim in range(-3, 3)),
            ((2, 30_001), 0),
            ((60_001,), -1),
        ]:
            trial = Trial(dtype, shape, dim)
            # A long product stays in range only if its factors are 1 and -1.
            factors = [1, -1, 2, 3] if shape[dim] < 10 else [1, -1]
            x = random.choices(factors, k=trial.element_count)
            yield trial, [x], compute_cumprod(x, shape, dim % len(shape))


def compute_cumprod(values, shape, dim):
    products = list(values)
    stride = math.prod(shape[dim + 1 :])
    block_length = math.prod(shape[dim:])
    for block_start in range(0, len(values), block_length or 1):
        for column_start in range(block_start, block_start + stride):
            column = slice(column_start, block_start + block_length, stride)
            products[column] = accumulate(values[column], operator.mul)
    return products


# Each generator yields a trial, the values of its operands, and the values of its expected output.
GENERATORS = {
    "add": generate_add_trials,
    "sqrt": generate_sqrt_trials,
    "cumprod": generate_cumprod_trials,
}


def main(operator_name):
    random.seed(operator_name)
    lines, inputs, golden = [], [], []
    for trial, operands, expected in GENERATORS[operator_name]():
        lines.append(trial.format_line())
        inputs += [trial.layout.pack(*operand) for operand in operands]
        golden.append(trial.layout.pack(*expected))
    for directory in ("input", "output"):
        Path(directory).mkdir(exist_ok=True)
    TRIAL_LIST_PATH.write_text("".join(lines))
    Path("input/input.bin").write_bytes(b"".join(inputs))
    Path("output/golden.bin").write_bytes(b"".join(golden))


if __name__ == "__main__":
    main(sys.argv[1])
