"""A real Dask scheduler and workers, started by the `dask` command, on loopback only."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from tests.support import CHECKOUT

DASK_COMMAND = (sys.executable, "-m", "dask")
LOOPBACK_OPTIONS = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, (
            f"the condition was still false after {timeout_seconds} s"
        )
        time.sleep(0.05)


class DaskCluster:
    def __init__(self, directory, *, protocol="tcp", env=None, scheduler_prefix=()):
        self.directory = directory
        self._protocol_option = f"--protocol={protocol}"
        self._env = {**os.environ, "PYTHONPATH": str(CHECKOUT), **(env or {})}
        self._scheduler_prefix = scheduler_prefix
        self._processes = []

    def __enter__(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        scheduler_file = self.directory / "scheduler.json"
        command = (*DASK_COMMAND, "scheduler", "--port=0", f"--scheduler-file={scheduler_file}")
        self.scheduler = self._start_process(
            (*self._scheduler_prefix, *command), {}, ready_marker=b"Scheduler at"
        )
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        self.address = json.loads(scheduler_file.read_text())["address"]
        return self

    def __exit__(self, *_):
        for process in self._processes:
            self.kill_process(process)

    def add_worker(self, threads=1, *, env=None, prefix=()):
        options = ("--no-nanny", f"--nthreads={threads}", f"--local-directory={self.directory}")
        command = (*prefix, *DASK_COMMAND, "worker", self.address, *options)
        return self._start_process(command, env or {}, ready_marker=b"Registered to")

    def kill_process(self, process):
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start_process(self, command, env, ready_marker):
        log_path = self.directory / f"{len(self._processes)}.log"
        with log_path.open("wb") as output:
            process = subprocess.Popen(
                [*map(str, command), self._protocol_option, *LOOPBACK_OPTIONS],
                env={**self._env, **{name: str(value) for name, value in env.items()}},
                cwd=self.directory,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._processes.append(process)
        wait_until(lambda: ready_marker in log_path.read_bytes() or process.poll() is not None)
        assert process.poll() is None, log_path.read_text()
        return process
