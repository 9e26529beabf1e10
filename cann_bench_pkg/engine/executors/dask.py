"""Runs tasks on a Dask cluster. It selects the workers itself, to track the files on each."""

import logging
import pickle
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

lazy from distributed import Client, KilledWorker

from cann_bench_pkg.cache.digest_cache import MISSING_FILE_DIGEST, DigestCache
from cann_bench_pkg.engine.executors import dask_worker
from cann_bench_pkg.engine.executors.dask_pool import (
    POLL_INTERVAL_SECONDS,
    ClusterWorker,
    ClusterWorkerPool,
    IncompatibleWorkerError,
    WorkerLostError,
    describe_exception,
)
from cann_bench_pkg.engine.task import Task, TaskOutcome
from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.text import format_truncated_list

BACKUP_DELAY_SECONDS = 20.0
"""After this time, an unfinished task also starts on an idle worker. It triples for each copy."""
STALL_REPORT_SECONDS = 30.0
"""The first time without a finished task that is reported. It doubles after each report."""

_CONNECT_TIMEOUT_SECONDS = 5
_MAX_LOST_WORKERS_PER_TASK = 4
# These errors may come from the machine instead of the sources, so another worker may succeed.
_MACHINE_ERROR_PATTERN = re.compile(
    r"error while loading shared libraries|cannot open shared object|symbol lookup error"
    r"|undefined symbol|version .{1,40} not found|ModuleNotFoundError|ImportError|No module named"
    r"|No such file or directory|not found$|cannot (find|execute|allocate)|Permission denied"
    r"|No space left|Disk quota|Input/output error|\[Errno |terminated by a signal|status 12[67]$",
    re.MULTILINE | re.IGNORECASE,
)


@contextmanager
def connect_to_cluster(
    address: str, digest_cache: DigestCache, log_message: Callable[[str], None]
) -> Iterator[DaskExecutor]:
    try:
        client_class: Any = Client  # The first use runs the lazy import.
    except ImportError:
        raise UsageError(
            "--cluster requires Dask. Install cannpkg with its extra: pip install '.[cluster]'"
        ) from None

    # The executor reports a lost worker or a cancelled task in one line, in place of Dask's logs.
    # Dask gives the two child loggers levels of their own.
    for logger_name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        logging.getLogger(logger_name).setLevel(logging.CRITICAL)
    try:
        client = client_class(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except Exception as error:
        raise CannpkgError(
            f"cannot reach a Dask scheduler at {address}: {error}\n"
            "Check the address that `dask scheduler` printed, and the TLS settings if it has any."
        ) from None
    executor = DaskExecutor(client, digest_cache, log_message)
    try:
        executor.pool.refresh_workers()
        yield executor
    finally:
        executor.close()


class DaskExecutor:
    def __init__(
        self, client: Any, digest_cache: DigestCache, log_message: Callable[[str], None]
    ) -> None:
        self.pool = ClusterWorkerPool(client, log_message)
        self._client = client
        self._digest_cache = digest_cache
        self._log_message = log_message
        self._attempt_threads = ThreadPoolExecutor(sys.maxsize)  # `pool` limits the attempts.
        self._upload_sizes: list[int] = []
        self._stall_lock = threading.Lock()
        self._reset_stall_timer()

    @property
    def slot_count(self) -> int:
        return max(1, sum(worker.thread_count for worker in self.pool.list_workers()))

    def run_task(self, task: Task) -> TaskOutcome:
        """Return the first outcome that does not depend on the worker that produced it."""
        self._reset_stall_timer()
        attempts: dict[Future[TaskOutcome | None], ClusterWorker] = {}
        failures: dict[ClusterWorker, TaskOutcome] = {}
        lost_count = 0
        backup_time = 0.0
        while not self.pool.is_cancelled and (attempts or lost_count < _MAX_LOST_WORKERS_PER_TASK):
            if failures and not attempts and failures.keys() >= set(self.pool.list_workers()):
                return _merge_failures(failures)
            self.pool.refresh_workers()
            self._report_stall()
            if not attempts or time.monotonic() >= backup_time:
                timeout_seconds = 0 if attempts else POLL_INTERVAL_SECONDS
                worker = self.pool.reserve_worker({*attempts.values(), *failures}, timeout_seconds)
                if worker:
                    backup_time = time.monotonic() + BACKUP_DELAY_SECONDS * 3 ** len(attempts)
                    attempts[self._attempt_threads.submit(self._attempt_task, worker, task)] = (
                        worker
                    )
            for future in wait(attempts, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                worker = attempts.pop(future)
                try:
                    outcome = future.result()
                except IncompatibleWorkerError:
                    continue
                if outcome is None:
                    lost_count += 1
                elif _find_machine_error(outcome):
                    failures[worker] = outcome
                else:
                    if not outcome.error:
                        self._exclude_failed_workers(failures)
                    self._reset_stall_timer()
                    return outcome
        error_message = f"{lost_count} workers were lost while running this action. See their logs."
        return TaskOutcome(log="", error=error_message)

    def cancel_tasks(self) -> None:
        self.pool.is_cancelled = True

    def close(self) -> None:
        self.pool.stop_builds()
        self._attempt_threads.shutdown()
        with suppress(OSError):
            self._client.close(timeout=_CONNECT_TIMEOUT_SECONDS)
        if self._upload_sizes:
            worker_count = len(self.pool.started_workers)
            self._log_message(
                f"Sent {sum(self._upload_sizes):,} bytes to {worker_count} worker(s)."
            )

    def _exclude_failed_workers(self, failures: dict[ClusterWorker, TaskOutcome]) -> None:
        for worker, outcome in failures.items():
            reason = f"an action fails there and succeeds elsewhere: {_find_machine_error(outcome)}"
            self.pool.exclude_worker(worker, reason)

    def _reset_stall_timer(self) -> None:
        self._progress_time = time.monotonic()
        self._stall_report_seconds = STALL_REPORT_SECONDS

    def _report_stall(self) -> None:
        with self._stall_lock:
            stalled_seconds = time.monotonic() - self._progress_time
            if stalled_seconds < self._stall_report_seconds:
                return
            self._stall_report_seconds *= 2
        addresses = [
            worker.address
            for worker in self.pool.list_workers()
            if worker.running_task_count or not worker.is_verified
        ]
        self._log_message(
            f"note: no action has finished for {stalled_seconds:.0f} s. "
            f"Waiting for {format_truncated_list(addresses) or 'a worker'}"
        )

    def _attempt_task(self, worker: ClusterWorker, task: Task) -> TaskOutcome | None:
        """Run `task` in the reserved thread of `worker`. Return None if the worker is lost."""
        try:
            return self._run_on_worker(worker, task)
        except IncompatibleWorkerError as error:
            self.pool.exclude_worker(worker, str(error))
            raise
        except WorkerLostError, OSError, CancelledError:
            self.pool.remove_lost_worker(worker)
            return None
        finally:
            self.pool.release_worker(worker)

    def _run_on_worker(self, worker: ClusterWorker, task: Task) -> TaskOutcome:
        serialized_task, files = dask_worker.serialize_task(task)
        with worker.upload_lock:
            self._verify_external_files(worker, task.external_digests)
            uploaded_size = self._upload_files(worker, files)
        self._upload_sizes.append(len(serialized_task) + uploaded_size)

        outcome = self._submit_and_wait(worker, serialized_task)
        local_digests = self._digest_cache.get_digests(outcome.external_digests)
        _compare_digests(local_digests, outcome.external_digests)
        for path, file in outcome.files.items():
            if File.from_content(file.read_bytes()).sha256 != file.sha256:
                raise IncompatibleWorkerError(f"its output {path} does not match its sha256")
        return outcome

    def _verify_external_files(self, worker: ClusterWorker, local_digests: dict[str, str]) -> None:
        new_paths = [path for path in local_digests if path not in worker.external_digests]
        if new_paths:
            new_digests = self.pool.invoke_function(worker, dask_worker.get_digests, new_paths)
            worker.external_digests.update(new_digests)
        _compare_digests(local_digests, worker.external_digests)

    def _upload_files(self, worker: ClusterWorker, files: dict[str, File]) -> int:
        """Send those of `files` that `worker` does not have yet, and return the byte count."""
        contents = [
            file.read_bytes()
            for sha256, file in files.items()
            if sha256 not in worker.uploaded_digests
        ]
        if contents:
            error = self.pool.invoke_function(
                worker, dask_worker.store_inputs, worker.build_id, contents
            )
            if error:
                raise IncompatibleWorkerError(f"it cannot store the inputs ({error})")
            worker.uploaded_digests.update(files)
        return sum(map(len, contents))

    def _submit_and_wait(self, worker: ClusterWorker, serialized_task: bytes) -> TaskOutcome:
        executor = self._client.get_executor(workers=[worker.address], pure=False)
        deferred_call = dask_worker.defer_task(worker.build_id, serialized_task)
        future = executor.submit(pickle.loads, deferred_call)
        self.pool.wait_for_future(worker, future)
        try:
            outcome = future.result()
        except KilledWorker, CancelledError:
            raise WorkerLostError from None
        except Exception as error:
            # The task's own errors are in its outcome. This one is typically a missing package.
            reason = f"it cannot run an action ({describe_exception(error)})"
            raise IncompatibleWorkerError(reason) from None
        if not isinstance(outcome, TaskOutcome):
            raise WorkerLostError
        return outcome


def _find_machine_error(outcome: TaskOutcome) -> str | None:
    """Return the first line of a failed `outcome` that suggests a defect of the worker."""
    lines = f"{outcome.log}\n{outcome.error}".splitlines() if outcome.error else []
    return next(filter(_MACHINE_ERROR_PATTERN.search, lines), None)


def _merge_failures(failures: dict[ClusterWorker, TaskOutcome]) -> TaskOutcome:
    outcome = next(iter(failures.values()))
    addresses = format_truncated_list(worker.address for worker in failures)
    return replace(outcome, error=f"{outcome.error} (on every worker: {addresses})")


def _compare_digests(local_digests: dict[str, str], remote_digests: dict[str, str]) -> None:
    for path, local_digest in local_digests.items():
        if remote_digests[path] == local_digest:
            continue
        if remote_digests[path] == MISSING_FILE_DIGEST:
            raise IncompatibleWorkerError(f"it has no {path}")
        raise IncompatibleWorkerError(f"its {path} differs from this machine's")
