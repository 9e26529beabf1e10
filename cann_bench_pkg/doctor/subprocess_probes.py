"""Probes that must execute package code. Each runs in a subprocess, with a timeout."""

import os
from pathlib import Path

from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.util.processes import capture_output, describe_exit_status

LOAD_TIMEOUT_SECONDS = 10

# A real caller has already loaded CANN's runtime, and a library may depend on its symbols.
_LOAD_SCRIPT = """
import contextlib, ctypes, os, sys
for name in ("libascendcl.so", "libnnopbase.so"):
    with contextlib.suppress(OSError):
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
try:
    ctypes.CDLL(sys.argv[1])
except OSError as error:
    sys.exit(str(error))
os._exit(0)
"""


def find_load_error(library_path: Path, python: TargetPython) -> str | None:
    """Load `library_path` in a `python` subprocess. Return the error, or None on success."""
    absolute_path = os.path.abspath(library_path)
    argv = [python.info.executable, "-I", "-S", "-c", _LOAD_SCRIPT, absolute_path]
    captured = capture_output(argv, LOAD_TIMEOUT_SECONDS)
    if captured.status is None:
        return f"loading timed out after {LOAD_TIMEOUT_SECONDS} s"
    if captured.status == 0:
        return None
    output = os.fsdecode(captured.output).strip()
    if captured.status == 1 and output:
        return output.splitlines()[-1].removeprefix(f"{absolute_path}: ")
    return f"the process {describe_exit_status(captured.status)}"
