"""Runs the steps of a release, and records their results."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.log_text import read_log_tail
from cann_bench_pkg.util.processes import NO_TIMEOUT, ProcessRunner, describe_exit_status


@dataclass
class ReleaseStep:
    """One entry of `steps` in release.json. The field names are its JSON keys."""

    name: str
    result: Literal["passed", "not run"] = "passed"
    detail: str = ""


class ReleaseStepRunner:
    def __init__(self, log_root: Path, log_message: Callable[[str], None]) -> None:
        self.recorded_steps: list[ReleaseStep] = []
        self.log_message = log_message
        self._log_root = log_root
        self._current_step_name = ""

    @property
    def log_directory(self) -> Path:
        """The log directory of the current step."""
        return self._log_root / re.sub(r"\W+", "-", self._current_step_name)

    @contextmanager
    def run_step(self, name: str, *, has_logs: bool = True) -> Iterator[ReleaseStep]:
        """Record the `with` block as a step, or add `name` to the error that the block raises."""
        self._current_step_name = name
        step = ReleaseStep(name)
        self.log_message(f"==> {name}")
        if has_logs:  # Otherwise a directory with that name belongs to the user.
            shutil.rmtree(self.log_directory, ignore_errors=True)
        try:
            yield step
        except CannpkgError as error:
            step_error = CannpkgError(f"no release was created, because `{name}` failed: {error}")
            step_error.exit_code = error.exit_code
            raise step_error from None
        self.recorded_steps.append(step)

    def skip_step(self, name: str, reason: str) -> None:
        self.log_message(f"==> {name}: not run, {reason}")
        self.recorded_steps.append(ReleaseStep(name, "not run", reason))

    def run_command(
        self,
        argv: Sequence[str],
        extra_env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout_seconds: float = NO_TIMEOUT,
    ) -> None:
        """Run `argv` with its output in the step's log. Raise unless it exits with status 0."""
        self.log_directory.mkdir(parents=True, exist_ok=True)
        log_path = self.log_directory / "output.log"
        env = {**os.environ, **(extra_env or {})}
        with log_path.open("ab") as log_file:
            status = ProcessRunner().run_program(argv, log_file, timeout_seconds, cwd, env)
        if status != 0:
            failure = "timed out" if status is None else describe_exit_status(status)
            raise CannpkgError(
                f"the command {failure}.\n{read_log_tail(log_path)}\nLog: {log_path}"
            )
