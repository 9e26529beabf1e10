"""The resources that cases share: environment variables, the SoC, the devices and the CPUs."""

import os
import queue
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.soc import Soc, parse_soc_name, select_socs
from cann_bench_pkg.soc.detection import list_visible_devices
from cann_bench_pkg.soc.names import require_buildable_soc
from cann_bench_pkg.toolkit.cann import Installation, find_cann_root
from cann_bench_pkg.util.processes import capture_output
from cann_bench_pkg.util.resources import count_usable_cpus

_SOURCE_TIMEOUT_SECONDS = 300


class CaseEnvironment:
    """The SoC and the devices are detected on first use."""

    def __init__(
        self,
        env: Mapping[str, str],
        python: TargetPython,
        soc_name: str | None = None,
        configured_socs: Sequence[str] = (),
    ) -> None:
        self.env = {**env, "PYTHONDONTWRITEBYTECODE": "1"}
        self.cpu_count = count_usable_cpus()
        self.python = python
        # Several configured SoCs are build targets, and do not identify this machine's SoC.
        self._configured_socs = configured_socs if len(configured_socs) == 1 else ()
        self._soc_or_error: Soc | CannpkgError | None = None
        if soc_name is not None:
            self._soc_or_error = require_buildable_soc(parse_soc_name(soc_name))
            self.env["SOC_VERSION"] = soc_name
        self._free_devices: queue.SimpleQueue[str] | None = None
        self._has_devices = False
        self._lock = threading.Lock()

    def get_soc(self) -> Soc:
        with self._lock:
            if self._soc_or_error is None:
                try:
                    socs, _ = select_socs(None, self._configured_socs, self.python)
                    self._soc_or_error = socs[0]
                except CannpkgError as error:
                    self._soc_or_error = error
        if isinstance(self._soc_or_error, CannpkgError):
            raise self._soc_or_error
        return self._soc_or_error

    @contextmanager
    def acquire_device(self, *, is_required: bool) -> Iterator[dict[str, str]]:
        """Wait for exclusive use of a device, and yield the variables that select it.

        Yield no variables if `is_required` is false or the machine has no device.
        """
        with self._lock:
            if self._free_devices is None:
                self._free_devices = queue.SimpleQueue()
                for device in list_visible_devices():
                    self._free_devices.put(device)
                    self._has_devices = True
        if not (is_required and self._has_devices):
            yield {}
            return
        device = self._free_devices.get()
        try:
            yield {"ASCEND_RT_VISIBLE_DEVICES": device}
        finally:
            self._free_devices.put(device)


def list_active_vendors() -> list[Path]:
    """Return the vendor directories in ASCEND_CUSTOM_OPP_PATH, in search order."""
    entries = os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(":")
    return [Path(entry).absolute() for entry in entries if entry]


def find_cann_scripts(cann_root: Path | None = None) -> list[Path]:
    """Return the set_env.sh of `cann_root`, or else of this machine's CANN if none is loaded."""
    if cann_root is None:
        if configured_root := os.environ.get("ASCEND_HOME_DIR"):
            script = Path(configured_root, "set_env.sh").absolute()
            if not script.is_file():
                raise CannpkgError(f"{script} does not exist. Correct or unset ASCEND_HOME_DIR.")
            return [script]
        if not os.environ.get("ASCEND_HOME_PATH"):
            cann_root = find_cann_root()
    env_script = Installation(cann_root).env_script if cann_root else None
    return [Path(env_script)] if env_script else []


def load_script_environment(scripts: Sequence[Path], env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` after a shell has sourced each of `scripts`."""
    for script in scripts:
        # Without `shift`, the script would receive its path as $1.
        command = ["bash", "-c", 'script=$1; shift; . "$script" >&2 && env -0', "bash", str(script)]
        captured = capture_output(command, _SOURCE_TIMEOUT_SECONDS, env=env, separate_streams=True)
        if captured.status is None:
            raise CannpkgError(f"sourcing {script} timed out after {_SOURCE_TIMEOUT_SECONDS} s")
        if captured.status or not captured.output:
            error_output = os.fsdecode(captured.error_output).rstrip()
            raise CannpkgError(f"sourcing {script} failed:\n{error_output}")
        entries = filter(None, os.fsdecode(captured.output).split("\0"))
        env = dict(entry.split("=", 1) for entry in entries)
    return dict(env)
