"""Access to the memory of torch CPU tensors. Added by cannpkg; runs on Python 3.8.

This module never imports torch: a caller that passes a tensor has imported it already. It uses
data pointers, since `Tensor.numpy()` rejects bfloat16 and needs a NumPy that matches torch's build.
"""

from __future__ import annotations

import math
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

# CANN packs several elements of these into a byte, while torch stores one in each byte.
_PACKED_DTYPE_NAMES = ("uint1", "int2", "int4")


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_dtype(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "dtype", ()))


def get_dtype_name(dtype: Any) -> str | None:
    """Return NumPy's name for a torch dtype, or None if CANN lays out that dtype differently."""
    name = str(dtype).rpartition(".")[2]
    return None if name in _PACKED_DTYPE_NAMES else name


def view_as_array(tensor: Any) -> np.ndarray:
    """Return an array of untyped elements that shares the memory of `tensor`.

    The array is read-only if writing to it would not update each element of `tensor` separately.
    """
    _check_is_dense_cpu_tensor(tensor)
    shape = tuple(tensor.shape)
    item_size = tensor.element_size()
    if 0 in shape:
        return np.empty(shape, f"V{item_size}")
    # torch defers conjugation and negation: until resolved, the memory has the original values.
    is_deferred = tensor.is_conj() or tensor.is_neg()
    if is_deferred:
        tensor = tensor.resolve_conj().resolve_neg()
    address = tensor.data_ptr()
    strides = tensor.stride()
    if not address:
        raise TypeError(f"the {type(tensor).__name__} has no storage")
    is_expanded = any(shape[axis] > 1 for axis, stride in enumerate(strides) if stride == 0)
    interface = {
        "version": 3,
        "shape": shape,
        "strides": tuple(stride * item_size for stride in strides),
        "typestr": f"|V{item_size}",
        "data": (address, is_deferred or is_expanded),
    }
    # The array references this object, which keeps the tensor alive.
    return np.asarray(SimpleNamespace(__array_interface__=interface, tensor=tensor))


def allocate_tensor(shape: list[int], dtype_name: str, padding_count: int) -> Any:
    """Return an uninitialised CPU tensor whose storage has `padding_count` extra elements."""
    torch = sys.modules["torch"]
    dtype = getattr(torch, dtype_name, None)
    if not is_dtype(dtype) or get_dtype_name(dtype) is None:
        raise TypeError(f"torch {torch.__version__} has no equivalent of CANN's {dtype_name}")
    return torch.empty(math.prod(shape) + padding_count, dtype=dtype, device="cpu").resize_(shape)


def mark_modified(tensor: Any) -> None:
    """Make `backward()` fail if it needs the values that `tensor` had before it was written."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def _check_is_dense_cpu_tensor(tensor: Any) -> None:
    if not tensor.is_cpu:
        raise TypeError(
            f"expected a CPU tensor, got one on device {tensor.device}. This package was built "
            "with the CPU toolkit: pass tensor.cpu(), or rebuild it with --toolkit=cann"
        )
    if tensor.is_nested or tensor.layout != sys.modules["torch"].strided:
        layout = "a nested tensor" if tensor.is_nested else f"layout {tensor.layout}"
        raise TypeError(f"expected a dense tensor, got {layout}")
