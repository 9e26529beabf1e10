"""Schedules actions: skips those with a cached result, and runs the critical path first.

Each submitted action is a node in a dependency graph. A node moves through these states:

    State                   Waits for                      Next state
    ----------------------  -----------------------------  ---------------------------------------
    WAITING_FOR_INPUTS      The producers of its inputs    The key is computed, and then:
                                                           WAITING_FOR_DUPLICATE if a node has it,
                                                           DONE on a cache hit,
                                                           WAITING_FOR_ORDER_ONLY on a cache miss
    WAITING_FOR_DUPLICATE   The first node with its key    DONE, with the result of that node
    WAITING_FOR_ORDER_ONLY  The producers of its           QUEUED
                            order-only inputs
    QUEUED                  A free worker thread           RUNNING
    RUNNING                 The executor                   DONE, without a result if it failed

If a dependency has no result, a waiting node goes directly to DONE, also without a result.
"""

import heapq
import itertools
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NoReturn

from cann_bench_pkg.cache.action_cache import ActionCache
from cann_bench_pkg.cache.action_result import ActionResult
from cann_bench_pkg.cache.build_history import BuildHistory
from cann_bench_pkg.engine.action import Action, DirectoryInput, Input, Output, TreePlan
from cann_bench_pkg.engine.action_key import KeyInputs, collect_key_inputs, compute_fingerprint
from cann_bench_pkg.engine.estimation import ProgressEstimator, estimate_duration
from cann_bench_pkg.engine.failure import ActionsFailedError, Failure
from cann_bench_pkg.engine.found_inputs import (
    collect_found_digests,
    list_changed_inputs,
    run_with_found_inputs,
)
from cann_bench_pkg.engine.listener import ActionRun, BuildListener, Progress
from cann_bench_pkg.engine.task import Executor, Task, TaskOutcome
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File, TreeEntry

_BLOCKING_PRIORITY_SECONDS = 1e6
"""Added to the critical path of an action whose result the caller needs to continue planning."""
_SIGNAL_POLL_SECONDS = 0.1
_STOP_TIMEOUT_SECONDS = 1


class _NodeState(Enum):
    WAITING_FOR_INPUTS = auto()
    WAITING_FOR_DUPLICATE = auto()
    WAITING_FOR_ORDER_ONLY = auto()
    QUEUED = auto()
    RUNNING = auto()
    DONE = auto()


@dataclass(eq=False)
class _Node:
    action: Action
    estimated_seconds: float
    state: _NodeState = _NodeState.WAITING_FOR_INPUTS
    critical_path_seconds: float = 0
    """The priority: `estimated_seconds` plus the longest critical path among `dependents`."""
    pending_dependencies: set[_Node] = field(default_factory=set)
    dependents: list[_Node] = field(default_factory=list)
    key: str = ""
    key_inputs: KeyInputs = field(default_factory=dict)
    """Kept only from a cache miss until the node is done."""
    duplicate_of: _Node | None = None
    """An earlier node with the same key, whose result this node reuses."""
    result: ActionResult | None = None
    """None until the node is done, and afterwards if the action or a dependency failed."""

    @property
    def is_done(self) -> bool:
        return self.state is _NodeState.DONE


@dataclass
class _WorkerPool:
    executor: Executor
    queue: list[tuple[float, int, _Node]] = field(default_factory=list)
    """A heap of (negated priority, sequence number, node)."""
    thread_count: int = 0


class Engine:
    """Runs a graph of actions, which may grow while it runs. One lock guards the graph."""

    def __init__(
        self,
        action_cache: ActionCache,
        history: BuildHistory,
        local_executor: Executor,
        default_executor: Executor,
        listener: BuildListener,
        keep_going: bool,
    ) -> None:
        """`local_executor` runs the actions with `is_local`, and `default_executor` the others."""
        self.cache = action_cache.store
        self.keep_going = keep_going
        self._action_cache = action_cache
        self._history = history
        self._listener = listener
        self._estimator = ProgressEstimator()

        self._local_pool = _WorkerPool(local_executor)
        is_shared = default_executor is local_executor
        self._default_pool = self._local_pool if is_shared else _WorkerPool(default_executor)
        self._sequence_numbers = itertools.count()
        self._slot_numbers = itertools.count(1)

        self._lock = threading.RLock()
        self._state_changed = threading.Condition(self._lock)
        self._work_available = threading.Condition(self._lock)

        self._nodes: dict[Action, _Node] = {}
        self._nodes_by_key: dict[str, _Node] = {}
        self._unblocked_nodes: list[_Node] = []
        self._unfinished_count = 0
        self._running_count = 0
        self._failures: list[Failure] = []
        self._worker_exception: BaseException | None = None
        self._is_started = False
        self._is_stopped = False

    @property
    def actions(self) -> list[Action]:
        return list(self._nodes)

    @property
    def has_failures(self) -> bool:
        return bool(self._failures)

    def submit_actions(self, actions: Iterable[Action]) -> None:
        """Schedule `actions` and their dependencies, without waiting for them."""
        with self._lock:
            nodes = [self._ensure_node(action) for action in actions]
            for node in sorted(nodes, key=lambda node: -node.estimated_seconds):
                self._propagate_priority(node, 0)
            self._advance_unblocked_nodes()

    def submit_plan(self, plan: TreePlan) -> None:
        self.submit_actions(_list_producers(plan))

    def wait_for_result(self, action: Action) -> ActionResult:
        """Run `action` and its dependencies before all other queued actions."""
        with self._lock:
            self._propagate_priority(self._ensure_node(action), _BLOCKING_PRIORITY_SECONDS)
            return self.wait_for_results([action])[0]

    def wait_for_results(self, actions: list[Action]) -> list[ActionResult]:
        """Return the results in the order of `actions`, or raise `ActionsFailedError`."""
        with self._lock:
            self.submit_actions(actions)
            results = []
            for action in actions:
                result = self._wait_for_node(self._nodes[action])
                if result is None:
                    self._raise_failures()
                results.append(result)
            return results

    def resolve_plan(self, plan: TreePlan) -> dict[str, TreeEntry]:
        """Wait for the outputs in `plan`, and return the tree with each replaced by its file."""
        self.wait_for_results(_list_producers(plan))
        return {
            path: self._get_output_file(entry) if isinstance(entry, Output) else entry
            for path, entry in plan.items()
        }

    def find_failed_actions(self, actions: list[Action]) -> set[Action]:
        """Wait for `actions`, and return those without a result. Raise if the engine stops."""
        with self._lock:
            self.submit_actions(actions)
            return {action for action in actions if not self._wait_for_node(self._nodes[action])}

    def raise_on_failures(self) -> None:
        """If any action has failed, wait for the others to finish, and raise all failures."""
        with self._lock:
            if self._failures:
                self._raise_failures()

    def peek_input(self, source: Input) -> File | DirectoryInput | None:
        """Return the content of `source` without waiting, or None if it has not been built."""
        if not isinstance(source, Output):
            return source
        node = self._nodes.get(source.action)
        return node.result.files.get(source.path) if node and node.result else None

    def stop(self) -> None:
        """Cancel the running actions, and wait briefly for finished ones to be cached."""
        with self._lock:
            self._cancel_execution()
            self._state_changed.wait_for(lambda: not self._running_count, _STOP_TIMEOUT_SECONDS)

    # Waiting and stopping. These methods require the lock.

    def _wait_for_node(self, node: _Node) -> ActionResult | None:
        # Execution starts at the first wait, because priorities are incomplete until then.
        if not node.is_done and not self._is_started:
            self._is_started = True
            self._start_worker_threads(self._local_pool)
            self._start_worker_threads(self._default_pool)
        self._wait_until(lambda: node.is_done or self._is_stopped)
        if self._is_stopped:
            self._raise_failures()
        return node.result

    def _wait_until(self, predicate: Callable[[], bool]) -> None:
        """Block the caller until `predicate` is true, waking periodically to handle signals.

        Python runs signal handlers only between bytecodes of the main thread. A SIGINT that
        arrives just before that thread blocks does not interrupt the wait, so without a timeout
        Ctrl-C would have no effect until the next action finishes.
        """
        while not predicate():
            self._state_changed.wait(_SIGNAL_POLL_SECONDS)

    def _raise_failures(self) -> NoReturn:
        self._wait_until(lambda: not self._unfinished_count or self._is_stopped)
        raise self._worker_exception or ActionsFailedError(self._failures)

    def _cancel_execution(self) -> None:
        if not self._is_stopped:
            self._is_stopped = True
            self._local_pool.executor.cancel_tasks()
            self._default_pool.executor.cancel_tasks()
            self._work_available.notify_all()
            self._state_changed.notify_all()

    # Graph construction and state transitions. These methods require the lock.

    def _ensure_node(self, action: Action) -> _Node:
        """Return the node of `action`. If it is new, add it and its dependencies to the graph."""
        if action not in self._nodes:
            node = _Node(action, estimate_duration(action, self._history))
            self._nodes[action] = node
            self._unfinished_count += 1
            self._estimator.add_action(node.estimated_seconds)
            self._set_dependencies(node, _list_producers(action.inputs))
        return self._nodes[action]

    def _set_dependencies(self, node: _Node, actions: list[Action]) -> None:
        """Block `node` until all of `actions` are done."""
        dependencies = map(self._ensure_node, actions)
        node.pending_dependencies = {other for other in dependencies if not other.is_done}
        for dependency in node.pending_dependencies:
            dependency.dependents.append(node)
            self._propagate_priority(dependency, node.critical_path_seconds)
        if not node.pending_dependencies:
            self._unblocked_nodes.append(node)

    def _propagate_priority(self, node: _Node, downstream_seconds: float) -> None:
        """Raise the priority of `node` and its dependencies, given a dependent's critical path."""
        path_seconds = node.estimated_seconds + downstream_seconds
        if node.is_done or path_seconds <= node.critical_path_seconds:
            return
        node.critical_path_seconds = path_seconds
        if node.state is _NodeState.QUEUED:
            self._enqueue_node(node)
        for dependency in node.pending_dependencies:
            self._propagate_priority(dependency, path_seconds)

    def _advance_unblocked_nodes(self) -> None:
        while self._unblocked_nodes:
            batch = self._unblocked_nodes
            self._unblocked_nodes = []
            for node in batch:
                self._advance_node(node)

    def _advance_node(self, node: _Node) -> None:
        """Move a waiting node, whose dependencies are all done, to its next state."""
        action = node.action
        match node.state:
            case _NodeState.WAITING_FOR_INPUTS if self._has_results(action.inputs):
                self._lookup_node(node)
            case _NodeState.WAITING_FOR_DUPLICATE if node.duplicate_of and node.duplicate_of.result:
                self._finish_node(node, replace(node.duplicate_of.result, is_cached=True))
            case _NodeState.WAITING_FOR_ORDER_ONLY if self._has_results(action.order_only_inputs):
                self._enqueue_node(node)
            case _:  # A dependency failed.
                self._finish_node(node, None)

    def _has_results(self, inputs: Mapping[str, Input]) -> bool:
        return all(self._nodes[producer].result for producer in _list_producers(inputs))

    def _lookup_node(self, node: _Node) -> None:
        """Compute the key of `node`, and look it up among the other nodes, then in the cache."""
        action = node.action
        inputs = self._resolve_inputs(action.inputs)
        key_inputs = collect_key_inputs(action, inputs, self._action_cache.get_file_digest)
        node.key = compute_fingerprint(sorted(key_inputs.items()))
        first_node = self._nodes_by_key.setdefault(node.key, node)
        if first_node is not node:
            node.state = _NodeState.WAITING_FOR_DUPLICATE
            node.duplicate_of = first_node
            self._set_dependencies(node, [first_node.action])
        elif (result := self._action_cache.lookup_result(node.key)) and not (
            list_changed_inputs(action, result)
        ):
            self._history.record_hit(action.label, node.key, result.duration_seconds)
            self._finish_node(node, result)
        else:
            node.state = _NodeState.WAITING_FOR_ORDER_ONLY
            node.key_inputs = key_inputs
            self._set_dependencies(node, _list_producers(action.order_only_inputs))

    def _enqueue_node(self, node: _Node) -> None:
        pool = self._local_pool if node.action.is_local else self._default_pool
        entry = (-node.critical_path_seconds, next(self._sequence_numbers), node)
        heapq.heappush(pool.queue, entry)
        node.state = _NodeState.QUEUED
        if self._is_started:
            self._start_worker_threads(pool)
        self._work_available.notify_all()

    def _finish_node(self, node: _Node, result: ActionResult | None) -> None:
        node.state = _NodeState.DONE
        node.result = result
        node.key_inputs = {}
        self._unfinished_count -= 1
        self._estimator.remove_action(node.estimated_seconds)
        for dependent in node.dependents:
            dependent.pending_dependencies.remove(node)
            if not dependent.pending_dependencies:
                self._unblocked_nodes.append(dependent)
        self._state_changed.notify_all()

    def _start_worker_threads(self, pool: _WorkerPool) -> None:
        while pool.thread_count < min(pool.executor.slot_count, self._unfinished_count):
            pool.thread_count += 1
            slot = next(self._slot_numbers)
            threading.Thread(target=self._run_worker, args=(pool, slot), daemon=True).start()

    # Worker threads. They hold the lock only to change the graph, never while a task runs.

    def _run_worker(self, pool: _WorkerPool, slot: int) -> None:
        while node := self._dequeue_node(pool):
            try:
                self._run_node(node, pool.executor, slot)
            except BaseException as error:
                with self._lock:
                    # An exception after cancellation is its effect, and must not hide its cause.
                    if not self._is_stopped:
                        self._worker_exception = error
                    self._cancel_execution()
            with self._lock:
                self._running_count -= 1
                self._state_changed.notify_all()

    def _dequeue_node(self, pool: _WorkerPool) -> _Node | None:
        """Wait for the queued node with the highest priority. Return None if the engine stops."""
        with self._lock:
            while True:
                self._work_available.wait_for(lambda: pool.queue or self._is_stopped)
                if self._is_stopped:
                    return None
                _, _, node = heapq.heappop(pool.queue)
                # Raising the priority of a queued node leaves a stale entry in the heap.
                if node.state is _NodeState.QUEUED:
                    node.state = _NodeState.RUNNING
                    self._running_count += 1
                    return node

    def _run_node(self, node: _Node, executor: Executor, slot: int) -> None:
        action = node.action
        reason = self._explain_cache_miss(node) if self._listener.requires_reasons else ""
        self._listener.on_action_started(action, reason, self._estimate_progress())
        start_time = time.monotonic()
        outcome = run_with_found_inputs(executor, action, self._create_task(action))
        end_time = time.monotonic()
        duration_seconds = end_time - start_time
        result = None if outcome.error else self._store_outcome(node, outcome, duration_seconds)
        with self._lock:
            if self._is_stopped:
                return
            self._estimator.record_run(node.estimated_seconds, duration_seconds)
            self._finish_node(node, result)
            if outcome.error:
                self._failures.append(Failure(action, outcome.error, outcome.log))
                if not self.keep_going:
                    self._cancel_execution()
            # The log of a skipped action looks like an error, so the caller reports it instead.
            log = "" if outcome.is_skipped else outcome.log
            run = ActionRun(action, slot, start_time, end_time, log, failed=result is None)
            self._listener.on_action_finished(run, self._estimate_progress())
            self._advance_unblocked_nodes()

    def _explain_cache_miss(self, node: _Node) -> str:
        result = self._action_cache.lookup_result(node.key)
        if result and (paths := list_changed_inputs(node.action, result)):
            return f"{paths[0]} changed"
        reason = self._action_cache.explain_invalid_entry(node.key)
        return reason or self._history.explain_new_key(node.action.label, node.key_inputs)

    def _estimate_progress(self) -> Progress:
        slot_count = self._default_pool.executor.slot_count
        return self._estimator.compute_progress(self._unfinished_count, slot_count)

    def _create_task(self, action: Action) -> Task:
        inputs = {}
        external_digests = {}
        all_inputs = {**action.order_only_inputs, **action.inputs}
        for path, content in self._resolve_inputs(all_inputs).items():
            if path.startswith("/"):
                external_digests[path] = content.sha256
            else:
                inputs[path] = content
        for tool in action.tools:
            for path in tool.files:
                external_digests[path] = self._action_cache.get_file_digest(path)
        return Task(action.steps, inputs, action.directories, action.outputs, external_digests)

    def _store_outcome(
        self, node: _Node, outcome: TaskOutcome, duration_seconds: float
    ) -> ActionResult:
        # A depfile omits the system headers that the compiler read from a precompiled header.
        external_digests = dict(outcome.external_digests)
        for producer in _list_producers(node.action.order_only_inputs):
            if producer_result := self._nodes[producer].result:
                external_digests.update(producer_result.external_digests)

        result = ActionResult(
            outcome.files,
            outcome.log,
            external_digests,
            duration_seconds,
            is_cached=False,
            searched_names=outcome.searched_names,
            found_digests=collect_found_digests(node.action, outcome.searched_names),
        )
        result = self._action_cache.store_result(
            node.key, result, is_cacheable=outcome.is_cacheable
        )
        self._history.record_run(node.action.label, node.key, node.key_inputs, duration_seconds)

        # If the cache is not writable, the result still refers to files in the output directory.
        all_moved = all(result.files[path] is not file for path, file in outcome.files.items())
        if outcome.output_directory and all_moved:
            shutil.rmtree(outcome.output_directory, ignore_errors=True)
        return result

    def _resolve_inputs(self, inputs: Mapping[str, Input]) -> dict[str, File | DirectoryInput]:
        return {
            path: self._get_output_file(source) if isinstance(source, Output) else source
            for path, source in inputs.items()
        }

    def _get_output_file(self, output: Output) -> File:
        file = self.peek_input(output)
        if not isinstance(file, File):
            raise CannpkgError(f"{output.action.label} did not write {output.path}")
        return file


def _list_producers(entries: Mapping[str, object]) -> list[Action]:
    """Return the actions of the `Output` values in `entries`, in order and without duplicates."""
    producers = (entry.action for entry in entries.values() if isinstance(entry, Output))
    return list(dict.fromkeys(producers))
