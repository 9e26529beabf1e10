"""Pairs of kernels that differ by one device fault, and the assertions on both."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest

from tests.cpu_runtime.kernel_harness import KernelAbortError, StatementKernel

X = np.arange(1, 129, dtype=np.float32)
# `«faulty|corrected»` marks each place where the two versions differ.
_DIFFERENCE_PATTERN = re.compile(r"«(.*?)\|(.*?)»", re.DOTALL)


def synchronize(event):
    return f"SetFlag<HardEvent::{event}>(0); WaitFlag<HardEvent::{event}>(0);"


@dataclass(frozen=True)
class Fault:
    source: str
    report_pattern: str
    """Matches the report after its file name. `@` stands for the file name of another call."""
    is_warning: bool = False
    launch_options: dict = field(default_factory=dict)

    @property
    def faulty_source(self):
        return _DIFFERENCE_PATTERN.sub(r"\1", self.source)

    @property
    def corrected_source(self):
        return _DIFFERENCE_PATTERN.sub(r"\2", self.source)


def build_fault_kernel(directory, faults, other_statements=(), **options):
    sources = [(fault.faulty_source, fault.corrected_source) for fault in faults.values()]
    statements = [*(source for pair in sources for source in pair), *other_statements]
    return StatementKernel(directory, statements, **options)


def assert_only_faulty_version_is_reported(kernel, fault, capfd):
    kernel(fault.corrected_source, X, **fault.launch_options)
    assert not capfd.readouterr().err

    if fault.is_warning:
        kernel(fault.faulty_source, X, **fault.launch_options)
        report = capfd.readouterr().err
        assert report.startswith("cannpkg: warning: ")
    else:
        with pytest.raises(KernelAbortError) as error:
            kernel(fault.faulty_source, X, **fault.launch_options)
        report = str(error.value)
    pattern = fault.report_pattern.replace("@", r"case\d+\.cpp")
    assert re.search(rf"Probe, block \d+ of \d+: \w+\.cpp:{pattern}", report), report
