"""Checks the binding of ../project with torch tensors, on the target interpreter.

Importing torch takes seconds, so one process runs every check. It prints each check's name.
"""

import warnings
from contextlib import contextmanager

import numpy as np
import torch
from mixed_ops import numpy_ops as ops


def assert_equal(actual, expected):
    assert type(actual) is torch.Tensor, type(actual)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@contextmanager
def assert_raises(error_type, expected_message):
    try:
        yield
    except error_type as error:
        assert expected_message in str(error), error
    else:
        raise AssertionError(f"expected {error_type.__name__}: {expected_message}")


def create_matrix():
    return torch.arange(6, dtype=torch.float32).reshape(2, 3)


def check_outputs_are_ordinary_tensors():
    x = create_matrix()
    y, count = ops.blend(x=x, bias=None, shifts=[1])
    assert_equal(y, 2 * x + 1)
    assert_equal(count, torch.tensor([6], dtype=torch.int32))
    assert y.is_contiguous() and y._base is None
    assert y.resize_(1000).shape == (1000,)


def check_outputs_ignore_the_default_device():
    x = create_matrix()
    with torch.device("meta"):
        y, _ = ops.blend(x, shifts=[])
    assert_equal(y, 2 * x)


def check_input_layouts():
    x = create_matrix()
    views = [x.T, x[1], x[:, 1], x[:, ::2], x[:1].expand(4, 3), x[1, 2], x[:0], x.T[:, :0]]
    views.append(torch.complex(x, x + 1).conj().imag)
    views.append(torch.frombuffer(bytearray(9), dtype=torch.float32, offset=1))
    for view in views:
        y, _ = ops.blend(view, view, shifts=[])
        assert_equal(y, 3 * view)
        assert y.is_contiguous()
    assert_equal(x, create_matrix())


def check_nan_input_is_not_reported_as_modified():
    x = torch.tensor([float("nan")]).expand(3)
    assert_equal(ops.blend(x, shifts=[])[0], x)


def check_bfloat16():
    x = torch.tensor([[1.5, -2], [float("inf"), 3e38]], dtype=torch.bfloat16)
    out = torch.empty_like(x)
    assert ops.copy_bits(x.T, out=out) is out
    assert_equal(out, x.T)
    array = ops.copy_bits(x[0], out=np.empty(2, ops.bfloat16))
    assert array.view(np.uint16).tolist() == [0x3FC0, 0xC000]


def check_mixed_arguments():
    x = create_matrix()
    assert_equal(ops.blend(x.numpy(), x, shifts=[])[0], 3 * x)
    assert_equal(ops.blend(x, x.numpy(), shifts=torch.tensor([1, 2]))[0], 3 * x + 3)
    y, _ = ops.blend(x.numpy(), lambda_=torch.tensor(3.0), shifts=[])
    assert type(y) is np.ndarray and y.tolist() == (3 * x).tolist()


def check_output_arguments():
    x = create_matrix()
    buffer = torch.zeros(2, 6)
    count = np.zeros(1, np.int32)
    out = (buffer[:, ::2], count)
    y, returned_count = ops.blend(x, shifts=[], out=out)
    assert y is out[0] and returned_count is count and count.tolist() == [6]
    assert_equal(buffer[:, ::2], 2 * x)
    assert not buffer[:, 1::2].any()


def check_tensor_list_and_inplace_output():
    total = torch.tensor([1, 2], dtype=torch.int32)
    parts = (total * 10, np.array([100, 200], np.int32), total)
    assert ops.add_into(total, parts) is total
    assert total.tolist() == [112, 224]
    matrix = torch.ones(2, 2, dtype=torch.int32)
    ops.add_into(matrix[:, 1], [total])
    assert matrix.tolist() == [[1, 113], [1, 225]]


def check_autograd():
    weight = torch.nn.Parameter(create_matrix())
    hidden = weight * 1
    loss = (hidden * hidden).sum()
    y, count = ops.blend(hidden, weight, shifts=[])
    assert_equal(y, 3 * create_matrix())
    assert not y.requires_grad
    loss.backward(retain_graph=True)
    assert_equal(weight.grad, 2 * create_matrix())

    ops.blend(y, shifts=[], out=(hidden, count))
    with assert_raises(RuntimeError, "modified by an inplace operation"):
        loss.backward()


def check_inference_mode():
    with torch.inference_mode():
        total = torch.ones(2, dtype=torch.int32)
        assert ops.add_into(total, [total]).tolist() == [2, 2]


def check_error_messages():
    x = create_matrix()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nested = torch.nested.nested_tensor([x, x[:1]])
    for bias, expected_message in [
        (x.to("meta"), "expected a CPU tensor, got one on device meta"),
        (x.to_sparse(), "expected a dense tensor, got layout torch.sparse_coo"),
        (nested, "expected a dense tensor, got a nested tensor"),
        (x.to(torch.uint8).view(torch.bits8), "CANN has no dtype like torch.bits8"),
        (x.to(torch.uint8).view(torch.int4), "CANN has no dtype like torch.int4"),
    ]:
        with assert_raises(TypeError, f"bias of aclnnBlend: {expected_message}"):
            ops.blend(x, bias, shifts=[])
    with assert_raises(ops.AclnnError, "int64"):
        ops.blend(x.long(), shifts=[])
    total = torch.ones(1, dtype=torch.int32).expand(2)
    with assert_raises(ValueError, "total of aclnnAddInto: the operator writes to this argument"):
        ops.add_into(total, [total])
    assert total.tolist() == [1, 1]


if __name__ == "__main__":
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
            print(name)
