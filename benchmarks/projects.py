"""The projects that the build benchmarks share, and the edits that they make to them."""

import itertools
import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.measure import CANNPKG, TimedCommand
from tests.support import SAMPLE

_edits = itertools.count()


def copy_sample(directory: Path) -> Path:
    return shutil.copytree(
        SAMPLE, directory, ignore=shutil.ignore_patterns("build", "dist", "release")
    )


def create_build_command(
    project: Path,
    *flags: object,
    cache: Path,
    prepare: Callable[[], object] | None = None,
    env: Mapping[str, object] | None = None,
) -> TimedCommand:
    return TimedCommand(
        [*CANNPKG, "build", project, *flags], prepare, {**(env or {}), "CANNPKG_CACHE_DIR": cache}
    )


def create_remover(*directories: Path) -> Callable[[], object]:
    return lambda: [shutil.rmtree(directory, ignore_errors=True) for directory in directories]


def create_editor(source: Path) -> Callable[[], object]:
    """Each call adds a function that no earlier build has seen, and that reaches the binary."""

    def append_function() -> None:
        with source.open("a") as text:
            text.write(f'[[gnu::visibility("default")]] int Edit{next(_edits)}() {{ return 1; }}\n')

    return append_function


def read_spans(trace: Path) -> list[tuple[str, float, float]]:
    """The name, start and length, in seconds, of each action in a `--trace` file."""
    events = json.loads(trace.read_text())["traceEvents"]
    return [(e["name"], e["ts"] / 1e6, e["dur"] / 1e6) for e in events if e["ph"] == "X"]


def summarize_kernels(trace: Path) -> str:
    names = [name.split() for name, _, _ in read_spans(trace)]
    operators = [arguments[1] for arguments in names if arguments[0] == "kernel"]
    if not operators:
        return "0 kernels"
    return f"{len(operators)} kernels of {', '.join(sorted(set(operators)))}"
