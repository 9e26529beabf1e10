"""The events that a build reports while it runs."""

from dataclasses import dataclass

from cann_bench_pkg.engine.action import Action


@dataclass(frozen=True)
class Progress:
    """Counts the actions that have run or may still run. A cache hit reduces `total`."""

    finished_count: int
    total_count: int
    remaining_seconds: float

    def format_counter(self) -> str:
        return f"[{self.finished_count}/{self.total_count}]"


@dataclass(frozen=True)
class ActionRun:
    """One execution of an action. Its times are on the monotonic clock."""

    action: Action
    slot: int
    start_time: float
    end_time: float
    log: str
    failed: bool


class BuildListener:
    """Ignores all events. The methods of a subclass are called from several threads."""

    requires_reasons = False
    """Whether `on_action_started` gets a `reason`, which requires reading the previous key."""

    def log_message(self, message: str) -> None:
        pass

    def on_action_started(self, action: Action, reason: str, progress: Progress) -> None:
        pass

    def on_action_finished(self, run: ActionRun, progress: Progress) -> None:
        pass
