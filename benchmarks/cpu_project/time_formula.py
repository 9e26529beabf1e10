"""time_formula.py FORMULA DTYPE ROWS COLUMNS: prints the kernel's seconds, NumPy's, and the peak
memory of the kernel's first call as a multiple of its tensors. Runs on the target interpreter.
"""

import re
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
from row_ops import numpy_ops


def compute_softmax(x, _):
    exponentials = np.exp(x - x.max(1, keepdims=True))
    return exponentials / exponentials.sum(1, keepdims=True)


# In the order of RowFormula.
FORMULAS = {
    "add": np.add,
    "gelu": lambda x, _: 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x))),
    "sum": lambda x, _: x.sum(1),
    "max": lambda x, _: x.max(1),
    "rms_norm": lambda x, _: x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6),
    "softmax": compute_softmax,
    "cumsum": lambda x, _: x.cumsum(1),
}


def read_peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(name, dtype, row_count, row_length):
    x, y = np.random.default_rng(0).random((2, int(row_count), int(row_length))).astype(dtype)
    expected = FORMULAS[name](x.astype(float), y)
    z = np.ones(expected.shape, dtype)

    def run_kernel():
        numpy_ops.rows(x, y, list(FORMULAS).index(name), out=z)

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    initial_bytes = read_peak_bytes()
    run_kernel()
    tensor_bytes = x.nbytes + z.nbytes + (y.nbytes if name == "add" else 0)
    memory_factor = 1 + (read_peak_bytes() - initial_bytes) / tensor_bytes
    np.testing.assert_allclose(z, expected, 2e-3, 1e-6)

    timers = [timeit.Timer(run_kernel), timeit.Timer(lambda: FORMULAS[name](x, y))]
    rounds = [[timer.timeit(1) for timer in timers] for _ in range(15)]
    print(*map(statistics.median, zip(*rounds, strict=True)), memory_factor)


main(*sys.argv[1:])
