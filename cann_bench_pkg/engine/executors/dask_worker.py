"""The code that runs on a Dask worker: a local executor, with inputs transferred by digest.

The slow functions are coroutines that use a thread. Dask calls them in the worker's event loop,
which also sends its heartbeats.
"""

import asyncio
import io
import pickle
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, override

from cann_bench_pkg import __version__
from cann_bench_pkg.cache.digest_cache import DigestCache
from cann_bench_pkg.engine.action_key import compute_tool_digest
from cann_bench_pkg.engine.executors.local import LocalExecutor
from cann_bench_pkg.engine.task import Task, TaskOutcome
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.temporary_directories import allows_execution, select_temporary_directory


@dataclass(frozen=True)
class BuildId:
    client_id: str
    registration_id: str
    """Unique for each time that the client registers this worker."""


@dataclass(frozen=True)
class _BuildState:
    directory: Path
    executor: LocalExecutor


_builds: dict[BuildId, _BuildState] = {}
_digest_cache = DigestCache()


def serialize_task(task: Task) -> tuple[bytes, dict[str, File]]:
    """Return `task` pickled with a reference in place of each file, and the files by digest."""
    files: dict[str, File] = {}

    class TaskPickler(pickle.Pickler):
        @override
        def persistent_id(self, value: object) -> object:
            if not isinstance(value, File):
                return None
            files[value.sha256] = value
            return value.sha256, value.size, value.executable

    stream = io.BytesIO()
    TaskPickler(stream).dump(task)
    return stream.getvalue(), files


def _deserialize_task(serialized_task: bytes, build_directory: Path) -> Task:
    class TaskUnpickler(pickle.Unpickler):
        @override
        def persistent_load(self, reference: tuple[str, int, bool]) -> File:
            sha256, size, executable = reference
            return File(sha256, size, build_directory / "inputs" / sha256, executable)

    task: Task = TaskUnpickler(io.BytesIO(serialized_task)).load()
    return task


def get_version_and_digest() -> tuple[str, str]:
    return __version__, compute_tool_digest()


def start_build(build_id: BuildId, dask_worker: Any) -> None:
    """Dask passes `dask_worker` by its name."""
    parent = Path(dask_worker.local_directory)
    if not allows_execution(parent):
        parent = select_temporary_directory()
    directory = Path(tempfile.mkdtemp(prefix="cannpkg-", dir=parent)).resolve()
    executor = LocalExecutor(directory, _digest_cache, slot_count=1)
    _builds[build_id] = _BuildState(directory, executor)


def list_builds() -> list[BuildId]:
    return list(_builds)


async def get_digests(paths: list[str]) -> dict[str, str]:
    return await asyncio.to_thread(_digest_cache.get_digests, paths)


async def store_inputs(build_id: BuildId, contents: list[bytes]) -> str | None:
    """Return the error message if a write fails, to distinguish it from a lost connection."""

    def write_files() -> None:
        for file in map(File.from_content, contents):
            file.write_to(_builds[build_id].directory / "inputs" / file.sha256)

    try:
        await asyncio.to_thread(write_files)
    except OSError as error:
        return str(error)
    return None


def defer_task(build_id: BuildId, serialized_task: bytes) -> bytes:
    """Return bytes for which `pickle.loads` calls `run_task`.

    The scheduler unpickles each submitted function, but may be unable to import cannpkg.
    """

    class DeferredCall:
        @override
        def __reduce__(self) -> tuple[Any, ...]:
            return run_task, (build_id, serialized_task)

    return pickle.dumps(DeferredCall())


def run_task(build_id: BuildId, serialized_task: bytes) -> TaskOutcome | None:
    """Return None if this worker was restarted, and so no longer has the build's inputs."""
    build = _builds.get(build_id)
    if build is None:
        return None
    outcome = build.executor.run_task(_deserialize_task(serialized_task, build.directory))
    files = {path: replace(file, source=file.read_bytes()) for path, file in outcome.files.items()}
    if outcome.output_directory:
        shutil.rmtree(outcome.output_directory, ignore_errors=True)
    return replace(outcome, files=files, output_directory=None)


async def stop_build(build_id: BuildId) -> None:
    if build := _builds.pop(build_id, None):
        build.executor.cancel_tasks()
        await asyncio.to_thread(shutil.rmtree, build.directory, ignore_errors=True)
