"""Reports the configured include directories that do not exist, which compilers ignore."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.project.settings import (
    CompileSettings,
    OperatorCodeSettings,
    OperatorSettings,
    Settings,
)
from cann_bench_pkg.soc import Soc


def describe_missing_include_directories(
    root: Path, settings: Settings, socs: Sequence[Soc]
) -> Iterator[str]:
    for key, table in _iter_compile_settings(settings, socs):
        directories = {
            **dict.fromkeys(parse_search_path(table.flags).directories, f"{key}.flags"),
            **dict.fromkeys(table.includes, f"{key}.includes"),
        }
        for directory, full_key in directories.items():
            # Only a toolkit can expand a variable such as $ASCEND_HOME_PATH.
            if "$" not in directory and (problem := _describe_problem(root / directory)):
                yield (
                    f"`{full_key}` names the include directory {directory}, which {problem}. "
                    "If it is in a git submodule, run `git submodule update --init`."
                )


def _describe_problem(directory: Path) -> str | None:
    try:
        with os.scandir(directory) as entries:
            return None if any(entries) else "is empty"
    except FileNotFoundError:
        return "does not exist"
    except OSError as error:
        return f"cannot be read ({error.strerror})"


def _iter_compile_settings(
    settings: Settings, socs: Sequence[Soc]
) -> Iterator[tuple[str, CompileSettings]]:
    """Yield each table that has compiler options for `socs`, with its key."""
    parent_tables: dict[str, Settings | OperatorSettings] = {"": settings}
    parent_tables |= {f"operators.{name}.": table for name, table in settings.operators.items()}
    code_tables: dict[str, OperatorCodeSettings] = {}
    for prefix, table in parent_tables.items():
        code_tables[prefix] = table
        for soc in socs:
            if soc.name in table.soc:
                code_tables[f"{prefix}soc.{soc.name}."] = table.soc[soc.name]
    for prefix, code_table in code_tables.items():
        yield f"{prefix}host", code_table.host
        yield f"{prefix}kernel", code_table.kernel
    yield "framework", settings.framework
    yield "extension", settings.extension
    if settings.library:
        yield "library", settings.library
