"""Compares the sample's CPU wheel with torch, on the target interpreter."""

import sys
import tracemalloc

import cann_bench
import numpy as np

assert cann_bench.sqrt(np.float32([4])).tolist() == [2]
assert "torch" not in sys.modules

import torch  # noqa: E402

# cann-bench's tasks allow 0 to 8 dimensions. The last shape exceeds the UB of all cores together.
SHAPES = [(), (0,), (3, 0, 2), (1,), (7, 13), (2, 1, 3, 2, 1, 2, 3, 2), (3, 700_001)]
FLOAT_DTYPES = [torch.float32, torch.float16]


def create_random_bits(shape, dtype):
    """Return random bit patterns, which include NaN, infinity, subnormals and integer overflow."""
    bits = torch.randint(-(2**31), 2**31, shape)
    return bits.to(torch.int16 if dtype.itemsize == 2 else torch.int32).view(dtype)


def assert_equal(actual, expected):
    assert type(actual) is torch.Tensor and actual.is_contiguous()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


torch.manual_seed(0)
for shape in SHAPES:
    for dtype in [*FLOAT_DTYPES, torch.bfloat16, torch.int32]:
        x1, x2 = create_random_bits(shape, dtype), create_random_bits(shape, dtype)
        assert_equal(cann_bench.add(x1=x1, x2=x2), x1 + x2)
    for dtype in FLOAT_DTYPES:
        x = create_random_bits(shape, dtype)
        assert_equal(cann_bench.sqrt(x=x), x.double().sqrt().to(dtype))

x = torch.arange(1, 13).reshape(3, 4).T
assert_equal(cann_bench.cumprod(x, -1), x.cumprod(-1))
assert_equal(cann_bench.cumprod(x.float().requires_grad_(), 0), x.float().cumprod(0))

# A hand-written function takes a torch dtype and a 0-d tensor, and declares its outputs by `const`.
x, out = torch.tensor([1, 2, 3]), torch.empty(3)
cann_bench.numpy_ops.cumprod(x, torch.tensor(0), torch.float32, out)
assert out.tolist() == [1, 2, 6] and (x._version, out._version) == (0, 1)
cann_bench.numpy_ops.inplace_cumprod(x, 0)
assert x.tolist() == [1, 2, 6] and x._version == 1

for x2 in (torch.ones(1), torch.ones(3, dtype=torch.float16)):
    try:
        cann_bench.add(torch.ones(3), x2)
    except cann_bench.numpy_ops.AclnnError as error:
        print("rejected with status", error.status)

# tracemalloc sees NumPy's allocations, from which the binding takes every temporary copy.
x = torch.ones(1_000_000)
array = x.numpy()
tensor_size = 4_000_000
for arguments, options, expected_copy_count in [
    ((x, x), {}, 0),
    ((x, array), {"out": torch.empty_like(x)}, 0),
    ((array, array), {"out": np.empty_like(array)}, 0),
    ((x, torch.ones(1).expand_as(x)), {}, 1),
]:
    tracemalloc.start()
    cann_bench.numpy_ops.add(*arguments, **options)
    _, peak_size = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_size // tensor_size == expected_copy_count, (peak_size, expected_copy_count)
