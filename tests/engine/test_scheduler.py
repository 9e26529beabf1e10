import _thread
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import override

import pytest

from cann_bench_pkg.engine import (
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    ActionsFailedError,
    BuildListener,
    Command,
)
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.resources import count_usable_cpus, get_default_job_count
from tests.dask_cluster import wait_until
from tests.support import write_files


def create_shell_action(label, script, **fields):
    return Action(label, (Command(("sh", "-c", script)),), **fields)


def create_echo_action(label, **fields):
    return create_shell_action(
        label, f"echo {label} > {OUTPUT_DIRECTORY}/out", outputs=("out",), **fields
    )


class ReasonRecorder(BuildListener):
    requires_reasons = True

    def __init__(self):
        self.reasons = {}

    @override
    def on_action_started(self, action, reason, progress):
        self.reasons[action.label] = reason


@pytest.fixture
def build(tmp_path):
    """Runs actions, and returns the cache miss reason of each that ran, in start order."""

    def build(*actions, **options):
        listener = ReasonRecorder()
        with open_engine(cache_dir=tmp_path / "cache", listener=listener, **options) as engine:
            build.results = engine.wait_for_results(list(actions))
        return listener.reasons

    return build


def test_critical_path_starts_first(build):
    head = create_echo_action("head", estimated_seconds=1)
    tail = create_echo_action("tail", estimated_seconds=10, inputs={"in": head.get_output("out")})
    order = build(
        create_echo_action("short", estimated_seconds=2),
        create_echo_action("long", estimated_seconds=5),
        tail,
        jobs=1,
    )
    assert list(order) == ["head", "tail", "long", "short"]


def test_priority_uses_input_size_until_duration_is_recorded(build):
    def create_actions(version):
        slow = create_shell_action("slow", "sleep 0.5", inputs={"in": File.from_content(version)})
        return slow, create_shell_action(
            "large", "true", inputs={"in": File.from_content(version * 100_000)}
        )

    assert list(build(*create_actions("1"), jobs=1)) == ["large", "slow"]
    build(create_shell_action("slow", "sleep 2"))
    assert list(build(*create_actions("2"), jobs=1)) == ["slow", "large"]


def test_actions_run_concurrently(build, tmp_path):
    def create_barrier_action(name, peer_name):
        wait_script = f"until [ -e {tmp_path}/{peer_name} ]; do sleep 0.01; done"
        return create_shell_action(
            name, f"touch {tmp_path}/{name}; timeout 60 sh -c '{wait_script}'"
        )

    actions = [create_barrier_action("a", "b"), create_barrier_action("b", "a")]
    assert set(build(*actions, jobs=2)) == {"a", "b"}


def test_unchanged_output_does_not_rerun_dependents(build):
    def create_chain(text):
        first = create_shell_action(
            "count", f"wc -c < in > {OUTPUT_DIRECTORY}/out", inputs={"in": File.from_content(text)}
        )
        return create_shell_action(
            "copy", f"cp in {OUTPUT_DIRECTORY}/out", inputs={"in": first.get_output("out")}
        )

    assert set(build(create_chain("abc"))) == {"count", "copy"}
    assert build(create_chain("xyz")) == {"count": "in changed"}
    assert build(create_chain("abc")) == {}


def test_order_only_input_is_skipped_on_cache_hit(build):
    def create_consumer(version):
        order_only_inputs = {"lib": create_echo_action(version).get_output("out")}
        return create_shell_action(
            "consumer", f"cp lib {OUTPUT_DIRECTORY}/out", order_only_inputs=order_only_inputs
        )

    assert list(build(create_consumer("one"))) == ["one", "consumer"]
    assert build(create_consumer("two")) == {}


def test_actions_with_equal_keys_run_once(build):
    action = create_echo_action("first")
    assert list(build(action, replace(action, label="second"))) == ["first"]
    assert [result.files["out"].read_bytes() for result in build.results] == [b"first\n"] * 2


def test_working_directory_contains_only_inputs(build):
    inputs = {"a/b.h": File.from_content("b"), "../common/c.h": File.from_content("c")}
    build(
        create_shell_action("list", f"ls -A . a ../common > {OUTPUT_DIRECTORY}/out", inputs=inputs)
    )
    listing = build.results[0].files["out"].read_bytes().split()
    assert {name for name in listing if b":" not in name} == {
        b"a",
        OUTPUT_DIRECTORY.encode(),
        b"b.h",
        b"c.h",
    }


def test_declared_variables_are_in_the_key_and_others_are_not(build, monkeypatch):
    def create_action(value):
        command = Command(
            ("sh", "-c", f"echo $A$B > {OUTPUT_DIRECTORY}/out"), {"A": value, "B": None}
        )
        return Action("env", (command,))

    monkeypatch.setenv("B", "inherited")
    build(create_action("1"))
    assert build.results[0].files["out"].read_bytes() == b"1\n"
    monkeypatch.setenv("C", "new")
    assert build(create_action("1")) == {}
    assert build(create_action("2")) == {"env": "$A changed"}


def test_log_omits_working_directory(build):
    with pytest.raises(ActionsFailedError, match=r"(?m)exited with status 3\nsrc/a.cpp: error$"):
        build(create_shell_action("compile", f"echo {WORK_PLACEHOLDER}/src/a.cpp: error; exit 3"))


@pytest.mark.parametrize("script", ["true", f"touch {OUTPUT_DIRECTORY}/out"])
def test_success_without_output_is_a_failure_and_is_not_cached(build, script):
    for _ in range(2):
        with pytest.raises(ActionsFailedError, match="sh reported success but did not write out"):
            build(create_shell_action("silent", script, outputs=("out",)))


def test_sigkill_is_attributed_to_memory(build):
    with pytest.raises(ActionsFailedError, match=r"signal.*memory.*-j"):
        build(create_shell_action("compile", "kill -9 $$"))


def test_segmentation_fault_is_not_attributed_to_memory(build):
    with pytest.raises(
        ActionsFailedError, match=r"sh was terminated by a signal \(Segmentation fault\)$"
    ):
        build(create_shell_action("compile", "ulimit -c 0; kill -SEGV $$"))


def test_failure_kills_running_commands_and_keeps_finished_results(build, tmp_path):
    finished = create_echo_action("finished", estimated_seconds=9)
    hanging = create_shell_action(
        "hanging", f"sleep 600 & echo $! > {tmp_path}/pid; wait", estimated_seconds=8
    )
    failing = create_shell_action(
        "failing",
        f"until [ -s {tmp_path}/pid ]; do sleep 0.01; done; exit 1",
        inputs={"in": finished.get_output("out")},
    )
    with pytest.raises(ActionsFailedError) as caught:
        build(finished, hanging, failing, jobs=2)
    assert [failure.action.label for failure in caught.value.failures] == ["failing"]
    cmdline_path = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/cmdline")
    # A zombie process has an empty command line.
    wait_until(
        lambda: not (cmdline_path.exists() and cmdline_path.read_bytes()), timeout_seconds=30
    )
    assert build(finished) == {}


def test_keep_going_reports_every_failure_and_runs_independent_actions(build):
    first_failure = create_shell_action("first failure", "exit 1")
    second_failure = create_shell_action("second failure", "exit 2")
    blocked = create_echo_action("blocked", inputs={"in": first_failure.get_output("out")})
    independent = create_echo_action("independent", estimated_seconds=0.01)
    with pytest.raises(ActionsFailedError) as caught:
        build(blocked, second_failure, independent, jobs=1, keep_going=True)
    failed_labels = {failure.action.label for failure in caught.value.failures}
    assert failed_labels == {"first failure", "second failure"}
    assert build(create_echo_action("independent")) == {}


def test_sigint_is_handled_even_if_it_does_not_interrupt_the_wait(tmp_path):
    class InterruptingListener(BuildListener):
        @override
        def on_action_started(self, action, reason, progress):
            time.sleep(0.3)  # Let the main thread block.
            # Like a SIGINT just before the wait, this sets the pending flag and wakes no thread.
            _thread.interrupt_main()

    finish_marker = tmp_path / "finished"
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            open_engine(cache_dir=tmp_path / "cache", listener=InterruptingListener()) as engine,
        ):
            engine.wait_for_result(create_shell_action("slow", f"sleep 20; touch {finish_marker}"))
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert not finish_marker.exists()


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/cpu.max": "50000 100000\n"},
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/job\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
        },
        {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "1500000000\n"},
        {"proc/self/cgroup": "4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9\n"},
    ],
)
def test_default_job_count_respects_cgroup_limits(tmp_path, monkeypatch, files):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    unlimited = {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}
    assert count_usable_cpus(write_files(tmp_path / "unlimited", unlimited)) == 3
    assert get_default_job_count(write_files(tmp_path / "limited", files)) == 1
