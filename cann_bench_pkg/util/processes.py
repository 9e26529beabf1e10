"""Runs every subprocess of cannpkg, with a timeout, and kills its process tree afterwards."""

import fcntl
import math
import os
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

NO_TIMEOUT = math.inf
"""For a program whose duration depends on the user's input, such as a compiler."""

SPAWN_LOCK = threading.Lock()
"""Acquire it while writing an executable file.

A child forked during the write inherits the descriptor, and running the file fails with ETXTBSY.
"""

_MAX_TIMEOUT_SECONDS = 2_000_000  # poll() takes milliseconds as a 32-bit integer.
_POLL_INTERVAL_MILLISECONDS = 50
_CHUNK_BYTES = 16 << 10


@dataclass(frozen=True)
class CapturedOutput:
    status: int | None
    """None after a timeout."""
    output: bytes
    error_output: bytes
    """Empty unless the streams were captured separately."""


class ProcessRunner:
    """Runs programs from any thread. Closing it kills those that are still running."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._session_ids: set[int] = set()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for session_id in self._session_ids:
                _kill_session(session_id)

    def run_program(
        self,
        argv: Sequence[str],
        output: IO[bytes],
        timeout_seconds: float,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        error_output: IO[bytes] | None = None,
    ) -> int | None:
        """Return the exit status, or None after a timeout. `error_output` defaults to `output`.

        The streams go to files, because a daemon that the program starts would keep a pipe open.
        """
        with self._start_program(argv, output, error_output or output, cwd, env) as process:
            return _wait_for_exit(process, timeout_seconds)

    def stream_program(
        self,
        argv: Sequence[str],
        on_output: Callable[[bytes], None],
        timeout_seconds: float,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> int | None:
        """Like `run_program`, but pass both streams to `on_output` in chunks, and store nothing.

        It returns when the program exits, even if a daemon keeps the pipe open or writes to it.
        """
        deadline = time.monotonic() + timeout_seconds
        read_descriptor, write_descriptor = os.pipe()
        with (
            open(read_descriptor, "rb", buffering=0) as reader,
            open(write_descriptor, "wb", buffering=0) as writer,
        ):
            poller = select.poll()
            poller.register(reader, select.POLLIN)
            with self._start_program(argv, writer, writer, cwd, env) as process:
                writer.close()
                while process.poll() is None and time.monotonic() < deadline:
                    if poller.poll(_POLL_INTERVAL_MILLISECONDS):
                        if not (chunk := reader.read(_CHUNK_BYTES)):
                            break
                        on_output(chunk)
                status = _wait_for_exit(process, max(0, deadline - time.monotonic()))
            # One read of the pipe's capacity returns all that the program left in it.
            if poller.poll(0):
                on_output(reader.read(fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ)))
        return status

    @contextmanager
    def _start_program(
        self,
        argv: Sequence[str],
        stdout: IO[bytes],
        stderr: IO[bytes],
        cwd: Path | None,
        env: Mapping[str, str] | None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        with self._lock, SPAWN_LOCK:
            if self._is_closed:
                raise InterruptedError("the run was interrupted")
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
            self._session_ids.add(process.pid)
        try:
            yield process
        finally:
            _kill_session(process.pid)
            with self._lock:
                self._session_ids.remove(process.pid)


def capture_output(
    argv: Sequence[str],
    timeout_seconds: float,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    separate_streams: bool = False,
) -> CapturedOutput:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as error_output:
        error_stream = error_output if separate_streams else None
        status = ProcessRunner().run_program(argv, output, timeout_seconds, cwd, env, error_stream)
        output.seek(0)
        error_output.seek(0)
        return CapturedOutput(status, output.read(), error_output.read())


def describe_exit_status(status: int) -> str:
    if status < 0:
        return f"was terminated by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _wait_for_exit(process: subprocess.Popen[bytes], timeout_seconds: float) -> int | None:
    try:
        return process.wait(timeout_seconds if timeout_seconds < _MAX_TIMEOUT_SECONDS else None)
    except subprocess.TimeoutExpired:
        return None


def _kill_session(session_id: int) -> None:
    """Kill a session and its descendants. Ninja, `timeout` and `setsid` leave the process group."""
    process_ids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    members = [pid for pid in process_ids if _get_session_id(pid) == session_id]
    if not members:
        return
    children = _map_parents_to_children(set(process_ids).difference(members))
    # A signal to the group also reaches a process that was forked after the listing.
    with suppress(OSError):
        os.killpg(session_id, signal.SIGKILL)
    while members:
        pid = members.pop()
        members += children.pop(pid, [])
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _get_session_id(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None


def _map_parents_to_children(process_ids: set[int]) -> dict[int, list[int]]:
    children = defaultdict(list)
    for pid in process_ids:
        with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stat:
            _state, parent_id, *_ = stat.read().rpartition(b")")[2].split()
            children[int(parent_id)].append(pid)
    return children
