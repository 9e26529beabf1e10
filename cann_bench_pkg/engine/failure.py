"""Formats the error messages of failed actions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cann_bench_pkg.engine.action import Action
from cann_bench_pkg.errors import CannpkgError


@dataclass(frozen=True)
class Failure:
    action: Action
    cause: str
    log: str

    def __str__(self) -> str:
        lines = [f"{self.action.label} failed: {self.cause}", self.log.rstrip()]
        lines += [hint for pattern, hint in self.action.hints if re.search(pattern, self.log)]
        return "\n".join(filter(None, lines))


class ActionsFailedError(CannpkgError):
    def __init__(self, failures: Sequence[Failure]) -> None:
        self.failures = tuple(failures)
        heading = [f"{len(failures)} steps failed."] if len(failures) > 1 else []
        super().__init__("\n\n".join([*heading, *map(str, failures)]))
