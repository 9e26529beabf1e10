"""Tells the user which files an artifact omits, and how to ship them."""

import os
import posixpath
from collections import defaultdict
from pathlib import Path

from cann_bench_pkg.project.file_filter import ExclusionReason, find_reason_by_name
from cann_bench_pkg.project.project_files import FileListing, format_include_key
from cann_bench_pkg.util.ignored_directories import OUTPUT_DIRECTORIES
from cann_bench_pkg.util.text import escape_unprintable, format_truncated_list
from cann_bench_pkg.util.tree_paths import list_parent_paths

_MAX_LISTED_PATHS = 5


def describe_exclusions(root: Path, listing: FileListing, artifact: str) -> list[str]:
    """Return one note, or none if `listing` excludes only caches and build outputs."""
    paths_by_reason = defaultdict(list)
    module_paths = []
    for path, reason in sorted(_find_omitted_paths(root, listing).items()):
        is_python_code = path.endswith(".py") or os.path.isfile(root / path / "__init__.py")
        is_output = posixpath.basename(path) in OUTPUT_DIRECTORIES and not is_python_code
        if reason is not ExclusionReason.TOOL_OUTPUT and not is_output:
            paths_by_reason[reason].append(path)
            if is_python_code and reason is not ExclusionReason.HIDDEN:
                module_paths.append(path)
    if not paths_by_reason:
        return []
    lines = [
        f"{reason}: {format_truncated_list(paths, _MAX_LISTED_PATHS)}"
        for reason, paths in paths_by_reason.items()
    ]
    advice = "To ship a file, list it under `include-files` in [tool.cannpkg]."
    if module_paths:
        key = format_include_key(module_paths)
        advice = f"If the package imports this Python code, add to [tool.cannpkg]: {key}"
    return [escape_unprintable("\n  ".join([f"left out of {artifact}:", *lines, advice]))]


def _find_omitted_paths(root: Path, listing: FileListing) -> dict[str, ExclusionReason]:
    """Replace each excluded directory that is partly shipped with its other entries."""
    shipped_directories = list_parent_paths(listing.paths)
    reasons = {exclusion.path: exclusion.reason for exclusion in sorted(listing.exclusions)}
    pending = list(shipped_directories & reasons.keys())
    while pending:
        directory = pending.pop()
        reason = reasons.pop(directory)
        for name in os.listdir(root / directory):
            path = f"{directory}/{name}"
            if path not in reasons:
                reasons[path] = find_reason_by_name(name) or reason
                if path in shipped_directories:
                    pending.append(path)
    return {path: reason for path, reason in reasons.items() if path not in listing.paths}
