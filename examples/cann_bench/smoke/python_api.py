"""Calls each operator through the installed wheel, and compares it with NumPy."""

import cann_bench
import numpy as np


def call_operator(function, array, *arguments):
    """A device build takes NPU tensors, and a CPU build takes arrays."""
    if not hasattr(cann_bench, "_C"):
        return function(array, *arguments)
    import torch
    import torch_npu  # noqa: F401  (it adds the NPU to torch)

    return function(torch.from_numpy(array).npu(), *arguments).cpu().numpy()


x = np.random.default_rng(0).uniform(0.5, 2, (7, 13)).astype(np.float32)
for name, actual, expected in [
    ("add", call_operator(lambda x: cann_bench.add(x, x), x), x + x),
    ("sqrt", call_operator(cann_bench.sqrt, x), np.sqrt(x)),
    ("cumprod", call_operator(cann_bench.cumprod, x, -1), np.cumprod(x, -1)),
]:
    np.testing.assert_allclose(actual, expected, rtol=1e-5, err_msg=name)
print("test pass")
