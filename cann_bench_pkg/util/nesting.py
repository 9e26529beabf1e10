"""The limit on the nesting of every input, and the parsers that enforce it."""

import json
from collections.abc import Callable
from typing import Any
lazy import tomllib

from cann_bench_pkg.errors import NestingError

MAX_NESTING_DEPTH = 100
MAX_MEMBER_DEPTH = 120
"""For a path in an archive, which contains a vendor tree or a Python package under a prefix."""

RECURSION_ERROR_MESSAGE = str(NestingError("an input file or a setting", MAX_NESTING_DEPTH))
"""For an entry point, if a library's parser exceeds the interpreter's recursion limit."""

_MAX_DISPLAYED_PATH_LENGTH = 120


def enforce_nesting_limit(depth: int, subject: object) -> None:
    """`subject` names the input in the error message."""
    if depth > MAX_NESTING_DEPTH:
        raise NestingError(str(subject), MAX_NESTING_DEPTH)


def enforce_path_depth(path: str, root: object = "", limit: int = MAX_NESTING_DEPTH) -> None:
    """Limit the number of components in the relative `path`. `root` is for the error message."""
    if path.count("/") >= limit:
        prefix = f"{root}/" if root else ""
        raise NestingError(f"the path {prefix}{path[:_MAX_DISPLAYED_PATH_LENGTH]}...", limit)


def parse_json(text: str | bytes, filename: object) -> Any:
    """Like `json.loads`, which raises `ValueError` for invalid syntax."""
    return _parse_document(json.loads, text, filename)


def parse_toml(text: str, filename: object) -> dict[str, Any]:
    """Like `tomllib.loads`, which raises `TOMLDecodeError` for invalid syntax."""
    return _parse_document(tomllib.loads, text, filename)


def _parse_document[T, R](parse_text: Callable[[T], R], text: T, filename: object) -> R:
    try:
        document = parse_text(text)
    except RecursionError:
        raise NestingError(str(filename), MAX_NESTING_DEPTH) from None
    enforce_nesting_limit(_measure_depth(document), filename)
    return document


def _measure_depth(document: object) -> int:
    depth = 0
    containers = [document] if isinstance(document, dict | list) else []
    while containers:
        depth += 1
        containers = [
            value
            for container in containers
            for value in (container.values() if isinstance(container, dict) else container)
            if type(value) is dict or type(value) is list
        ]
    return depth
