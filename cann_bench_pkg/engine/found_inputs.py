"""Stages and verifies the inputs that `Action.input_finder` finds after an action has run."""

from dataclasses import replace

from cann_bench_pkg.cache.action_result import ActionResult
from cann_bench_pkg.engine.action import Action
from cann_bench_pkg.engine.task import Executor, Task, TaskOutcome


def run_with_found_inputs(executor: Executor, action: Action, task: Task) -> TaskOutcome:
    """Repeat `task` with more inputs until it has every file that it looked up."""
    names: frozenset[str] = frozenset()
    while True:
        outcome = executor.run_task(task)
        names |= outcome.searched_names
        if outcome.error and action.input_finder:
            names |= action.input_finder.parse_missing_names(outcome.log)
        new_inputs = {
            path: file
            for path, file in action.find_undeclared_inputs(names).items()
            if path not in task.inputs and not path.startswith("/")
        }
        if not new_inputs:
            return replace(outcome, searched_names=names)
        task = replace(task, inputs={**task.inputs, **new_inputs})


def collect_found_digests(action: Action, names: frozenset[str]) -> dict[str, str]:
    return {path: file.sha256 for path, file in action.find_undeclared_inputs(names).items()}


def list_changed_inputs(action: Action, result: ActionResult) -> list[str]:
    """Return the undeclared inputs that were added, edited or removed since `result` was built."""
    digests = collect_found_digests(action, result.searched_names)
    return sorted({path for path, _ in digests.items() ^ result.found_digests.items()})
