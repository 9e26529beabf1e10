"""Vector calls with random masks, strides and repeat counts, compared with NumPy."""

import numpy as np
import pytest

from tests.cpu_runtime.kernel_harness import StatementKernel

ELEMENT_COUNT = 8192
CASE_COUNT = 100
# y holds the mask, the repeat count, and the block and repeat strides of dst and of the source.
SETUP = (
    "using T = DTYPE_X; uint64_t mask[] = {b(0), b(1)}; const uint8_t repeats = b(2), "
    "db = b(3), dr = b(4), sb = b(5), sr = b(6);"
)
# Each has the NumPy function of the source's active lanes.
ELEMENTWISE_CALLS = {
    "Abs(c, a, mask, repeats, {db, sb, dr, sr})": np.abs,
    "Muls(c, a, T(3), mask, repeats, {db, sb, dr, sr})": lambda x: 3 * x,
    "Add(c, a, a, mask, repeats, {db, sb, sb, dr, sr, sr})": lambda x: 2 * x,
    "Copy(c, a, mask, repeats, {db, sb, dr, sr})": lambda x: x,
    "Duplicate(c, T(7), mask, repeats, db, dr)": lambda x: np.full_like(x, 7),
}
# Each has its NumPy function, and the number of results in one repeat, or None for pairs.
GROUP_REDUCTIONS = {
    "WholeReduceSum(c, a, mask, repeats, db, sb, sr)": (np.sum, 1),
    "WholeReduceMin(c, a, mask, repeats, db, sb, sr, ReduceOrder::ORDER_ONLY_VALUE)": (np.min, 1),
    "BlockReduceSum(c, a, repeats, mask, db, sb, sr)": (np.sum, 8),
    "BlockReduceMax(c, a, repeats, mask, db, sb, sr)": (np.max, 8),
    "PairReduceSum(c, a, repeats, mask, db, sb, sr)": (np.sum, None),
}
TOTAL_REDUCTIONS = {
    "ReduceSum(c, a, ub.Alloc<T>(64), mask, repeats, sr)": np.sum,
    "ReduceMax(c, a, ub.Alloc<T>(64), mask, repeats, sr)": np.max,
}


class RandomCase:
    def __init__(self, generator, dtype):
        self.x = generator.integers(-4, 5, ELEMENT_COUNT).astype(dtype)
        self.lane_count = 256 // self.x.itemsize
        last_lane = generator.integers(self.lane_count)
        self.is_active = generator.random(self.lane_count) < generator.choice([0.1, 0.6, 1])
        self.is_active[last_lane] = True
        self.is_active[last_lane + 1 :] = generator.random() < 0.3
        self.repeat_count = generator.integers(1, 6)
        target_block_stride = generator.integers(1, 4)
        self.target_strides = target_block_stride, 8 * target_block_stride + generator.integers(3)
        self.source_strides = generator.integers(4), generator.choice([0, 1, 8, 8, 13])

    def run_statement(self, kernel, statement):
        bits = np.pad(self.is_active, (0, 128 - self.lane_count))
        mask = np.packbits(bits, bitorder="little").view(np.uint64)
        parameters = np.uint64([self.repeat_count, *self.target_strides, *self.source_strides])
        return kernel(SETUP + statement, self.x, np.concatenate([mask, parameters]))

    def get_indexes(self, block_stride, repeat_stride):
        """The element index of each lane, with one row for each repeat."""
        block_length = self.lane_count // 8
        block, offset = np.divmod(np.arange(self.lane_count), block_length)
        repeat = np.arange(self.repeat_count)[:, None]
        return (repeat * repeat_stride + block * block_stride) * block_length + offset


@pytest.fixture(scope="module", params=["float32", "float16"])
def dtype(request):
    return request.param


@pytest.fixture(scope="module")
def kernel(tmp_path_factory, dtype):
    calls = [*ELEMENTWISE_CALLS, *GROUP_REDUCTIONS, *TOTAL_REDUCTIONS]
    statements = [SETUP + call for call in calls]
    directory = tmp_path_factory.mktemp("addressing")
    return StatementKernel(directory, statements, f"{dtype} uint64 {dtype}")


@pytest.fixture(scope="module")
def cases(dtype):
    generator = np.random.default_rng(0)
    return [RandomCase(generator, dtype) for _ in range(CASE_COUNT)]


@pytest.mark.parametrize("statement", ELEMENTWISE_CALLS)
def test_elementwise_call_writes_only_its_active_lanes(kernel, cases, statement):
    for case in cases:
        source = case.x[case.get_indexes(*case.source_strides)[:, case.is_active]]
        target_indexes = case.get_indexes(*case.target_strides)[:, case.is_active]
        expected = np.zeros_like(case.x)
        expected[target_indexes] = ELEMENTWISE_CALLS[statement](source)
        np.testing.assert_array_equal(case.run_statement(kernel, statement), expected)


@pytest.mark.parametrize("statement", GROUP_REDUCTIONS)
def test_group_reduction_writes_only_groups_with_active_lanes(kernel, cases, statement):
    reduce, result_count = GROUP_REDUCTIONS[statement]
    for case in cases:
        group_count = result_count or case.lane_count // 2
        shape = (case.repeat_count, group_count, -1)
        source = case.x[case.get_indexes(*case.source_strides)].reshape(shape)
        is_inactive = np.tile(~case.is_active, case.repeat_count).reshape(shape)
        results = reduce(np.ma.array(source, dtype=float, mask=is_inactive), axis=2).filled(0)
        expected = np.zeros_like(case.x)
        rows = expected.reshape(-1, group_count)
        rows[:: case.target_strides[0]][: case.repeat_count] = results
        np.testing.assert_array_equal(case.run_statement(kernel, statement), expected)


@pytest.mark.parametrize("statement", TOTAL_REDUCTIONS)
def test_total_reduction_reads_only_its_active_lanes(kernel, cases, statement):
    for case in cases:
        source = case.x[case.get_indexes(1, case.source_strides[1])[:, case.is_active]]
        assert case.run_statement(kernel, statement)[0] == TOTAL_REDUCTIONS[statement](source)
