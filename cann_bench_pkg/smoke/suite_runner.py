"""Runs smoke cases in parallel. A failed case never stops the others."""

import math
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.smoke.case_runner import DEFAULT_FAILURE_REASON, CaseFailedError, CaseRunner
from cann_bench_pkg.smoke.environment import CaseEnvironment
from cann_bench_pkg.smoke.suite import Case
from cann_bench_pkg.util.log_text import read_log_tail
from cann_bench_pkg.util.processes import ProcessRunner
from cann_bench_pkg.util.temporary_directories import select_temporary_directory
from cann_bench_pkg.util.tool_outputs import LOG_NAME_SEPARATOR

_KERNEL_WARNING_PATTERN = re.compile(r"cannpkg: warning: (.{1,1000})")
_MAX_WARNING_COUNT = 20


@dataclass(frozen=True)
class CaseResult:
    name: str
    status: Literal["pass", "fail", "skip"]
    elapsed_seconds: float
    log_path: Path
    reason: str = ""
    message: str = ""
    log_tail: str = ""
    """The last output lines of the step that failed."""
    kernel_warnings: tuple[str, ...] = ()
    """What the CPU toolkit reported of a case that passed."""

    def format_report(self) -> str:
        lines = [f"{self.name} {self.status} ({self.elapsed_seconds:.1f} s)"]
        lines += (f"  warning: {warning}" for warning in self.kernel_warnings)
        if self.status == "fail":
            quoted_lines = (f"  | {line}" for line in self.log_tail.splitlines())
            lines += [f"  {self.message}", *quoted_lines, f"  Log: {self.log_path}"]
        return "\n".join(lines)


def get_log_path(log_directory: Path, case_name: str) -> Path:
    return log_directory / f"{case_name}.log"


def format_log_prefix(case_name: str) -> bytes:
    """Return the first bytes of a case's log, which distinguish it from a user's file."""
    return os.fsencode(f"{case_name}{LOG_NAME_SEPARATOR}")


def run_cases(
    cases: Sequence[Case],
    environment: CaseEnvironment,
    log_directory: Path,
    log_message: Callable[[str], None],
    jobs: int | None = None,
    timeout_seconds: float | None = None,
) -> list[CaseResult]:
    worker_count = jobs or environment.cpu_count
    unfinished_count = len(cases)
    output_lock = threading.Lock()

    def count_build_jobs() -> int:
        """Divide the CPUs among the running cases. The share grows as the last cases finish."""
        return math.ceil(environment.cpu_count / min(worker_count, unfinished_count))

    def run_case(case: Case) -> CaseResult:
        with output_lock:
            log_message(f"{case.name} started")
        log_path = get_log_path(log_directory, case.name)
        try:
            return run_logged_case(case, log_path)
        except OSError as error:
            message = f"could not be prepared or logged: {error}"
            return CaseResult(case.name, "fail", 0, log_path, DEFAULT_FAILURE_REASON, message)

    def run_logged_case(case: Case, log_path: Path) -> CaseResult:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        log_path.write_bytes(format_log_prefix(case.name) + os.fsencode(f"{case.directory}\n"))
        with (
            tempfile.TemporaryDirectory(
                prefix="cannpkg-", dir=select_temporary_directory(), ignore_cleanup_errors=True
            ) as temporary,
            log_path.open("ab", buffering=0) as log_file,
        ):
            runner = CaseRunner(
                case=case,
                environment=environment,
                process_runner=process_runner,
                work_directory=Path(temporary),
                log_file=log_file,
                count_build_jobs=count_build_jobs,
                remaining_seconds=timeout_seconds or case.settings.timeout,
            )
            return _run_to_result(runner, log_path)

    # On an interrupt, `process_runner` exits first. This unblocks the threads that `pool` joins.
    with ThreadPoolExecutor(worker_count) as pool, ProcessRunner() as process_runner:
        futures = [pool.submit(run_case, case) for case in cases]
        try:
            for finished_count, future in enumerate(as_completed(futures), start=1):
                unfinished_count -= 1
                report = future.result().format_report()
                with output_lock:
                    log_message(f"[{finished_count}/{len(cases)}] {report}")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return [future.result() for future in futures]


def _read_kernel_warnings(log_path: Path) -> tuple[str, ...]:
    messages = _KERNEL_WARNING_PATTERN.findall(log_path.read_text("utf-8", errors="replace"))
    return tuple(dict.fromkeys(messages))[:_MAX_WARNING_COUNT]


def _run_to_result(runner: CaseRunner, log_path: Path) -> CaseResult:
    """Run or skip the case of `runner`, and convert its errors to a failed result."""
    case = runner.case
    start_time = time.monotonic()
    try:
        if case.settings.skip_socs:
            soc = runner.environment.get_soc().name
            if soc in case.settings.skip_socs:
                runner.log_file.write(f"Skipped on {soc}.\n".encode())
                return CaseResult(case.name, "skip", 0, log_path, soc, f"skipped on {soc}")
        runner.run_steps()
        elapsed_seconds = time.monotonic() - start_time
        messages = _read_kernel_warnings(log_path)
        return CaseResult(case.name, "pass", elapsed_seconds, log_path, kernel_warnings=messages)
    except CaseFailedError as error:
        reason = error.reason
        message = f"{runner.current_step} {error.message}"
    except (CannpkgError, OSError) as error:
        reason = DEFAULT_FAILURE_REASON
        message = str(error)
    log_tail = read_log_tail(log_path, runner.step_log_offset) if runner.step_log_offset else ""
    runner.log_file.write(os.fsencode(f"\n==> {message}\n"))
    elapsed_seconds = time.monotonic() - start_time
    return CaseResult(case.name, "fail", elapsed_seconds, log_path, reason, message, log_tail)
