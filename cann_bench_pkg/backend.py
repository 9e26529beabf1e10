"""PEP 517 hooks, so that `pip install .` and `python -m build` work on an operator project."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import override

from cann_bench_pkg.engine import BuildListener
from cann_bench_pkg.engine.listener import ActionRun, Progress
from cann_bench_pkg.errors import CannpkgError, UsageError
lazy from cann_bench_pkg import pipeline
lazy from cann_bench_pkg.artifacts.sdist import write_sdist
lazy from cann_bench_pkg.project.config import load_config
lazy from cann_bench_pkg.util.nesting import RECURSION_ERROR_MESSAGE

type ConfigSettings = Mapping[str, str | list[str]] | None
"""The frontend's `-C key=value` options. The value of a repeated key is a list."""

_SETTING_KEYS = ("soc", "toolkit", "jobs", "python")
_OPTION_HINTS = frozendict(
    {
        "--soc": "With pip or build, pass --soc as -C soc=.",
        "--toolkit": "With pip or build, pass --toolkit as -C toolkit=.",
        "--python": "With pip or build, pass --python as -C python=. If the interpreter is in a "
        "temporary build environment, pass --no-build-isolation (build: --no-isolation).",
    }
)


def get_requires_for_build_sdist(config_settings: ConfigSettings = None) -> list[str]:
    return []


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    """torch is not listed, because an extension must be built with the torch that will load it."""
    return []


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    with _exit_on_error():
        Path(sdist_directory).mkdir(parents=True, exist_ok=True)
        path, notes = write_sdist(Path.cwd(), load_config(Path.cwd()), Path(sdist_directory))
        for note in notes:
            _StderrListener().log_message(f"note: {note}")
        return path.name


def build_wheel(
    wheel_directory: str,
    config_settings: ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    with _exit_on_error(), tempfile.TemporaryDirectory() as output_directory:
        settings = _validate_settings(config_settings or {})
        request = pipeline.BuildRequest(
            project=Path.cwd(),
            socs=settings.get("soc"),
            toolkit=settings.get("toolkit"),
            only="wheel",
            output_directory=Path(output_directory),
            jobs=int(settings["jobs"]) if "jobs" in settings else None,
            python=settings.get("python", sys.executable),
        )
        listener = _StderrListener()
        kernels = pipeline.build_project(request, listener).kernels
        listener.log_message(f"kernels: {kernels.compiled} compiled, {kernels.cached} cached")
        (wheel,) = Path(output_directory).glob("*.whl")
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name


def _validate_settings(settings: Mapping[str, object]) -> dict[str, str]:
    """Reject unknown keys and an invalid `jobs`. Join the values of a repeated key with commas."""
    if unknown_keys := sorted(settings.keys() - _SETTING_KEYS):
        raise UsageError(
            f"-C {unknown_keys[0]} is not a setting. Valid settings: {', '.join(_SETTING_KEYS)}."
        )
    values = {
        key: ",".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in settings.items()
    }
    jobs = values.get("jobs", "1")
    if not jobs.isdecimal() or int(jobs) == 0:
        raise UsageError(f"-C jobs={jobs} is invalid: expected an integer of at least 1.")
    return values


class _StderrListener(BuildListener):
    """Writes the build log to stderr, which `pip -v` shows."""

    @override
    def log_message(self, message: str) -> None:
        sys.stderr.write(f"{message}\n")

    @override
    def on_action_finished(self, run: ActionRun, progress: Progress) -> None:
        if not run.failed:
            self.log_message(f"{progress.format_counter()} {run.action.label}\n{run.log}".rstrip())


@contextmanager
def _exit_on_error() -> Iterator[None]:
    """Convert errors to SystemExit, which a frontend shows without a traceback."""
    try:
        yield
    except OSError as error:
        raise SystemExit(f"cannpkg: error: {error}") from None
    except RecursionError:
        raise SystemExit(f"cannpkg: error: {RECURSION_ERROR_MESSAGE}") from None
    except CannpkgError as error:
        hints = [hint for option, hint in _OPTION_HINTS.items() if option in error.options]
        raise SystemExit("\n".join([f"cannpkg: error: {error}", *hints])) from None
