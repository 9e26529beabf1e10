"""Runs each task on this machine, in a sandbox: a new directory that contains only its inputs."""

import os
import re
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import IO

from cann_bench_pkg.cache.digest_cache import DigestCache, has_changed_since
from cann_bench_pkg.engine.action import (
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Command,
    DirectoryInput,
    PythonStep,
)
from cann_bench_pkg.engine.executors.external_reads import ExternalReads
from cann_bench_pkg.engine.read_tracing import TraceContext
from cann_bench_pkg.engine.symlink_inputs import stage_symlinks
from cann_bench_pkg.engine.task import Task, TaskOutcome
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File, read_tree
from cann_bench_pkg.util.processes import NO_TIMEOUT, SPAWN_LOCK, ProcessRunner
from cann_bench_pkg.util.temporary_directories import allows_execution

_MIN_SHARED_FILE_BYTES = 256 << 10
_INPUT_TIMESTAMP = 10**9
_CLOCK_TICK_NS = 20 * 10**6
_KILLED_CHILD_PATTERN = re.compile(r"Killed signal terminated|unable to execute command: Killed")
_NOEXEC_HINT = "{directory} is mounted noexec. Set TMPDIR to a directory that allows execution.\n"


class LocalExecutor:
    def __init__(self, scratch_directory: Path, digest_cache: DigestCache, slot_count: int) -> None:
        self.slot_count = slot_count
        self._scratch_directory = scratch_directory
        self._digest_cache = digest_cache
        self._environment = dict(os.environ)
        self._shared_copy_lock = threading.Lock()
        self._process_runner = ProcessRunner()
        self._probe_outputs: dict[object, str] = {}

    def run_task(self, task: Task) -> TaskOutcome:
        start_time_ns = time.time_ns() - _CLOCK_TICK_NS
        sandbox = Path(tempfile.mkdtemp(dir=self._scratch_directory, prefix=""))
        working_directory = _get_working_directory(task, sandbox)
        logs: list[str] = []
        reads = ExternalReads(self._scratch_directory)
        try:
            self._stage_inputs(task, working_directory)
            files = self._run_steps(task, sandbox, working_directory, logs, reads)
            digests = self._digest_cache.get_digests(sorted(reads.paths))
            inputs_unchanged = not (
                self._digest_cache.find_mismatches(task.external_digests)
                or has_changed_since(task.external_digests, start_time_ns)
            )
            if reads.unknown_reason:
                logs.append(f"note: the result is not cached: {reads.unknown_reason}\n")
            return TaskOutcome(
                log="".join(logs),
                files=files or {},
                output_directory=_get_output_directory(sandbox),
                external_digests=digests,
                is_cacheable=inputs_unchanged and reads.is_described_by(digests, start_time_ns),
                is_skipped=files is None,
                searched_names=frozenset(reads.searched_names),
            )
        except (CannpkgError, OSError) as error:
            if not allows_execution(self._scratch_directory):
                logs.append(_NOEXEC_HINT.format(directory=self._scratch_directory.parent))
            return TaskOutcome("".join(logs), str(error).replace(f"{working_directory}/", ""))
        finally:
            shutil.rmtree(sandbox, ignore_errors=True)

    def cancel_tasks(self) -> None:
        self._process_runner.close()

    def _stage_inputs(self, task: Task, working_directory: Path) -> None:
        stage_symlinks(task.inputs, working_directory)
        for directory in (OUTPUT_DIRECTORY, *task.directories):
            os.makedirs(os.path.normpath(working_directory / directory), exist_ok=True)
        for relative_path, content in task.inputs.items():
            path = Path(os.path.normpath(working_directory / relative_path))
            if isinstance(content, File) and content.size < _MIN_SHARED_FILE_BYTES:
                _write_input(content, path)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, File):
                if not path.exists():  # A staged symlink gives one file several paths.
                    os.link(self._ensure_shared_copy(content), path.resolve())
            else:
                shutil.rmtree(path, ignore_errors=True)
                path.symlink_to(self._ensure_shared_copy(content))

    def _ensure_shared_copy(self, content: File | DirectoryInput) -> Path:
        """Return the path of one copy for all tasks, because a copy per task would be slow."""
        path = self._scratch_directory / content.sha256
        with self._shared_copy_lock:
            if not path.exists():
                files = content.files if isinstance(content, DirectoryInput) else {"": content}
                for relative_path, file in files.items():
                    _write_input(file, path / relative_path)
        return path

    def _run_steps(
        self,
        task: Task,
        sandbox: Path,
        working_directory: Path,
        logs: list[str],
        reads: ExternalReads,
    ) -> dict[str, File] | None:
        """Return the output files, or None if a command printed its `skip_marker`."""
        for step in task.steps:
            if isinstance(step, PythonStep):
                step.function(working_directory, *step.args)
                continue
            status, output = self._run_command(step, sandbox, working_directory, reads)
            logs.append(output)
            if step.skip_marker and step.skip_marker in output:
                return None
            if status:
                raise CannpkgError(_describe_failure(step, status, output))
        return _collect_outputs(task, sandbox, working_directory)

    def _run_command(
        self, command: Command, sandbox: Path, working_directory: Path, reads: ExternalReads
    ) -> tuple[int, str]:
        """Return the exit status and the output, with paths relative to `working_directory`."""

        def expand_placeholder(text: str) -> str:
            return text.replace(WORK_PLACEHOLDER, str(working_directory))

        cwd = working_directory / command.cwd
        cwd.mkdir(parents=True, exist_ok=True)
        env = {**self._environment, "TMPDIR": str(sandbox), "PWD": str(cwd)}
        for name, value in command.env.items():
            if value is None:
                env.pop(name, None)
            else:
                env[name] = expand_placeholder(value)
        argv = list(map(expand_placeholder, command.argv))

        report_directory = Path(tempfile.mkdtemp(dir=sandbox)) if command.tracers else sandbox
        run_probe = partial(self._run_probe, command, cwd, dict(env))
        context = TraceContext(tuple(argv), cwd, report_directory, run_probe)
        with ExitStack() as stack:
            stdout_file = None
            for tracer in command.tracers:
                instrumentation = tracer.instrument_command(context)
                argv += instrumentation.arguments
                env |= instrumentation.env
                if instrumentation.redirects_stdout:
                    stdout_file = stack.enter_context(context.stdout_path.open("wb"))
            status, output = self._run_program(argv, cwd, env, stdout_file)
        text = output.decode(errors="replace")
        if status == 0 or (command.skip_marker and command.skip_marker in text):
            for tracer in command.tracers:
                reads.add_trace(tracer, context)
        return status, text.replace(f"{working_directory}/", "")

    def _run_probe(
        self, command: Command, cwd: Path, env: dict[str, str], argv: tuple[str, ...]
    ) -> str:
        key = (argv, tuple(command.env.items()))
        if key not in self._probe_outputs:
            self._probe_outputs[key] = os.fsdecode(self._run_program(argv, cwd, env)[1])
        return self._probe_outputs[key]

    def _run_program(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: dict[str, str],
        stdout_file: IO[bytes] | None = None,
    ) -> tuple[int, bytes]:
        """Return the exit status, and all output that does not go to `stdout_file`."""
        with tempfile.TemporaryFile(dir=self._scratch_directory) as log_file:
            status = self._process_runner.run_program(
                argv, stdout_file or log_file, NO_TIMEOUT, cwd, env, error_output=log_file
            )
            assert status is not None
            log_file.seek(0)
            return status, log_file.read()


def _get_working_directory(task: Task, sandbox: Path) -> Path:
    """Nest the working directory so deeply that input paths with `..` stay inside `sandbox`."""
    paths = (*task.inputs, *task.directories)
    parent_count = max((path.split("/").count("..") for path in paths), default=0)
    return sandbox.joinpath(*["work"] * (parent_count + 1))


def _get_output_directory(sandbox: Path) -> Path:
    """Return the directory that keeps the outputs after `sandbox` is removed."""
    return sandbox.with_suffix(".out")


def _write_input(file: File, path: Path) -> None:
    with SPAWN_LOCK if file.executable else nullcontext():
        file.write_to(path)
    # Precompiled headers and __TIMESTAMP__ depend on the modification time, so it is constant.
    os.utime(path, (_INPUT_TIMESTAMP, _INPUT_TIMESTAMP))


def _collect_outputs(task: Task, sandbox: Path, working_directory: Path) -> dict[str, File]:
    """Move the outputs out of `sandbox`, and check that none of `task.outputs` is missing."""
    output_directory = (working_directory / OUTPUT_DIRECTORY).rename(_get_output_directory(sandbox))
    tree = read_tree(output_directory)
    files = {path: entry for path, entry in tree.items() if isinstance(entry, File)}
    missing_paths = [path for path in task.outputs if path not in files or not files[path].size]
    if missing_paths:
        programs = [_get_program_name(step) for step in task.steps if isinstance(step, Command)]
        subject = " and ".join(programs) or "the action"
        raise CannpkgError(
            f"{subject} reported success but did not write {', '.join(missing_paths)}. "
            "Verify that the installation is complete; -v shows the command."
        )
    return files


def _get_program_name(command: Command) -> str:
    return os.path.basename(command.program or command.argv[0])


def _describe_failure(command: Command, status: int, output: str) -> str:
    program = _get_program_name(command)
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL) or _KILLED_CHILD_PATTERN.search(output):
        return (
            f"{program} was terminated by a signal (Killed). The usual cause is insufficient "
            "memory: run fewer compilers in parallel with a lower -j."
        )
    if status < 0:
        return f"{program} was terminated by a signal ({signal.strsignal(-status)})"
    return f"{program} exited with status {status}"
