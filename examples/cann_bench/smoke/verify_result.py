"""Compares a case's output with the expected output: verify_result.py OUTPUT GOLDEN."""

import math
import sys
from pathlib import Path

from trials import read_trials

RELATIVE_TOLERANCES = {"float32": 1e-6, "float16": 1e-3}


def find_first_mismatch(trial, output, golden):
    if output == golden:
        return None
    tolerance = RELATIVE_TOLERANCES.get(trial.dtype, 0)
    actual, expected = trial.layout.unpack(output), trial.layout.unpack(golden)
    for index in range(trial.element_count):
        if not math.isclose(actual[index], expected[index], rel_tol=tolerance):
            return f"{trial}: element {index} is {actual[index]}, expected {expected[index]}"
    return None


def main(output_path, golden_path):
    output, golden = Path(output_path).read_bytes(), Path(golden_path).read_bytes()
    if len(output) != len(golden):
        sys.exit(f"The output has {len(output)} bytes, expected {len(golden)}.")
    mismatches = []
    start = 0
    for trial in read_trials():
        end = start + trial.layout.size
        mismatches.append(find_first_mismatch(trial, output[start:end], golden[start:end]))
        start = end
    if any(mismatches):
        sys.exit("\n".join(filter(None, mismatches)))
    print(f"test pass: {len(mismatches)} trials")


if __name__ == "__main__":
    main(*sys.argv[1:])
