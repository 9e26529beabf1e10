"""NumPy arrays and torch tensors as memory for a kernel. Added by cannpkg; runs on Python 3.8.

The CPU toolkit's device memory is host memory, so a kernel normally uses the caller's own buffer.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import torch_tensors
from .build_info import DTYPES

try:
    import ml_dtypes

    BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
except ImportError:
    BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

DTYPE_NAMES = {number: name for name, number in DTYPES.items()}

# As with aclrtMalloc, at least this many bytes follow each buffer that is allocated here.
_PADDING_COUNT = 64
# Elements are copied and compared as bit patterns, so that a NaN equals itself.
_BIT_DTYPES = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class HostTensor:
    """One tensor argument. `buffer` is the contiguous array that the kernel reads and writes."""

    def __init__(self, value: Any, is_output: bool = False) -> None:
        self.value = value
        self.is_output = is_output
        self.is_torch = torch_tensors.is_tensor(value)
        if self.is_torch:
            self.dtype_number = get_dtype_number(value.dtype)
            array = torch_tensors.view_as_array(value)
        else:
            array = np.asarray(value)
            self.dtype_number = get_dtype_number(array.dtype)
        self._array = array.view(_BIT_DTYPES.get(array.itemsize, f"V{array.itemsize}"))
        flags = self._array.flags
        self.is_writable = flags.writeable and (self.is_torch or isinstance(value, np.ndarray))
        self.buffer = self._array
        if not (flags.c_contiguous and flags.aligned and self.is_writable):
            self.use_private_buffer()

    def get_address(self) -> int | None:
        return self.buffer.ctypes.data if self.buffer.size else None

    def overlaps(self, other: HostTensor) -> bool:
        return other is not self and np.may_share_memory(self._array, other._array)

    def has_private_buffer(self) -> bool:
        return self.buffer is not self._array

    def use_private_buffer(self) -> None:
        """Give the kernel a contiguous copy instead of the caller's memory."""
        if not self.has_private_buffer():
            self.buffer = _allocate_array(self._array.shape, self._array.dtype)
            self.buffer[...] = self._array

    def has_pending_changes(self) -> bool:
        """Return whether the kernel modified a private buffer."""
        return self.has_private_buffer() and not np.array_equal(self.buffer, self._array)

    def write_back(self) -> None:
        self._array[...] = self.buffer


def allocate_output(shape: list[int], dtype_name: str, is_torch: bool) -> HostTensor:
    if is_torch:
        value = torch_tensors.allocate_tensor(shape, dtype_name, _PADDING_COUNT)
    else:
        value = _allocate_array(shape, BFLOAT16 if dtype_name == "bfloat16" else dtype_name)
    return HostTensor(value)


def get_dtype_number(dtype: Any) -> int:
    """Return the aclDataType for a torch dtype, or for any value that `numpy.dtype` accepts."""
    if torch_tensors.is_dtype(dtype):
        name = torch_tensors.get_dtype_name(dtype)
    else:
        dtype = np.dtype(dtype)
        name = _get_numpy_dtype_name(dtype)
    if name not in DTYPES:
        raise TypeError(f"CANN has no dtype like {dtype}")
    return DTYPES[name]


def _get_numpy_dtype_name(dtype: np.dtype) -> str | None:
    """Return None if `dtype` does not have the native byte order."""
    if dtype == BFLOAT16:
        return "bfloat16"
    return dtype.name if dtype.isnative else None


def _allocate_array(shape: Any, dtype: Any) -> np.ndarray:
    element_count = math.prod(shape)
    return np.empty(element_count + _PADDING_COUNT, dtype)[:element_count].reshape(shape)
