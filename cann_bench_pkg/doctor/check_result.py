"""The result of one doctor check, and the shell command that combines the fixes of all results."""

import os
import shlex
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Literal

VENDOR_PATH_VARIABLE = "ASCEND_CUSTOM_OPP_PATH"
LIBRARY_PATH_VARIABLE = "LD_LIBRARY_PATH"

type CheckStatus = Literal["ok", "warning", "problem"]


@dataclass(frozen=True)
class CheckResult:
    """The field names are the keys of each item of `steps` in `cannpkg doctor --json`."""

    status: CheckStatus
    code: str
    message: str
    advice: str = ""
    """Instructions for the user."""
    command: str = ""
    """A command for the user's shell, if one is sufficient to fix the problem."""
    drop: tuple[str, ...] = ()
    """The entries to remove from both search paths before `command` runs."""


def read_path_variable(variable: str) -> list[str]:
    """Return the distinct, non-empty entries of the environment variable `variable`."""
    entries = os.environ.get(variable, "").split(":")
    return list(dict.fromkeys(filter(None, entries)))


def build_fix_command(results: Sequence[CheckResult]) -> str:
    """Combine `drop` and `command` of all `results` into one line, which may be empty."""
    removed_entries = {entry for result in results for entry in result.drop}
    commands = dict.fromkeys(result.command for result in results if result.command)
    return " && ".join([*_build_removal_commands(removed_entries), *commands])


def _build_removal_commands(removed_entries: Set[str]) -> Iterator[str]:
    for variable in (VENDOR_PATH_VARIABLE, LIBRARY_PATH_VARIABLE):
        entries = read_path_variable(variable)
        if not removed_entries.isdisjoint(entries):
            value = ":".join(entry for entry in entries if entry not in removed_entries)
            yield f"export {variable}={shlex.quote(value)}" if value else f"unset {variable}"
