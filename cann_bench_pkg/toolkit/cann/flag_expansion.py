"""Expands environment variables in compiler flags, and rewrites the paths in them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.project.model import Options, Project

_VARIABLE_PATTERN = re.compile(r"\$\{([^}]+)\}|\$(\w+)", re.ASCII)
_INCLUDE_FLAG_PATTERN = re.compile(
    r"(-I|-iquote|-isystem|-idirafter|-include|-imacros)(.*)", re.DOTALL
)


def expand_device_flags(flags: Iterable[str], project_root: Path, cann_root: Path) -> list[str]:
    """Expand `$VAR` in `flags`, and make include paths inside `project_root` relative.

    9.1's adapters also expand variables, but too late for the values to be in the cache key.
    """
    expanded_flags = (_expand_variables(flag, cann_root) for flag in flags)
    return list(map_include_paths(expanded_flags, lambda path: _make_relative(path, project_root)))


def expand_host_paths(project: Project, cann_root: Path) -> Project:
    """Expand `$VAR` in the paths of host and plugin options, but not in macros or `-Wl,` flags."""

    def expand_path(path: str) -> str:
        if "$" not in path:
            return path
        return _make_relative(_expand_variables(path, cann_root), project.root)

    def expand_library(library: str) -> str:
        if library.startswith("-L"):
            return f"-L{expand_path(library.removeprefix('-L'))}"
        return library if library.startswith("-") else expand_path(library)

    def expand_options(options: Options) -> Options:
        return replace(
            options,
            includes=tuple(map(expand_path, options.includes)),
            flags=tuple(map_include_paths(options.flags, expand_path)),
            libraries=tuple(map(expand_library, options.libraries)),
        )

    operators = tuple(
        replace(operator, host_options=expand_options(operator.host_options))
        for operator in project.operators
    )
    plugins = tuple(
        replace(plugin, options=expand_options(plugin.options)) for plugin in project.plugins
    )
    return replace(project, operators=operators, plugins=plugins)


def map_include_paths(
    flags: Iterable[str], transform: Callable[[str], str | None]
) -> Iterator[str]:
    """Apply `transform` to the path of each include flag. Omit the flag if it returns None."""
    remaining_flags = iter(flags)
    for flag in remaining_flags:
        match = _INCLUDE_FLAG_PATTERN.fullmatch(flag)
        if not match:
            yield flag
            continue
        option, attached_path = match.groups()
        path = transform(attached_path or next(remaining_flags, ""))
        if path is None:
            continue
        if attached_path:
            yield option + path
        else:
            yield option
            yield path


def list_relative_include_directories(flags: Sequence[str]) -> tuple[str, ...]:
    directories = parse_search_path(flags).directories
    return tuple(directory for directory in directories if not os.path.isabs(directory))


def _expand_variables(text: str, cann_root: Path) -> str:
    def get_value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name in ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"):
            return str(cann_root)
        return os.environ.get(name, match[0])

    return _VARIABLE_PATTERN.sub(get_value, text)


def _make_relative(path: str, project_root: Path) -> str:
    is_in_project = os.path.isabs(path) and Path(path).is_relative_to(project_root)
    return os.path.relpath(path, project_root) if is_in_project else path
