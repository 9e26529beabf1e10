"""Add, Sqrt and Cumprod in Ascend C: on NPU tensors, or CPU tensors and arrays in a CPU build."""

# cann-bench treats every public callable as an operator, so all other names are private.
from importlib import import_module as _import_module

try:
    _import_module("._C", __name__)  # Importing _C registers the operators with torch.
except ModuleNotFoundError:
    from . import _arrays as _operators
else:
    _operators = _import_module("torch").ops.cann_bench


# cann-bench passes arguments by keyword, with the names in the task's schema.
def add(x1, x2):
    """x1 + x2, for float32, float16, bfloat16 or int32 tensors of one shape and dtype."""
    return _operators.add(x1, x2)


def sqrt(x):
    """The square root of each element of a float32 or float16 tensor."""
    return _operators.sqrt(x)


def cumprod(x, dim):
    """The running product along `dim` of an int64, int32 or float32 tensor, in the same dtype."""
    return _operators.cumprod(x, dim)
