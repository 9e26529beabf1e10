"""Computes the inputs of an action's cache key."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from types import FunctionType

from cann_bench_pkg.engine.action import Action, DirectoryInput, PythonStep
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import TEMPLATE_DIRECTORY

type KeyInputs = dict[str, str]
"""The values that determine a result, by name. `--explain` prints `<name> changed`."""


def collect_key_inputs(
    action: Action,
    inputs: Mapping[str, File | DirectoryInput],
    get_file_digest: Callable[[str], str],
) -> KeyInputs:
    key_inputs = {path: content.sha256 for path, content in inputs.items()}
    for tool in action.tools:
        if tool.is_in_key:
            identity = "".join([*map(get_file_digest, tool.files), tool.configuration])
            key_inputs[f"the tool {tool.name}"] = hashlib.sha256(os.fsencode(identity)).hexdigest()
    commands: list[object] = []
    python_steps = []
    for index, step in enumerate(action.steps):
        if isinstance(step, PythonStep):
            python_steps.append((index, step))
            continue
        commands.append((step.argv, step.cwd, step.skip_marker))
        for variable, value in step.env.items():
            if value is not None:
                name = f"${variable}"
                key_inputs[name] = key_inputs.get(name, "") + f"{index} {value!r}"
    key_inputs["the command"] = compute_fingerprint([commands, action.outputs, os.uname().machine])
    if python_steps:
        key_inputs["its input data"] = compute_fingerprint(python_steps)
        key_inputs["cannpkg"] = compute_tool_digest()
    return key_inputs


def compute_fingerprint(value: object) -> str:
    """Return a digest of plain data. A `File` contributes its content and mode, not its path."""
    return hashlib.sha256(json.dumps(value, default=_convert_to_json).encode()).hexdigest()


def _convert_to_json(value: object) -> object:
    if isinstance(value, File):
        return [value.sha256, value.executable]
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return [type(value).__name__, *(getattr(value, field.name) for field in fields)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, FunctionType):
        return f"{value.__module__}.{value.__qualname__}"
    raise TypeError(f"a value of type {type(value).__name__} cannot be part of a cache key")


@cache
def compute_tool_digest() -> str:
    """Hash cannpkg's Python files and templates. A checkout and its installation are equal."""
    package_directory = Path(__file__).parent.parent
    paths = {*_iter_files(package_directory, ".py"), *_iter_files(TEMPLATE_DIRECTORY, "")}
    digest = hashlib.sha256()
    for path in sorted(paths):
        with suppress(FileNotFoundError), open(path, "rb", buffering=0) as stream:
            digest.update(stream.readall())
    return digest.hexdigest()


def _iter_files(directory: Path, suffix: str) -> Iterator[str]:
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = [name for name in subdirectories if name != "__pycache__"]
        yield from (f"{parent}/{name}" for name in names if name.endswith(suffix))
