"""Derives the paths that the preprocessor tried without success, which no compiler reports."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from cann_bench_pkg.cache.directory_trees import format_listing_pattern

_QUOTED_INCLUDE_PATTERN = re.compile(rb'include[ \t]*"([^"\n\0]+)"')
_HAS_INCLUDE_PATTERN = re.compile(
    rb"""__has_(?:include|embed)(?:_next)?(?:__)?\b
    (?P<call>[\s\\]*+\([\s\\]*+(?:<(?P<angled>[^<>\n\0]+)>|"(?P<quoted>[^"\n\0]+)")?)?""",
    re.VERBOSE,
)
_CONDITION_PATTERN = re.compile(rb"\s*#\s*(?:el)?if\b")
_DEFINITION_PATTERN = re.compile(rb"\s*(?:#\s*define\s+|-D)\w+(?P<parameters>\([^)]*\))?")
_MACRO_LINE_PATTERN = re.compile(rb"#[ \t]*+(?:define|(?:el)?if)\b(?:\\\r?\n|.)*+")
_HEADER_NAME_PATTERN = re.compile(rb'[<"]([\w./+-]++)[>"]')
_MAX_LINE_PREFIX_BYTES = 4096


def list_probed_paths(contents: Mapping[str, bytes], directories: Sequence[str]) -> set[str]:
    """Return the paths at which a new file could change the result of preprocessing.

    `contents` has each file that was read, by path. `directories` is the search path, in order.
    """
    lookups = set(_list_shadowing_lookups(contents, directories))
    probed_paths: set[str] = set()
    for path, content in contents.items():
        parent = os.path.dirname(path) or "."
        lookups.update((parent, os.fsdecode(n)) for n in _QUOTED_INCLUDE_PATTERN.findall(content))
        for match in _HAS_INCLUDE_PATTERN.finditer(content):
            if _has_variable_operand(match):
                probed_paths.update(map(format_listing_pattern, [parent, *directories]))
            elif name := match["angled"] or match["quoted"]:
                searched_directories = [parent, *directories] if match["quoted"] else directories
                lookups.update((directory, os.fsdecode(name)) for directory in searched_directories)

    is_directory: Callable[[str], bool] = cache(os.path.isdir)
    probed_paths.update(_get_probed_path(*lookup, is_directory) for lookup in lookups)
    return probed_paths


def list_searched_names(contents: Mapping[str, bytes], directories: Sequence[str]) -> set[str]:
    """Return the names by which the files in `contents` were found, and those that they probe."""
    names = {name for _, name in _list_shadowing_lookups(contents, directories)}
    probes = [match for text in contents.values() for match in _HAS_INCLUDE_PATTERN.finditer(text)]
    names.update(os.fsdecode(match["angled"] or match["quoted"] or b"") for match in probes)
    if any(map(_has_variable_operand, probes)):
        # The operand may be any header name in a macro or a condition.
        for line in _MACRO_LINE_PATTERN.findall(b"\n".join(contents.values())):
            names.update(map(os.fsdecode, _HEADER_NAME_PATTERN.findall(line)))
    return names - {""}


def _list_shadowing_lookups(
    paths: Iterable[str], directories: Sequence[str]
) -> Iterable[tuple[str, str]]:
    """Yield `(directory, name)` for each directory that precedes one in which a path was found."""
    # Compilers differ in whether they normalize the paths that they report.
    prefixes = [
        (index, f"{spelling}/")
        for index, directory in enumerate(directories)
        for spelling in {directory.rstrip("/"), os.path.normpath(directory)}
    ]
    for path in paths:
        spelling = path if path.startswith(("/", "./")) else f"./{path}"
        for index, prefix in prefixes:
            for candidate in (path, spelling):
                if candidate.startswith(prefix):
                    name = candidate.removeprefix(prefix).lstrip("/")
                    yield from ((directory, name) for directory in directories[:index])
                    break


def _has_variable_operand(match: re.Match[bytes]) -> bool:
    """Return whether macros may determine the header that this `__has_include` tests for."""
    start = max(0, match.start() - _MAX_LINE_PREFIX_BYTES)
    text = match.string[start : match.start()].replace(b"\\\r\n", b"").replace(b"\\\n", b"")
    _, newline, line_prefix = text.rpartition(b"\n")
    if start and not newline:
        return True
    name = match["angled"] or match["quoted"]
    if definition := _DEFINITION_PATTERN.match(line_prefix):
        parameters = (definition["parameters"] or b"").replace(b"...", b" __VA_ARGS__")
        return not name or not _list_identifiers(name).isdisjoint(_list_identifiers(parameters))
    return bool(match["call"] and not name and _CONDITION_PATTERN.match(line_prefix))


def _list_identifiers(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", text))


def _get_probed_path(directory: str, name: str, is_directory: Callable[[str], bool]) -> str:
    """Stop at the first missing directory, so that one `stat` verifies all lookups below it."""
    if name.startswith("/"):
        return name
    path = directory
    for component in name.split("/"):
        if path.startswith("/") and not is_directory(path):
            break
        path = f"{path}/{component}"
    return path
