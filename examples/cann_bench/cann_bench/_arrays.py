"""The operators of a CPU build. NumPy is slow to import, so the first call imports it."""

from importlib import import_module


def _import_numpy_ops():
    return import_module(".numpy_ops", __package__)


def add(x1, x2):
    return _import_numpy_ops().add(x1, x2)


def sqrt(x):
    return _import_numpy_ops().sqrt(x)


def cumprod(x, dim):
    import numpy as np

    # aclnnCumprod is hand-written, so the caller allocates its output: a torch tensor if x is one.
    out = x.new_empty(x.shape) if hasattr(x, "new_empty") else np.empty_like(x, order="C")
    _import_numpy_ops().cumprod(x, dim, out.dtype, out)
    return out
