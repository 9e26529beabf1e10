"""The target interpreter: the user's Python, which runs torch, torch_npu and CANN's scripts.

Those require an older Python than cannpkg does, so cannpkg runs them only in a subprocess.
"""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec

from cann_bench_pkg.errors import UsageError
lazy from cann_bench_pkg.host.python_probe import PythonInfo, RecordStore, load_python_info


@dataclass(frozen=True)
class TargetPython:
    executable: str
    """An absolute path. Symlinks are not resolved, since one identifies a virtual environment."""
    source: str
    """The option, variable or rule that selected it."""
    records: RecordStore | None = None
    """The store that caches `info` between runs."""

    @cached_property
    def info(self) -> PythonInfo:
        """The interpreter's description. The first use may run it, and raise `CannpkgError`."""
        return load_python_info(self.executable, str(self), self.records)

    def __str__(self) -> str:
        return f"{self.executable} (from {self.source})"


def select_target_python(requested: str | None = None) -> TargetPython:
    """Select the interpreter without running it. `requested` is the value of `--python`."""
    if requested:
        return _require_interpreter(requested, "--python")
    if configured := os.environ.get("CANNPKG_PYTHON"):
        return _require_interpreter(configured, "CANNPKG_PYTHON")
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = os.environ.get(variable)
        if prefix and (executable := _find_executable(f"{prefix}/bin/python")):
            return TargetPython(executable, variable)
    torch = find_spec("torch")
    has_torch = torch is not None and torch.origin is not None
    if not has_torch and (executable := _find_executable("python3")):
        return TargetPython(executable, "PATH")
    return TargetPython(sys.executable, "cannpkg's environment")


def _require_interpreter(name: str, source: str) -> TargetPython:
    path = os.path.expanduser(name)
    if executable := _find_executable(path) or _find_executable(os.path.join(path, "bin/python")):
        return TargetPython(executable, source)
    raise UsageError(
        f"{source}: {name!r} is not an executable file, a program on PATH, or an environment "
        "directory that contains bin/python.",
        options=["--python"],
    )


def _find_executable(name: str) -> str | None:
    path = shutil.which(name)
    return os.path.abspath(path) if path else None
