"""Estimates the duration of an action, and the remaining time of a build."""

from cann_bench_pkg.cache.build_history import BuildHistory
from cann_bench_pkg.engine.action import Action
from cann_bench_pkg.engine.listener import Progress
from cann_bench_pkg.util.file_tree import File

_STARTUP_SECONDS = 0.1
_INPUT_BYTES_PER_SECOND = 50_000


def estimate_duration(action: Action, history: BuildHistory) -> float:
    """Return the recorded seconds, else `action.estimated_seconds`, else an estimate by size."""
    if known_seconds := history.get_duration(action.label) or action.estimated_seconds:
        return known_seconds
    input_size = sum(source.size for source in action.inputs.values() if isinstance(source, File))
    return _STARTUP_SECONDS + input_size / _INPUT_BYTES_PER_SECOND


class ProgressEstimator:
    """Scales the estimates of unfinished actions by the ratio of actual to estimated time."""

    def __init__(self) -> None:
        self._run_count = 0
        self._unfinished_seconds = 0.0
        # Both totals start at one second, so that the ratio is 1 before any action has run.
        self._estimated_run_seconds = 1.0
        self._actual_run_seconds = 1.0

    def add_action(self, estimated_seconds: float) -> None:
        self._unfinished_seconds += estimated_seconds

    def remove_action(self, estimated_seconds: float) -> None:
        self._unfinished_seconds -= estimated_seconds

    def record_run(self, estimated_seconds: float, actual_seconds: float) -> None:
        self._run_count += 1
        self._estimated_run_seconds += estimated_seconds
        self._actual_run_seconds += actual_seconds

    def compute_progress(self, unfinished_count: int, slot_count: int) -> Progress:
        correction_factor = self._actual_run_seconds / self._estimated_run_seconds
        parallelism = max(1, min(unfinished_count, slot_count))
        return Progress(
            finished_count=self._run_count,
            total_count=self._run_count + unfinished_count,
            remaining_seconds=self._unfinished_seconds * correction_factor / parallelism,
        )
