"""The embedded toolkit: unmodified Ascend C, built with the host's C++ compiler."""

from cann_bench_pkg.toolkit.cpu.toolkit import CpuToolkit

__all__ = ["CpuToolkit"]
