import os
import re
import shutil
import signal
import socket
import sys
import sysconfig
import threading
from typing import override

import pytest

from cann_bench_pkg.engine import (
    OUTPUT_DIRECTORY,
    Action,
    ActionsFailedError,
    BuildListener,
    Command,
    PythonStep,
    Tool,
)
from cann_bench_pkg.engine.executors import dask, dask_pool
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File
from tests.dask_cluster import DaskCluster, wait_until
from tests.support import CHECKOUT, TARGET_PYTHON, run_program, write_files, write_script


def create_shell_action(script, env=None, **fields):
    return Action(script, (Command(("sh", "-c", script), env or {}),), **fields)


class MessageRecorder(BuildListener):
    text = ""

    @override
    def log_message(self, message):
        self.text += f"{message}\n"


def run_actions(cluster, cache_directory, *actions):
    """Return the content of each action's `out` file, and the logged messages."""
    listener = MessageRecorder()
    options = {"cache_dir": cache_directory, "cluster": cluster.address, "listener": listener}
    with open_engine(**options) as engine:
        results = engine.wait_for_results(list(actions))
        outputs = [result.files["out"].read_bytes().decode() for result in results]
    return outputs, listener.text


@pytest.fixture
def cluster(tmp_path):
    with DaskCluster(tmp_path / "dask") as cluster:
        yield cluster


def test_inputs_are_sent_once_and_failure_cancels_remote_commands(cluster, tmp_path, monkeypatch):
    cluster.add_worker(2, env={"WORKER_NAME": "worker", "UNSET": "set"})
    monkeypatch.setenv("SECRET", "secret")
    inputs = {"big": File.from_content(os.urandom(1_000_000))}
    script = f"echo $WORKER_NAME $SECRET $UNSET $N $(wc -c < big) > {OUTPUT_DIRECTORY}/out"
    actions = [
        create_shell_action(script, {"N": str(n), "UNSET": None}, inputs=inputs) for n in range(6)
    ]
    outputs, messages = run_actions(cluster, tmp_path, *actions)
    assert outputs == [f"worker {n} 1000000\n" for n in range(6)]
    assert re.search(r"Sent 1,0\d\d,\d\d\d bytes", messages)
    assert run_actions(cluster, tmp_path, *actions) == (outputs, "")

    pid_path = tmp_path / "pid"
    hanging = create_shell_action(f"echo $$ > {pid_path}; sleep 600")
    failing = create_shell_action(
        f"until [ -s {pid_path} ]; do sleep 0.01; done; echo $PWD/a.cpp:1: error; exit 1"
    )
    with pytest.raises(ActionsFailedError, match=r"status 1\na.cpp:1: error$"):
        run_actions(cluster, tmp_path, hanging, failing)
    wait_until(lambda: not os.path.exists(f"/proc/{int(pid_path.read_text())}"))
    assert not list(cluster.directory.rglob("cannpkg-*"))


def test_actions_of_lost_worker_are_rescheduled(cluster, tmp_path):
    start_marker = tmp_path / "started"
    worker_to_kill = cluster.add_worker(env={"START_MARKER": start_marker})
    cluster.add_worker()
    block_first_worker = (
        '[ -z "$START_MARKER" ] || '
        "{ touch $START_MARKER; while kill -0 $PPID; do sleep 0.1; done; }"
    )
    script = f"{block_first_worker}; until [ -e {start_marker} ]; do sleep 0.05; done"

    def kill_worker_after_start():
        wait_until(start_marker.exists)
        cluster.kill_process(worker_to_kill)

    kill_thread = threading.Thread(target=kill_worker_after_start)
    kill_thread.start()
    actions = [
        create_shell_action(f"{script}; echo {n} > {OUTPUT_DIRECTORY}/out") for n in range(4)
    ]
    outputs, messages = run_actions(cluster, tmp_path, *actions)
    kill_thread.join()
    assert outputs == ["0\n", "1\n", "2\n", "3\n"]
    assert messages.count("lost worker") == 1


def test_incompatible_worker_is_excluded(cluster, tmp_path):
    action = create_shell_action(
        f"echo $WORKER_NAME > {OUTPUT_DIRECTORY}/out", tools=(Tool("assembler", ("as",)),)
    )
    with pytest.raises(CannpkgError, match="no compatible worker"):
        run_actions(cluster, tmp_path, action)

    other_package = tmp_path / "other/cann_bench_pkg"
    shutil.copytree(CHECKOUT / "cann_bench_pkg", other_package)
    write_files(tmp_path / "other", {"cann_bench_pkg/new.py": "# new", "as": "#!/bin/sh"})
    (other_package.parent / "as").chmod(0o755)
    cluster.add_worker(env={"PYTHONPATH": other_package.parent})
    cluster.add_worker(env={"PATH": f"{other_package.parent}:{os.environ['PATH']}"})
    with pytest.raises(CannpkgError, match="no compatible worker") as caught:
        run_actions(cluster, tmp_path, action)
    assert "its cannpkg is another build of" in str(caught.value)
    assert "its as differs from this machine's" in str(caught.value)

    cluster.add_worker(env={"WORKER_NAME": "compatible"})
    assert run_actions(cluster, tmp_path, action)[0] == ["compatible\n"]


def create_name_actions(count, script="true"):
    """Return actions whose output is the WORKER_NAME of the worker that ran `script`."""
    script += f" && printf $WORKER_NAME > {OUTPUT_DIRECTORY}/out"
    return [create_shell_action(script, {"N": str(n)}) for n in range(count)]


def test_scheduler_and_worker_on_another_python(tmp_path):
    # The script replaces the interpreter in `python -m dask`. That Python has no cannpkg.
    # Before Python 3.12, Dask also imports the backport of importlib.metadata.
    write_files(tmp_path, {"importlib_metadata.py": "from importlib.metadata import *"})
    environment = f"PYTHONPATH={sysconfig.get_path('purelib')}:{tmp_path} PYTHONDONTWRITEBYTECODE=1"
    launcher = write_script(tmp_path / "python", f'shift; {environment} exec {TARGET_PYTHON} "$@"')
    with DaskCluster(tmp_path / "dask", scheduler_prefix=[launcher]) as cluster:
        cluster.add_worker(prefix=[launcher])
        with pytest.raises(CannpkgError, match=r"its Python is 3\.\d+, not 3\.\d+"):
            run_actions(cluster, tmp_path, *create_name_actions(1))
        cluster.add_worker(env={"WORKER_NAME": "same"})
        assert run_actions(cluster, tmp_path, *create_name_actions(2))[0] == ["same"] * 2
        assert cluster.scheduler.poll() is None


def test_build_continues_without_hung_worker(cluster, tmp_path, monkeypatch):
    hung_worker = cluster.add_worker(env={"WORKER_NAME": "hung"})
    healthy_worker = cluster.add_worker(env={"WORKER_NAME": "healthy"})
    started = tmp_path / "started"

    def run_with_hang(command):
        """Start an action on each worker, and run `command` in that of the hung one."""
        started.unlink(missing_ok=True)
        script = (
            f"[ $WORKER_NAME = healthy ] || {{ touch {started}; {command}; }}; "
            f"until [ -e {started} ]; do sleep 0.05; done"
        )
        outputs, messages = run_actions(cluster, tmp_path, *create_name_actions(2, script))
        assert outputs == ["healthy"] * 2
        return messages

    with monkeypatch.context() as patch:  # The action hangs, but its worker sends heartbeats.
        patch.setattr(dask, "BACKUP_DELAY_SECONDS", 1)
        patch.setattr(dask, "STALL_REPORT_SECONDS", 0.1)
        assert "note: no action has finished for" in run_with_hang("sleep 600")
    assert not list(cluster.directory.rglob("cannpkg-*"))

    monkeypatch.setattr(dask, "BACKUP_DELAY_SECONDS", 600)
    monkeypatch.setattr(dask_pool, "HEARTBEAT_TIMEOUT_SECONDS", 5)
    assert "which sent no heartbeat" in run_with_hang(f"kill -STOP {hung_worker.pid}")
    assert run_actions(cluster, tmp_path, *create_name_actions(2))[0] == ["healthy"] * 2

    healthy_worker.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(dask_pool, "HEARTBEAT_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(dask_pool, "_RESTART_TIMEOUT_SECONDS", 0)
    with pytest.raises(CannpkgError, match=r"(?s)no compatible worker.*sent no heartbeat"):
        run_actions(cluster, tmp_path, *create_name_actions(3))


def test_worker_without_a_library_is_excluded(cluster, tmp_path, monkeypatch):
    libraries = tmp_path / "libraries"
    step_code = f"def write_output(path): (path / '{OUTPUT_DIRECTORY}/out').write_text('python')"
    write_files(libraries, {"step_library.py": step_code})
    compiler = ("gcc", "-xc", "-", "-o")
    run_program(*compiler, libraries / "libneeded.so", "-shared", input="int run() { return 0; }")
    tool_code = "int run(); int main() { return run(); }"
    run_program(*compiler, tmp_path / "tool", f"-L{libraries}", "-lneeded", input=tool_code)
    monkeypatch.syspath_prepend(libraries)
    step = PythonStep(__import__("step_library").write_output, ())

    cluster.add_worker(env={"WORKER_NAME": "incomplete"})
    with pytest.raises(ActionsFailedError, match=r"(?s)on every worker: tcp.*libneeded\.so"):
        run_actions(cluster, tmp_path, *create_name_actions(1, f"{tmp_path}/tool"))
    with pytest.raises(CannpkgError, match=r"(?s)no compatible worker.*named 'step_library'"):
        run_actions(cluster, tmp_path, Action("python", (step,)))

    paths = {"LD_LIBRARY_PATH": libraries, "PYTHONPATH": f"{CHECKOUT}:{libraries}"}
    cluster.add_worker(env={"WORKER_NAME": "complete", **paths})
    script = (
        f"touch {tmp_path}/$WORKER_NAME; until [ -e {tmp_path}/incomplete ]; do sleep 0.05; done; "
        f"{tmp_path}/tool"
    )
    outputs, messages = run_actions(cluster, tmp_path, *create_name_actions(3, script))
    assert outputs == ["complete"] * 3
    assert re.search(r"is not used: .*libneeded\.so", messages)
    assert run_actions(cluster, tmp_path, Action("python", (step,)))[0] == ["python"]


def test_unreachable_scheduler_error_includes_address(tmp_path):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unused_socket.getsockname())
        expected_message = f"cannot reach a Dask scheduler at {address}"
        with (
            pytest.raises(CannpkgError, match=expected_message),
            open_engine(cache_dir=tmp_path, cluster=address),
        ):
            pass


def test_tls_uses_dask_configuration(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cluster")
    run_program("openssl", *request, "-keyout", key, "-out", certificate)
    prefix = "DASK_DISTRIBUTED__COMM__"
    env = {f"{prefix}REQUIRE_ENCRYPTION": "True", f"{prefix}TLS__CA_FILE": str(certificate)}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        env |= {
            f"{prefix}TLS__{role}__KEY": str(key),
            f"{prefix}TLS__{role}__CERT": str(certificate),
        }
    script = f"""
import sys
from cann_bench_pkg.engine import *
with open_engine(cluster=sys.argv[1]) as engine:
    command = Command(("sh", "-c", "echo $WORKER_NAME {tmp_path} > {OUTPUT_DIRECTORY}/out"))
    action = Action("tls", (command,))
    print(engine.wait_for_result(action).files["out"].read_bytes().decode())
"""
    with DaskCluster(tmp_path / "dask", protocol="tls", env=env) as cluster:
        cluster.add_worker(env={"WORKER_NAME": "worker"})
        assert cluster.address.startswith("tls://127.0.0.1")
        completed = run_program(
            sys.executable, "-c", script, cluster.address, env=env, cwd=CHECKOUT
        )
    assert completed.stdout.startswith("worker")
