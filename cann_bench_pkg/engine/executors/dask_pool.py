"""Tracks the workers of a Dask cluster: verifies new ones, and removes lost and hung ones.

The scheduler may run another Python, on which foreign bytecode would crash it. So it is only
asked for its built-in reports, and every function is pickled by name.
"""

import asyncio
import platform
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cann_bench_pkg.engine.executors import dask_worker
from cann_bench_pkg.errors import CannpkgError

POLL_INTERVAL_SECONDS = 0.25
HEARTBEAT_TIMEOUT_SECONDS = 15

_REFRESH_INTERVAL_SECONDS = 0.5
_REQUEST_TIMEOUT_SECONDS = 10
_REGISTRATION_TIMEOUT_SECONDS = 120
_RESTART_TIMEOUT_SECONDS = 10
"""How long to wait for Dask to restart the last worker."""


@dataclass(eq=False)
class ClusterWorker:
    address: str
    thread_count: int
    build_id: dask_worker.BuildId
    is_verified: bool = False
    running_task_count: int = 0
    uploaded_digests: set[str] = field(default_factory=set)
    external_digests: dict[str, str] = field(default_factory=dict)
    """The digests that the worker has reported for its tools and other external files, by path."""
    upload_lock: threading.Lock = field(default_factory=threading.Lock)


class IncompatibleWorkerError(Exception):
    """A worker differs from this machine. The message describes the difference."""


class WorkerLostError(Exception):
    """A worker has left the cluster, was restarted, or does not respond."""


class ClusterWorkerPool:
    def __init__(self, client: Any, log_message: Callable[[str], None]) -> None:
        self.is_cancelled = False
        self.started_workers: list[ClusterWorker] = []
        """The workers that may have files and processes of this build."""
        self._client = client
        self._log_message = log_message
        self._condition = threading.Condition()
        self._workers: dict[str, ClusterWorker] = {}
        self._exclusion_reasons: dict[str, str] = {}
        self._heartbeats: dict[str, tuple[float, float]] = {}
        """By address: the last heartbeat's time on the scheduler, and when it was seen here."""
        self._scheduler_error = ""
        self._next_refresh_time = 0.0
        self._worker_restart_deadline = 0.0

    def list_workers(self) -> list[ClusterWorker]:
        """Return the usable workers, and those that are being verified. It never blocks."""
        return list(self._workers.copy().values())

    def refresh_workers(self) -> None:
        """Apply the changes in the cluster. Raise if it has no worker that may become usable."""
        with self._condition:
            if time.monotonic() >= self._next_refresh_time:
                self._update_workers(self._fetch_worker_reports())
                self._next_refresh_time = time.monotonic() + _REFRESH_INTERVAL_SECONDS
            if not self._workers and time.monotonic() > self._worker_restart_deadline:
                reasons = dict.fromkeys(
                    filter(self._is_unresponsive, self._heartbeats),
                    f"it sent no heartbeat for {HEARTBEAT_TIMEOUT_SECONDS} s",
                )
                reasons |= self._exclusion_reasons
                raise CannpkgError(
                    "the cluster has no compatible worker. Start one with `dask worker ADDRESS`, "
                    "on a machine that has the same cannpkg, compiler and toolkit at the same "
                    "paths." + "".join(f"\n  {address}: {reasons[address]}" for address in reasons)
                )

    def reserve_worker(
        self, avoided_workers: Collection[ClusterWorker], timeout_seconds: float
    ) -> ClusterWorker | None:
        """Reserve a thread of the least loaded worker. Return None if none is free in time."""

        def list_available_workers() -> list[ClusterWorker]:
            return [
                worker
                for worker in self._workers.values()
                if worker.is_verified and worker.running_task_count < worker.thread_count
                if worker not in avoided_workers
            ]

        with self._condition:
            self.refresh_workers()
            if not (workers := self._condition.wait_for(list_available_workers, timeout_seconds)):
                return None
            worker = min(workers, key=lambda w: w.running_task_count / w.thread_count)
            worker.running_task_count += 1
            return worker

    def release_worker(self, worker: ClusterWorker) -> None:
        with self._condition:
            worker.running_task_count -= 1
            self._condition.notify_all()

    def exclude_worker(self, worker: ClusterWorker, reason: str) -> None:
        with self._condition:
            if self._discard_worker(worker):
                self._exclusion_reasons[worker.address] = reason
                self._log_message(f"warning: worker {worker.address} is not used: {reason}")

    def remove_lost_worker(self, worker: ClusterWorker, detail: str = "") -> None:
        """Unlike an excluded worker, a lost one is verified again if it returns."""
        with self._condition:
            if self._discard_worker(worker):
                self._next_refresh_time = 0
                self._worker_restart_deadline = time.monotonic() + _RESTART_TIMEOUT_SECONDS
                self._log_message(
                    f"warning: lost worker {worker.address}{detail}; "
                    "its actions will be rescheduled"
                )

    def invoke_function(
        self,
        worker: ClusterWorker,
        function: Callable[..., Any],
        *args: object,
        timeout_seconds: float | None = None,
    ) -> Any:
        """Return the result of `function` on `worker`, outside of Dask's task queue."""
        future = self._send_call(worker, function, *args, timeout_seconds=timeout_seconds)
        self.wait_for_future(worker, future)
        try:
            return future.result()[worker.address]
        except Exception as error:
            raise WorkerLostError(describe_exception(error)) from None

    def wait_for_future(self, worker: ClusterWorker, future: Future[Any]) -> None:
        """Raise `WorkerLostError` if `worker` is removed first: Dask would wait indefinitely."""
        try:
            while not wait([future], POLL_INTERVAL_SECONDS).done:
                if self.is_cancelled or self._workers.get(worker.address) is not worker:
                    raise WorkerLostError
        finally:
            future.cancel()

    def stop_builds(self) -> None:
        """Terminate this build's processes and remove its files on each responsive worker."""
        self.is_cancelled = True
        if self._scheduler_error:
            return
        with self._condition:
            futures = [
                self._send_call(worker, dask_worker.stop_build, worker.build_id)
                for worker in self.started_workers
                if worker.address in self._heartbeats and not self._is_unresponsive(worker.address)
            ]
        for future in wait(futures, _REQUEST_TIMEOUT_SECONDS).not_done:
            future.cancel()

    def _discard_worker(self, worker: ClusterWorker) -> bool:
        if self.is_cancelled or self._workers.get(worker.address) is not worker:
            return False
        del self._workers[worker.address]
        return True

    def _fetch_worker_reports(self) -> dict[str, dict[str, Any]]:
        if not self._scheduler_error:
            try:
                report = self._send_request(lambda: self._client.scheduler.identity(n_workers=-1))
                return dict(report.result()["workers"])
            except Exception as error:
                self._scheduler_error = f"lost the Dask scheduler: {str(error) or 'no response'}"
        raise CannpkgError(self._scheduler_error)

    def _update_workers(self, reports: dict[str, dict[str, Any]]) -> None:
        previous_heartbeats = self._heartbeats
        self._heartbeats = {}
        for address, report in reports.items():
            heartbeat = previous_heartbeats.get(address)
            if not heartbeat or heartbeat[0] != report["last_seen"]:
                heartbeat = report["last_seen"], time.monotonic()
            self._heartbeats[address] = heartbeat

        for worker in self.list_workers():
            if worker.address not in reports:
                self.remove_lost_worker(worker)
            elif self._is_unresponsive(worker.address):
                detail = f", which sent no heartbeat for {HEARTBEAT_TIMEOUT_SECONDS} s"
                self.remove_lost_worker(worker, detail)
        for address, report in reports.items():
            is_known = address in self._workers or address in self._exclusion_reasons
            if not is_known and not self._is_unresponsive(address):
                build_id = dask_worker.BuildId(self._client.id, uuid.uuid4().hex)
                worker = ClusterWorker(address, report["nthreads"], build_id)
                self._workers[address] = worker
                threading.Thread(target=self._register_worker, args=(worker,), daemon=True).start()

    def _is_unresponsive(self, address: str) -> bool:
        return time.monotonic() - self._heartbeats[address][1] > HEARTBEAT_TIMEOUT_SECONDS

    def _register_worker(self, worker: ClusterWorker) -> None:
        """Runs in a thread for each worker, so that one that hangs delays no other."""

        def invoke(function: Callable[..., Any], *args: object) -> Any:
            return self.invoke_function(
                worker, function, *args, timeout_seconds=_REGISTRATION_TIMEOUT_SECONDS
            )

        try:
            _compare_python_versions(invoke(platform.python_version_tuple))
            _compare_cannpkg_versions(*invoke(dask_worker.get_version_and_digest))
            self.started_workers.append(worker)
            # List the builds before the clients, so that a starting build never seems abandoned.
            for build_id in invoke(dask_worker.list_builds):
                if self._is_abandoned(build_id):
                    invoke(dask_worker.stop_build, build_id)
            invoke(dask_worker.start_build, worker.build_id)
        except IncompatibleWorkerError as error:
            self.exclude_worker(worker, str(error))
        except Exception as error:
            self.exclude_worker(worker, f"it cannot run this cannpkg ({error})")
        else:
            with self._condition:
                worker.is_verified = True
                self._condition.notify_all()

    def _is_abandoned(self, build_id: dask_worker.BuildId) -> bool:
        """The scheduler logs when a client leaves, and later discards all events of that client."""
        with suppress(OSError):
            request = self._send_request(lambda: self._client.get_events(build_id.client_id))
            actions = [event.get("action") for _, event in request.result()]
            return not actions or actions[-1] == "remove-client"
        return False

    def _send_call(
        self,
        worker: ClusterWorker,
        function: Callable[..., Any],
        *args: object,
        timeout_seconds: float | None = None,
    ) -> Future[Any]:
        return self._send_request(
            lambda: self._client.run(function, *args, workers=[worker.address]), timeout_seconds
        )

    def _send_request(
        self,
        create_request: Callable[[], Awaitable[Any]],
        timeout_seconds: float | None = _REQUEST_TIMEOUT_SECONDS,
    ) -> Future[Any]:
        """Run `create_request` in the client's event loop, where its methods return awaitables."""

        async def await_response() -> Any:
            return await asyncio.wait_for(create_request(), timeout_seconds)

        return asyncio.run_coroutine_threadsafe(await_response(), self._client.loop.asyncio_loop)


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error) or 'no response'}"


def _compare_python_versions(remote_version: tuple[str, ...]) -> None:
    remote, local = (".".join(v[:2]) for v in (remote_version, platform.python_version_tuple()))
    if remote != local:
        raise IncompatibleWorkerError(f"its Python is {remote}, not {local}")


def _compare_cannpkg_versions(remote_version: str, remote_digest: str) -> None:
    local_version, local_digest = dask_worker.get_version_and_digest()
    if remote_version != local_version:
        raise IncompatibleWorkerError(f"its cannpkg is {remote_version}, not {local_version}")
    if remote_digest != local_digest:
        raise IncompatibleWorkerError(f"its cannpkg is another build of {remote_version}")
