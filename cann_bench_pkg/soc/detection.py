"""Detects the SoC of the local devices. Drivers can hang or crash, so probes are subprocesses."""

import os
import re
import shutil
from collections.abc import Callable
from typing import NamedTuple

from cann_bench_pkg.errors import CannpkgError, SocNotFoundError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.soc.names import is_incomplete_device_name, parse_device_name
from cann_bench_pkg.soc.table import Family
from cann_bench_pkg.util.processes import capture_output, describe_exit_status

DRIVER_TIMEOUT_SECONDS = 10
TORCH_TIMEOUT_SECONDS = 60

# The libraries log to both streams, so each result has the prefix "SoC name=". A CPU package also
# has a libascendcl.so, which reports the package's target SoC and not the machine's.
_RUNTIME_PROBE_SCRIPT = """
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1])
if hasattr(library, "cannpkg_cpu_runtime"):
    sys.exit("libascendcl.so belongs to a CPU package, not to a device runtime")
library.aclrtGetSocName.restype = ctypes.c_char_p
name = library.aclrtGetSocName()
if not name:
    sys.exit("returned no SoC name")
os.write(1, b"\\nSoC name=" + name + b"\\n")
os._exit(0)
"""
_TORCH_PROBE_SCRIPT = """
import torch_npu, torch
for device in range(torch.npu.device_count()):
    print(f"\\nSoC name={torch.npu.get_device_name(device)}")
"""


class _ProbeError(Exception):
    """A probe failed. The caller can try the next probe."""


class _Chip(NamedTuple):
    device_id: str
    chip_id: str
    name: str


def detect_soc(python: TargetPython) -> tuple[Family, str]:
    """Return this machine's SoC family, and the name of the probe that detected it."""
    failures = {"SOC_VERSION, NPU_ARCH": "not set"}
    probes: dict[str, Callable[[], list[str]]] = {
        "aclrtGetSocName": lambda: _query_runtime(python),
        "npu-smi": _query_npu_smi,
        "torch_npu": lambda: _query_torch_npu(python),
    }
    for source, probe in probes.items():
        try:
            return _require_single_family(probe(), source), source
        except _ProbeError as error:
            failures[source] = str(error)
    raise SocNotFoundError(failures)


def list_visible_devices() -> list[str]:
    """Return the values of ASCEND_RT_VISIBLE_DEVICES that select one device each."""
    if device_ids := re.findall(r"\d+", os.environ.get("ASCEND_RT_VISIBLE_DEVICES", "")):
        return list(dict.fromkeys(device_ids))
    try:
        # In a container, npu-smi prints the host's device IDs, but the runtime counts from 0.
        return [str(index) for index in range(len(_list_chips()))]
    except _ProbeError:
        return []


def _require_single_family(device_names: list[str], source: str) -> Family:
    families = {parse_device_name(name): name for name in device_names}
    if len(families) > 1:
        description = " and ".join(f"{family.name} ({name})" for family, name in families.items())
        raise CannpkgError(
            f"{source} reports devices of different families: {description}",
            advice="Choose with --soc or SOC_VERSION",
            options=["--soc"],
        )
    return next(iter(families))


def _query_runtime(python: TargetPython) -> list[str]:
    library = os.path.join(os.environ.get("ASCEND_HOME_PATH", ""), "lib64", "libascendcl.so")
    if not (os.path.isabs(library) and os.path.exists(library)):
        library = "libascendcl.so"
    argv = [python.executable, "-I", "-S", "-c", _RUNTIME_PROBE_SCRIPT, library]
    return _run_python_probe(argv, DRIVER_TIMEOUT_SECONDS)


def _query_torch_npu(python: TargetPython) -> list[str]:
    argv = [python.executable, "-B", "-c", _TORCH_PROBE_SCRIPT]
    return _run_python_probe(argv, TORCH_TIMEOUT_SECONDS)


def _run_python_probe(argv: list[str], timeout_seconds: float) -> list[str]:
    output = _run_probe(argv, timeout_seconds, error_line_count=1)
    device_names = re.findall(r"(?m)^SoC name=(.+)$", output)
    if not device_names:
        raise _ProbeError("found no device")
    return device_names


def _query_npu_smi() -> list[str]:
    first_chip_by_name = {chip.name: chip for chip in reversed(_list_chips())}
    return [
        _query_full_chip_name(chip) if is_incomplete_device_name(chip.name) else chip.name
        for chip in first_chip_by_name.values()
    ]


def _list_chips() -> list[_Chip]:
    output = _run_probe(["npu-smi", "info"], DRIVER_TIMEOUT_SECONDS)
    # Each chip has two rows, between the column headers and the process table.
    device_section = output.partition("Process id")[0]
    table_body = device_section.partition("+==")[2].rpartition("+")[0]
    rows = re.findall(r"(?m)^\s*\|(.*)", table_body)
    chips = []
    for device_row, chip_row in zip(rows[::2], rows[1::2], strict=False):
        if device_match := re.match(r"\s*(\d+)[\s|]+([^|]*\w)", device_row):
            chip_match = re.match(r"\s*(\d+)", chip_row)
            chip_id = chip_match[1] if chip_match else "0"
            chips.append(_Chip(device_match[1], chip_id, name=device_match[2]))
    if not chips:
        raise _ProbeError(f"listed no device: {_join_last_lines(output, 2)}")
    return chips


def _query_full_chip_name(chip: _Chip) -> str:
    argv = ["npu-smi", "info", "-t", "board", "-i", chip.device_id, "-c", chip.chip_id]
    message = f"{chip.name} matches several SoCs, and `{' '.join(argv)}` reported no full name"
    try:
        output = _run_probe(argv, DRIVER_TIMEOUT_SECONDS)
    except _ProbeError as error:
        raise _ProbeError(f"{message}: {error}") from None
    fields = dict(re.findall(r"(?m)^\s*(Chip|NPU) Name\s*: *(?!NA\b)(\w.*?)\s*$", output))
    name: str = fields.get("Chip", chip.name)
    if "NPU" in fields:
        name += f"_{fields['NPU']}"
    if is_incomplete_device_name(name):
        raise _ProbeError(message)
    return name


def _run_probe(argv: list[str], timeout_seconds: float, error_line_count: int = 3) -> str:
    """Return the output of `argv`. On failure, report its last `error_line_count` lines."""
    if not shutil.which(argv[0]):
        raise _ProbeError("not on PATH")
    try:
        result = capture_output(argv, timeout_seconds)
    except OSError as error:
        raise _ProbeError(str(error)) from None
    if result.status is None:
        raise _ProbeError(f"timed out after {timeout_seconds} s")
    output = result.output.decode(errors="replace")
    if result.status:
        last_lines = _join_last_lines(output, error_line_count)
        raise _ProbeError(last_lines or f"the process {describe_exit_status(result.status)}")
    return output


def _join_last_lines(output: str, line_count: int) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return "; ".join(lines[-line_count:])
