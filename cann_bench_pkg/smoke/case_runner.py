"""Runs the steps of one case: configure, build, generate, run and verify."""

import os
import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from stat import S_IXUSR
from typing import IO

from cann_bench_pkg.smoke.environment import CaseEnvironment
from cann_bench_pkg.smoke.output_status import OutputStatus
from cann_bench_pkg.smoke.suite import CMAKE_LISTS, Case
from cann_bench_pkg.util.log_text import BoundedLogWriter
from cann_bench_pkg.util.processes import ProcessRunner, describe_exit_status

DEFAULT_FAILURE_REASON = "error detected"

_ARCH_VARIABLES = ("CMAKE_ASC_ARCHITECTURES", "NPU_ARCH")
_NON_PROGRAM_SUFFIXES = frozenset({".so", ".o", ".sh", ".py"})


@dataclass
class CaseFailedError(Exception):
    message: str
    """Is reported after the name of the step, as in `run exited with status 3`."""
    reason: str = DEFAULT_FAILURE_REASON
    """The reason that is written to the result file."""


@dataclass
class CaseRunner:
    case: Case
    environment: CaseEnvironment
    process_runner: ProcessRunner
    work_directory: Path
    log_file: IO[bytes]
    count_build_jobs: Callable[[], int]
    remaining_seconds: float
    current_step: str = "prepare"
    step_log_offset: int = 0
    """The offset in `log_file` at which the output of `current_step` starts."""
    has_success_marker: bool = False

    @property
    def build_directory(self) -> Path:
        return self.work_directory / "build"

    def run_steps(self) -> None:
        """Raise `CaseFailedError` unless the case passes."""
        settings = self.case.settings
        self._link_sources()
        if settings.command:
            program = self._expand_placeholders(settings.command)
        else:
            program = [str(self._build_program())]
        self._run_script("generate", "generator", settings.generator, settings.generator_args)
        self._run_program(program)
        is_verified = self._run_script(
            "verify", "verifier", settings.verifier, settings.verifier_args
        )
        if not self.has_success_marker and (settings.success or not is_verified):
            marker = f"`{settings.success}`" if settings.success else "such as `test pass`"
            message = f"printed no success marker {marker}"
            if not is_verified:
                message += f", and there is no {settings.verifier}"
            raise CaseFailedError(message, "no success marker")

    def _link_sources(self) -> None:
        """Mirror the case directory with symlinks, so that new files are not written to it.

        Examples expect to run in `<case>/build`, and to find their files in `..`.
        """
        self.build_directory.mkdir()
        for entry in self.case.directory.iterdir():
            if entry.name != "build":
                (self.work_directory / entry.name).symlink_to(entry)

    def _build_program(self) -> Path:
        build_directory = str(self.build_directory)
        configure_command = ["cmake", "-S", str(self.case.directory), "-B", build_directory]
        self._run_step("configure", [*configure_command, *self._get_cmake_arguments()])
        job_count = str(self.count_build_jobs())
        self._run_step("build", ["cmake", "--build", build_directory, "--parallel", job_count])
        return self._find_executable()

    def _get_cmake_arguments(self) -> list[str]:
        """Return the configured arguments, and any architecture variable that they do not set."""
        settings = self.case.settings
        arguments = self._expand_placeholders(settings.cmake_args)
        if settings.mode:
            arguments.insert(0, f"-DCMAKE_ASC_RUN_MODE={settings.mode}")
        cmake_code = (self.case.directory / CMAKE_LISTS).read_text("utf-8", errors="replace")
        used_names = set(re.findall(r"\w+", re.sub(r"#.*", "", cmake_code)))
        undefined_names = used_names - set(re.findall(r"-D ?(\w+)", " ".join(arguments)))
        arch_flags = [
            f"-D{name}={{npu_arch}}" for name in _ARCH_VARIABLES if name in undefined_names
        ]
        return [*self._expand_placeholders(arch_flags), *arguments]

    def _find_executable(self) -> Path:
        configured_name = self.case.settings.executable
        expected_name = configured_name or "demo"
        if (self.build_directory / expected_name).is_file():
            return self.build_directory / expected_name
        programs = sorted(_find_programs(self.build_directory))
        candidates = [path for path in programs if path.name == expected_name]
        if not candidates and not configured_name:
            candidates = programs
        if len(candidates) == 1:
            return candidates[0]
        names = ", ".join(str(path.relative_to(self.build_directory)) for path in programs)
        raise CaseFailedError(
            f"produced {names or 'no program'}, but `{expected_name}` was expected. "
            "Set `executable` to the program to run"
        )

    def _run_program(self, program: Sequence[str]) -> None:
        settings = self.case.settings
        wrapper = self._expand_placeholders(settings.wrapper)
        arguments = self._expand_placeholders(settings.args)
        with self.environment.acquire_device(is_required=settings.mode in (None, "npu")) as env:
            self._run_evaluated_step("run", [*wrapper, *program, *arguments], env)

    def _run_script(self, step: str, setting: str, script: str, arguments: Sequence[str]) -> bool:
        """Run the Python file `script`, and return whether it ran.

        A missing script is skipped, unless the configuration sets `setting` or its arguments.
        """
        path = self.case.directory / script
        configured_settings = self.case.settings.model_fields_set
        has_arguments = bool(arguments) and f"{setting}_args" in configured_settings
        is_discovered = not self.case.settings.command and os.path.lexists(path)
        if not (is_discovered or setting in configured_settings or has_arguments):
            return False
        python = self.environment.python.executable
        self._run_evaluated_step(step, [python, str(path), *self._expand_placeholders(arguments)])
        return True

    def _run_evaluated_step(
        self, step: str, argv: Sequence[str], extra_env: Mapping[str, str] = frozendict()
    ) -> None:
        """Run a step and evaluate its output. Not for CMake steps, where `Failed` is normal."""
        status = OutputStatus(self.case.settings.success, self.case.settings.ignore)
        self._run_step(step, argv, extra_env, status.add_output)
        status.add_output(b"", is_final=True)
        if status.failure_line:
            raise CaseFailedError(f"reported a failure: {status.failure_line}")
        if status.has_success_marker and step != "generate":
            self.has_success_marker = True

    def _run_step(
        self,
        step: str,
        argv: Sequence[str],
        extra_env: Mapping[str, str] = frozendict(),
        on_output: Callable[[bytes], None] = lambda _: None,
    ) -> None:
        cwd = self.work_directory if self.case.settings.command else self.build_directory
        assignments = [f"{name}={value}" for name, value in extra_env.items()]
        self.log_file.write(os.fsencode(f"\n==> {step}: {shlex.join([*assignments, *argv])}\n"))
        self.current_step = step
        self.step_log_offset = self.log_file.tell()
        start_time = time.monotonic()
        env = {**self.environment.env, **extra_env, "PWD": str(cwd)}

        def handle_output(chunk: bytes) -> None:
            log_writer.write_chunk(chunk)
            on_output(chunk)

        try:
            with BoundedLogWriter(self.log_file) as log_writer:
                status = self.process_runner.stream_program(
                    argv, handle_output, self.remaining_seconds, cwd, env
                )
        except (FileNotFoundError, PermissionError) as error:
            raise CaseFailedError(f"could not start {argv[0]}: {error.strerror}") from None
        self.remaining_seconds -= time.monotonic() - start_time
        if status is None:
            raise CaseFailedError("timed out and was terminated. Try a longer --timeout", "timeout")
        if status:
            raise CaseFailedError(describe_exit_status(status))

    def _expand_placeholders(self, arguments: Sequence[str]) -> list[str]:
        """Replace `{soc}` and the other placeholders. The SoC is detected only if it is used."""
        getters: dict[str, Callable[[], object]] = {
            "soc": lambda: self.environment.get_soc().name,
            "npu_arch": lambda: f"dav-{self.environment.get_soc().npu_arch}",
            "source": lambda: self.case.directory,
            "build": lambda: self.build_directory,
            "python": lambda: self.environment.python.executable,
        }
        placeholder_pattern = re.compile(rf"(?<!\$)\{{({'|'.join(getters)})\}}")
        return [
            placeholder_pattern.sub(lambda match: str(getters[match[1]]()), argument)
            for argument in arguments
        ]


def _find_programs(directory: Path) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.is_symlink() or path.name in ("CMakeFiles", "_deps"):
            continue
        if path.is_dir():
            yield from _find_programs(path)
        elif path.stat().st_mode & S_IXUSR and _NON_PROGRAM_SUFFIXES.isdisjoint(path.suffixes):
            yield path
