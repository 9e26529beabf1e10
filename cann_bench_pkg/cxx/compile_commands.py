"""Writes compile_commands.json, and copies the generated headers that its commands include."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from cann_bench_pkg.engine.action import (
    GENERATED_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    DirectoryInput,
)
from cann_bench_pkg.engine.scheduler import Engine
from cann_bench_pkg.util.file_tree import File, write_tree


def write_compile_commands(engine: Engine, project_root: Path, build_directory: Path) -> None:
    entries: dict[str, object] = {}
    headers_by_destination: dict[Path, DirectoryInput] = {}
    for action in sorted(engine.actions, key=lambda action: action.label):
        if action.compile_commands.keys() <= entries.keys():
            continue
        destinations: dict[str, Path] = {}
        for sandbox_path, headers in _collect_generated_headers(engine, action).items():
            destination = build_directory / GENERATED_DIRECTORY / headers.sha256[:12]
            destinations[sandbox_path] = destination
            headers_by_destination[destination] = headers
        for source, argv in action.compile_commands.items():
            arguments = [_relocate_argument(item, destinations, project_root) for item in argv]
            entry = {
                "directory": str(project_root),
                "file": str(project_root / source),
                "arguments": arguments,
            }
            entries.setdefault(source, entry)

    for destination, headers in headers_by_destination.items():
        if not destination.exists():
            write_tree(headers.files, destination)
    _write_if_changed(build_directory / "compile_commands.json", entries.values())


def _collect_generated_headers(engine: Engine, action: Action) -> dict[str, DirectoryInput]:
    """Map sandbox directories to their headers. A subdirectory precedes its parent."""
    prefix = f"{GENERATED_DIRECTORY}/"
    directories: dict[str, DirectoryInput] = {}
    single_files: dict[str, File] = {}
    for path, action_input in action.inputs.items():
        content = engine.peek_input(action_input)
        if isinstance(content, DirectoryInput):
            directories[path] = content
        elif isinstance(content, File) and path.startswith(prefix) and not path.endswith(".o"):
            single_files[path.removeprefix(prefix)] = content
    return {
        **dict(sorted(directories.items(), reverse=True)),
        GENERATED_DIRECTORY: DirectoryInput(single_files),
    }


def _relocate_argument(argument: str, destinations: Mapping[str, Path], project_root: Path) -> str:
    """Replace the sandbox paths in `argument` with paths that exist after the build."""
    for sandbox_path, destination in destinations.items():
        if sandbox_path in argument:
            argument = argument.replace(f"{WORK_PLACEHOLDER}/", "")
            argument = argument.replace(sandbox_path, str(destination))
            break
    return argument.replace(WORK_PLACEHOLDER, str(project_root))


def _write_if_changed(path: Path, entries: Iterable[object]) -> None:
    """Atomically replace `path` with a JSON array that has one entry per line."""
    content = ("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n").encode()
    if not path.exists() or path.read_bytes() != content:
        temporary_path = path.with_suffix(f".{os.getpid()}")
        File.from_content(content).write_to(temporary_path)
        temporary_path.replace(path)
