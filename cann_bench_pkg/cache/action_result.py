"""An action's result, as the engine returns it and the cache stores it."""

from collections.abc import Mapping
from dataclasses import dataclass

from cann_bench_pkg.util.file_tree import File


@dataclass(frozen=True)
class ActionResult:
    files: Mapping[str, File]
    """By path relative to the output directory. Empty if a command printed its `skip_marker`."""
    log: str
    external_digests: Mapping[str, str]
    """The digests of the files outside the sandbox that the action read, by path."""
    duration_seconds: float
    is_cached: bool
    searched_names: frozenset[str] = frozenset()
    """The names that the action looked up on a search path."""
    found_digests: Mapping[str, str] = frozendict()
    """The digests of the undeclared inputs that `searched_names` selected, by path."""
