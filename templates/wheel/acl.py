"""Calls aclnn functions with NumPy arrays or torch CPU tensors, as a C++ client would.

Added by cannpkg; runs on Python 3.8.
"""

from __future__ import annotations

import ctypes
import os
from collections import namedtuple
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

from . import API_LIBRARY_PATH, load_library, torch_tensors
from .host_tensors import DTYPE_NAMES, HostTensor, allocate_output, get_dtype_number

Argument = namedtuple("Argument", "name c_type format_number is_output value")

_UNKNOWN_RANK = (-2,)
_UNKNOWN_DTYPE = -1
_SCALAR_TYPES = {
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "int": ctypes.c_int,
    "size_t": c_size_t,
    **{
        f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
_ARRAY_ELEMENT_TYPES = {
    "aclIntArray": c_int64,
    "aclFloatArray": ctypes.c_float,
    "aclBoolArray": ctypes.c_bool,
}

_api = load_library(API_LIBRARY_PATH)
# Open the runtime by soname, so that all packages in a process share the first one loaded.
_acl = ctypes.CDLL("libascendcl.so", os.RTLD_NOLOAD)
_nnop = ctypes.CDLL("libnnopbase.so", os.RTLD_NOLOAD)
_acl.aclGetRecentErrMsg.restype = c_char_p
_acl.aclInit(None)


class AclnnError(RuntimeError):
    """A call failed. `status` is CANN's error code."""

    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status


def compute_outputs(
    function_name: str,
    inputs: list[Argument],
    outputs: list[Argument],
    out: Any,
    result_names: Sequence[str],
) -> Any:
    """Call a generated function, and return the values of the arguments named in `result_names`.

    The outputs are taken from `out`, or allocated if it is None.
    """
    if out is not None:
        out = out if isinstance(out, tuple) else (out,)
        if len(out) != len(outputs):
            raise TypeError(f"out must be a tuple of {', '.join(o.name for o in outputs)}")
    values = {argument.name: argument.value for argument in inputs}
    with _AclnnCall(function_name) as call:
        call.add_arguments(inputs)
        if out is None:
            out = call.add_inferred_outputs(outputs) if outputs else ()
        else:
            call.add_arguments(
                [output._replace(value=out[index]) for index, output in enumerate(outputs)]
            )
        call.launch_kernels()
    values.update((output.name, out[index]) for index, output in enumerate(outputs))
    results = tuple(values[name] for name in result_names)
    if not results:
        return None
    return results if len(results) > 1 else results[0]


def call_function(function_name: str, arguments: list[Argument]) -> None:
    """Call a hand-written function, which writes its results into its tensor arguments."""
    with _AclnnCall(function_name) as call:
        call.add_arguments(arguments)
        call.launch_kernels()


class _AclnnCall(ExitStack):
    """One call's arguments, handles and workspace, which are freed on exit."""

    def __init__(self, function_name: str) -> None:
        super().__init__()
        self._function_name = function_name
        self._c_arguments: list[Any] = []
        # Each tensor argument, with its parameter's name and its aclTensor.
        self._tensors: list[tuple[str, HostTensor, c_void_p]] = []
        _check_status("aclrtSetDevice", _acl.aclrtSetDevice(0))

    def add_arguments(self, arguments: list[Argument]) -> None:
        for argument in arguments:
            if argument.value is ...:
                raise TypeError(f"{self._function_name} needs the argument {argument.name}")
            try:
                self._c_arguments.append(self._convert_argument(argument))
            except TypeError as error:
                raise TypeError(f"{argument.name} of {self._function_name}: {error}") from None

    def add_inferred_outputs(self, outputs: list[Argument]) -> list[Any]:
        """Allocate and return the outputs: torch tensors if any input is one, else arrays."""
        if any(output.c_type != "aclTensor" for output in outputs):
            raise TypeError(
                f"{self._function_name} has a dynamic output: pass its list of arrays in `out`"
            )
        # The CPU runtime runs shape inference for outputs of unknown rank, and launches nothing.
        queries = [
            self._destroy_on_exit(
                "aclTensor",
                _create_tensor(_UNKNOWN_RANK, _UNKNOWN_DTYPE, output.format_number, None),
            )
            for output in outputs
        ]
        try:
            self._create_executor([*self._c_arguments, *queries])
        except AclnnError as error:
            hint = "If the operator cannot infer its outputs, pass them in `out`."
            raise AclnnError(f"{error}\n{hint}", error.status) from None
        is_torch = any(tensor.is_torch for _, tensor, _ in self._tensors)
        values = []
        for index, output in enumerate(outputs):
            tensor = allocate_output(*self._read_inferred_output(queries[index]), is_torch)
            # Elements that the kernel skips are then NaN, and a kernel that reads one is reported.
            _acl.cannpkg_fill_uninitialized(
                c_void_p(tensor.get_address()), c_size_t(tensor.buffer.nbytes)
            )
            handle = self._add_tensor(output, tensor)
            self._c_arguments.append(self._destroy_on_exit("aclTensor", handle))
            values.append(tensor.value)
        return values

    def launch_kernels(self) -> None:
        """Run both phases of the function, and update the caller's tensors."""
        self._isolate_overlapping_tensors()
        workspace_size, executor = self._create_executor(self._c_arguments)
        workspace = self._allocate_workspace(workspace_size.value)
        for _, tensor, _ in self._tensors:
            if tensor.is_torch and tensor.is_output:
                torch_tensors.mark_modified(tensor.value)
        status = getattr(_api, self._function_name)(workspace, workspace_size, executor, None)
        # Synchronise after a failure too, or the stream would report it again in the next call.
        stream_status = _acl.aclrtSynchronizeStream(None)
        _check_status(self._function_name, status or stream_status)
        self._write_back_changes()

    def _convert_argument(self, argument: Argument) -> Any:
        c_type, value = argument.c_type, argument.value
        if c_type in _SCALAR_TYPES:
            return _SCALAR_TYPES[c_type](value)
        if c_type == "aclDataType":
            return c_int32(get_dtype_number(value))
        if value is None:
            return c_void_p()
        if c_type == "char":
            return c_char_p(str.encode(value))
        return self._destroy_on_exit(c_type, self._create_object(argument, c_type, value))

    def _create_object(self, argument: Argument, c_type: str, value: Any) -> c_void_p:
        if c_type == "aclTensor":
            return self._add_tensor(argument, HostTensor(value, argument.is_output))
        if c_type == "aclScalar":
            scalar = HostTensor(value)
            if scalar.buffer.size != 1:
                raise TypeError(f"expected one number, got shape {scalar.buffer.shape}")
            return _create_handle(c_type, c_void_p(scalar.get_address()), scalar.dtype_number)
        if c_type in _ARRAY_ELEMENT_TYPES:
            items = (_ARRAY_ELEMENT_TYPES[c_type] * len(value))(*value)
        elif c_type in ("aclTensorList", "aclScalarList"):
            # Destroying the list also destroys its items.
            item_type = c_type[: -len("List")]
            handles = [self._create_object(argument, item_type, item) for item in value]
            items = (c_void_p * len(handles))(*handles)
        else:
            raise TypeError(f"the C type {c_type} has no Python equivalent")
        return _create_handle(c_type, items, c_uint64(len(items)))

    def _add_tensor(self, argument: Argument, tensor: HostTensor) -> c_void_p:
        handle = _create_tensor(
            tensor.buffer.shape, tensor.dtype_number, argument.format_number, tensor.get_address()
        )
        self._tensors.append((argument.name, tensor, handle))
        return handle

    def _destroy_on_exit(self, c_type: str, handle: c_void_p) -> c_void_p:
        self.callback(getattr(_nnop, c_type.replace("acl", "aclDestroy")), handle)
        return handle

    def _create_executor(self, c_arguments: list[Any]) -> tuple[c_uint64, c_void_p]:
        name = f"{self._function_name}GetWorkspaceSize"
        workspace_size = c_uint64()
        executor = c_void_p()
        status = getattr(_api, name)(*c_arguments, byref(workspace_size), byref(executor))
        _check_status(name, status)
        return workspace_size, executor

    def _read_inferred_output(self, handle: c_void_p) -> tuple[list[int], str]:
        """Return the shape and the dtype name that inference stored in the aclTensor `handle`."""
        dims = POINTER(c_int64)()
        rank = c_uint64()
        dtype_number = c_int32()
        _check_status("aclGetViewShape", _nnop.aclGetViewShape(handle, byref(dims), byref(rank)))
        shape = dims[: rank.value]
        _nnop.cannpkg_delete_dims(dims)
        _check_status("aclGetDataType", _nnop.aclGetDataType(handle, byref(dtype_number)))
        if dtype_number.value not in DTYPE_NAMES or min(shape, default=0) < 0:
            raise AclnnError(
                f"{self._function_name} does not infer an output's shape or dtype: pass it in `out`"
            )
        return shape, DTYPE_NAMES[dtype_number.value]

    def _allocate_workspace(self, size: int) -> c_void_p:
        workspace = c_void_p()
        if size:
            # Unlike aclrtMalloc, this does not fill the 16 MB that are reserved for the system.
            _check_status("aclrtMallocHost", _acl.aclrtMallocHost(byref(workspace), c_size_t(size)))
            self.callback(_acl.aclrtFreeHost, workspace)
        return workspace

    def _isolate_overlapping_tensors(self) -> None:
        """Give overlapping arguments private buffers, unless all are inputs that need no copy.

        Inputs then keep their values while outputs are written, and the memory that a private
        buffer is later compared with does not change during the launch.
        """
        overlapping = [
            (tensor, handle)
            for _, tensor, handle in self._tensors
            if any(tensor.overlaps(other) for _, other, _ in self._tensors)
        ]
        if any(tensor.is_output or tensor.has_private_buffer() for tensor, _ in overlapping):
            for tensor, handle in overlapping:
                tensor.use_private_buffer()
                status = _nnop.aclSetRawTensorAddr(handle, c_void_p(tensor.get_address()))
                _check_status("aclSetRawTensorAddr", status)

    def _write_back_changes(self) -> None:
        # Inputs are included, since some operators write to one without declaring it an output.
        # All are compared before any is written, since they can overlap.
        modified = [
            (name, tensor) for name, tensor, _ in self._tensors if tensor.has_pending_changes()
        ]
        for name, tensor in modified:
            if not tensor.is_writable:
                raise ValueError(
                    f"{name} of {self._function_name}: the operator writes to this argument, "
                    "but it is read-only, a broadcast view, or neither an array nor a tensor"
                )
            tensor.write_back()


def _check_status(function_name: str, status: int) -> None:
    if status:
        reason = (_acl.aclGetRecentErrMsg() or b"").decode(errors="replace").strip()
        raise AclnnError(f"{function_name} failed with status {status}: {reason}", status)


def _create_tensor(
    shape: Sequence[int], dtype_number: int, format_number: int, address: int | None
) -> c_void_p:
    rank = len(shape)
    dims = (c_int64 * rank)(*shape)
    strides = (c_int64 * rank)(*[1] * rank)
    for axis in reversed(range(1, rank)):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    view = (dims, c_uint64(rank), dtype_number, strides, c_int64(0), format_number)
    return _create_handle("aclTensor", *view, dims, c_uint64(rank), c_void_p(address))


def _create_handle(c_type: str, *arguments: Any) -> c_void_p:
    create_function = getattr(_nnop, c_type.replace("acl", "aclCreate"))
    create_function.restype = c_void_p
    return c_void_p(create_function(*arguments))
