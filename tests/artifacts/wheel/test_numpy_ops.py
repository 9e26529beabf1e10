"""The generated binding, in the wheel of a project that has no Python code."""

import pytest

from tests.artifacts.wheel.wheels import (
    build_wheel,
    find_wheel,
    make_project,
    run_on_target,
    run_target_script,
    unpack_wheel,
)

PRELUDE = """
import numpy as np
from mixed_ops import numpy_ops as ops
x = np.arange(6, dtype=np.float32).reshape(2, 3)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("numpy")
    return unpack_wheel(build_wheel(make_project(directory)), directory / "site")


def run_snippet(site, *lines):
    return run_on_target(site, PRELUDE + "\n".join(lines)).stdout.splitlines()


def test_function_supports_attributes_optional_inputs_and_multiple_outputs(site):
    assert run_snippet(
        site,
        "import inspect; print(inspect.signature(ops.blend))",
        "y, count = ops.blend(x, shifts=[])",
        "print(y.tolist(), y.dtype, count, count.dtype)",
        "print(ops.blend(x.T, x.T, 0.5, (10, 20), 'minus')[0].tolist())",
    ) == [
        "(x, bias=None, lambda_=2, shifts=Ellipsis, sign='plus', *, out=None)",
        "[[0.0, 2.0, 4.0], [6.0, 8.0, 10.0]] float32 [6] int32",
        "[[30.0, 31.5], [30.5, 32.0], [31.0, 32.5]]",
    ]


def test_out_arguments_are_filled_and_returned(site):
    assert run_snippet(
        site,
        "buffer, count = np.zeros((2, 6), np.float32), np.zeros(1, np.int32)",
        "results = ops.blend(x, shifts=[1], out=(buffer[:, ::2], count))",
        "print(results[1] is count, buffer[0], count)",
    ) == ["True [1. 0. 3. 0. 5. 0.] [6]"]


def test_function_supports_dynamic_input_and_inplace_output(site):
    assert run_snippet(
        site,
        "total = np.array([1, 2], np.int32)",
        "print(ops.add_into(total, [total, total * 10]) is total, total)",
    ) == ["True [12 24]"]


def test_inputs_keep_values_when_output_overlaps_them(site):
    assert run_snippet(
        site,
        "total = np.array([1, 2], np.int32)",
        "print(ops.add_into(total, [total * 10, total]))",
        "row = x.reshape(-1)",
        "ops.blend(row[:-1], shifts=[], out=(row[1:], np.zeros(1, np.int32)))",
        "print(row)",
    ) == ["[12 24]", "[0. 0. 2. 4. 6. 8.]"]


def test_writes_to_undeclared_output_are_visible_to_caller(site):
    # This is the call that a hand-written function with a `const aclTensor* out` makes.
    assert run_snippet(
        site,
        "def copy_bits(*tensors):",
        "    views = [tensor.view(ops.bfloat16) for tensor in tensors]",
        "    arguments = [ops._acl.Argument('', 'aclTensor', 2, False, view) for view in views]",
        "    ops._acl.call_function('aclnnCopyBits', arguments)",
        "bits = np.arange(4, dtype=np.uint16)",
        "copy_bits(bits[::-1], bits); print(bits)",
        "copy_bits(np.uint16([8, 9]), bits[::2]); print(bits)",
    ) == ["[3 2 1 0]", "[8 2 9 0]"]


def test_read_only_unaligned_and_scalar_inputs_are_accepted(site):
    assert run_snippet(
        site,
        "print(ops.blend(np.frombuffer(x.tobytes(), np.float32), shifts=[])[0])",
        "unaligned = np.frombuffer(bytearray(b'?' + x.tobytes()), np.float32, offset=1)",
        "print(ops.blend(unaligned, np.broadcast_to(x[0, 1], 6), shifts=[])[0])",
        "print(repr(ops.blend(np.float32(4), shifts=[])[0]))",
    ) == ["[ 0.  2.  4.  6.  8. 10.]", "[ 1.  3.  5.  7.  9. 11.]", "array(8., dtype=float32)"]


def test_torch_tensors_are_accepted(site):
    assert run_target_script(site, "torch_binding.py").stdout.endswith("check_error_messages\n")


def test_bfloat16_needs_no_other_library(site):
    assert run_snippet(
        site,
        "bits = np.array([0x3F80, 0xC000], np.uint16).view(ops.bfloat16)",
        "print(ops.copy_bits(bits, out=np.empty_like(bits)).view(np.uint16))",
    ) == ["[16256 49152]"]


def test_errors_name_function_and_cause(site):
    expected_errors = {
        "ops.blend(x)": "TypeError aclnnBlend needs the argument shifts",
        "ops.blend(x, shifts=[0.5])": "TypeError shifts of aclnnBlend",
        "ops.blend(x.astype('>f4'), shifts=[])": "TypeError x of aclnnBlend: CANN has no dtype",
        "ops.blend(x, shifts=[], out=x)": "TypeError out must be a tuple of y, count",
        "ops.blend(x.astype(np.int8), shifts=[])": "AclnnError aclnnBlendGetWorkspaceSize failed",
        "ops.copy_bits(np.zeros(1, ops.bfloat16))": "pass them in `out`",
        "ops.add_into(np.int32(1), [np.int32(1)])": "ValueError total of aclnnAddInto",
    }
    template = "try: {}\nexcept Exception as e: print(type(e).__name__, *str(e).split())"
    lines = run_snippet(site, *map(template.format, expected_errors))
    for line, expected in zip(lines, expected_errors.values(), strict=True):
        assert expected in line


def test_kernel_failure_does_not_affect_next_call(site):
    failure, result = run_snippet(
        site,
        "try: ops.blend(x, shifts=[1000])",
        "except ops.AclnnError as error: print(*str(error).split())",
        "print(ops.blend(x, shifts=[1])[1])",
    )
    assert "the shift is too large" in failure
    assert result == "[6]"


def test_two_cpu_wheels_work_in_one_process(site, sample_dist, tmp_path):
    assert run_snippet(
        f"{site}:{unpack_wheel(find_wheel(sample_dist), tmp_path)}",
        "print(ops.blend(x, shifts=[1])[0][1])",
        "import cann_bench",
        "print(cann_bench.add(x, x)[1], ops.blend(x, shifts=[2])[0][1])",
    ) == ["[ 7.  9. 11.]", "[ 6.  8. 10.] [ 8. 10. 12.]"]


def test_soc_mismatch_is_detected_with_cpu_runtime(site):
    result = run_on_target(site, "import mixed_ops", {"SOC_VERSION": "ascend910b"}, status=1)
    assert "built for ascend910_93, but this machine is ascend910b" in result.stderr
