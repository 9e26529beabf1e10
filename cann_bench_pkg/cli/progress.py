"""Shows build progress: one status line on a terminal, or one line per action in a log."""

import os
import re
import shlex
import shutil
import sys
import threading
from typing import Self, override

from cann_bench_pkg.engine import WORK_PLACEHOLDER, Action, Command
from cann_bench_pkg.engine.listener import ActionRun, BuildListener, Progress

_ERASE_LINE = "\r\x1b[K"
_WARNING_PATTERN = re.compile(r"^(.+?:\d+:\d+): warning: .*?(\[-W\S+\])?$", re.MULTILINE)


class ProgressDisplay(BuildListener):
    def __init__(self, *, explain: bool = False, verbose: bool = False) -> None:
        self.requires_reasons = explain
        self.runs: list[ActionRun] = []
        self._verbose = verbose
        self._is_interactive = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._status_line = ""
        self._printed_keys: set[object] = set()
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._status_line = ""
            self._write_text("")
            self._is_interactive = False

    @override
    def log_message(self, message: str) -> None:
        self._write_text(f"{message}\n")

    @override
    def on_action_started(self, action: Action, reason: str, progress: Progress) -> None:
        if reason:
            self.log_message(f"{action.label}: {reason}")
        for step in action.steps:
            if self._verbose and isinstance(step, Command):
                self.log_message(_format_command_line(step))
        self._update_status_line(progress, action.label)

    @override
    def on_action_finished(self, run: ActionRun, progress: Progress) -> None:
        self.runs.append(run)
        if not self._is_interactive:
            outcome = "failed" if run.failed else f"{run.end_time - run.start_time:.1f} s"
            self.log_message(f"{progress.format_counter()} {run.action.label} ({outcome})")
        # Kernel variants repeat the same warnings. A failed action's log is in the final error.
        # A warning's text may name the dtype, so its location and its flag identify it.
        keys = {*_WARNING_PATTERN.findall(run.log)} or {run.log}
        if run.log.strip() and not run.failed and not keys <= self._printed_keys:
            self._printed_keys |= keys
            self.log_message(run.log.rstrip())
        self._update_status_line(progress, run.action.label)

    def _update_status_line(self, progress: Progress, label: str) -> None:
        if self._is_interactive:
            minutes, seconds = divmod(round(progress.remaining_seconds), 60)
            status = f"{progress.format_counter()} {minutes}:{seconds:02} left  {label}"
            self._status_line = status[: shutil.get_terminal_size().columns - 1]
            self._write_text("")

    def _write_text(self, text: str) -> None:
        with self._lock:
            if self._is_interactive:
                text = _ERASE_LINE + text + self._status_line
            sys.stderr.write(text)
            sys.stderr.flush()


def _format_command_line(command: Command) -> str:
    assignments = [
        f"{name}={shlex.quote(value)}" for name, value in command.env.items() if value is not None
    ]
    line = " ".join([*assignments, shlex.join(command.argv)])
    return "$ " + line.replace(WORK_PLACEHOLDER, "<work>")
