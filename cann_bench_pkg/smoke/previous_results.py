"""Removes the previous run's files. It recognizes them by content, and removes no other file."""

import os
from collections.abc import Sequence
from pathlib import Path

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.smoke.result_files import RESULT_LINE_PATTERN
from cann_bench_pkg.smoke.suite_runner import format_log_prefix, get_log_path
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.util.tool_outputs import CASE_NAMES_FILE, JUNIT_HEADER_PATTERN, RESULTS_FILE

_HEADER_BYTES = 8192
_MAX_RESULT_FILE_BYTES = 16 << 20


def remove_previous_results(
    result_directory: Path, log_directory: Path, junit_path: Path | None, case_names: Sequence[str]
) -> None:
    """Raise `UsageError`, and remove nothing, if running `case_names` would overwrite user data."""
    results_path, names_path = result_directory / RESULTS_FILE, result_directory / CASE_NAMES_FILE
    output_paths = [names_path, results_path]
    output_paths += [get_log_path(log_directory, name) for name in case_names]
    if junit_path:
        if os.path.realpath(junit_path) in map(os.path.realpath, [log_directory, *output_paths]):
            raise UsageError(f"--junit names {junit_path}, which smoke uses for another output.")
        output_paths.append(junit_path)
    for path in output_paths:
        _require_creatable_file(path)

    previous_paths = []
    matches = [RESULT_LINE_PATTERN.fullmatch(line) for line in _read_lines(results_path)]
    previous_names = [match["name"] for match in matches if match]
    if all(matches):
        if _read_lines(names_path) == previous_names:
            previous_paths.append(names_path)
        previous_paths.append(results_path)
    for name in {*previous_names, *case_names}:
        log_path = get_log_path(log_directory, name)
        if _read_head(log_path, _HEADER_BYTES).startswith(format_log_prefix(name)):
            previous_paths.append(log_path)
    if junit_path and JUNIT_HEADER_PATTERN.match(_read_head(junit_path, _HEADER_BYTES)):
        previous_paths.append(junit_path)

    unknown_paths = set(output_paths).difference(previous_paths)
    if user_files := sorted(str(path) for path in unknown_paths if _read_head(path, 1)):
        raise UsageError(
            f"smoke would overwrite {format_truncated_list(user_files)}, which it did not write",
            advice="Move or remove each such file, or change --logs or --junit.",
        )
    for path in previous_paths:
        if _read_head(path, 1):
            path.resolve().unlink()  # A symlink is the user's.


def _require_creatable_file(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"smoke cannot write {path}: it is a directory.")
    parent = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not parent.is_dir():
        raise UsageError(f"smoke cannot write {path}: {parent} is not a directory.")
    if not os.access(path if path.exists() else parent, os.W_OK):
        raise UsageError(f"smoke cannot write {path}: permission denied.")


def _read_head(path: Path, byte_count: int) -> bytes:
    """Return b"" unless `path` is a regular file. Writing to a pipe or terminal loses no data."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(byte_count)


def _read_lines(path: Path) -> list[str]:
    return [os.fsdecode(line) for line in _read_head(path, _MAX_RESULT_FILE_BYTES).splitlines()]
