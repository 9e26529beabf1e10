import signal
import threading

from tests.dask_cluster import DaskCluster, wait_until
from tests.support import run_program


def get_isolation_prefix(directory):
    """Return a command prefix that hides `directory`, or () if user namespaces are unavailable."""
    script = 'mount -t tmpfs none "$0" && exec "$@"'
    prefix = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, directory)
    return prefix if run_program(*prefix, "true", status=None).returncode == 0 else ()


def test_cluster_build_equals_local_build_after_worker_is_killed(workspace):
    expected_dist = workspace.build_from_scratch()
    workspace.take_calls()
    log = workspace.fake_cann.root / "c++.log" if workspace.fake_cann else workspace.root / "calls"
    with DaskCluster(workspace.root / "dask") as cluster:
        options = {"env": {"CALL_LOG": log}, "prefix": get_isolation_prefix(workspace.project)}
        worker_to_kill = cluster.add_worker(**options)
        cluster.add_worker(**options)

        def kill_worker_during_build():
            wait_until(lambda: log.exists() and log.read_text().count("\n") >= 2)
            cluster.kill_process(worker_to_kill)

        kill_thread = threading.Thread(target=kill_worker_during_build)
        kill_thread.start()
        local_calls = workspace.root / "local-calls"
        stderr = workspace.run_build(
            f"--cluster={cluster.address}", env={"CALL_LOG": local_calls}
        ).stderr
        kill_thread.join()

    assert "lost worker" in stderr
    assert workspace.read_dist() == expected_dist
    assert workspace.take_calls()[1] == {"Add", "Mul"}
    assert not local_calls.exists()
    assert workspace.build_with_report()["kernels"]["compiled"] == 0


def test_sigint_terminates_remote_compilers_including_orphans(cann_workspace):
    cann_workspace.fake_cann.configure(delay=600)
    with DaskCluster(cann_workspace.root / "dask") as cluster:
        cluster.add_worker(4)
        with cann_workspace.start_build(f"--cluster={cluster.address}") as killed_build:
            wait_until(lambda: len(cann_workspace.list_kernel_compilers()) == 2)
            killed_build.kill()
        orphaned_compilers = set(cann_workspace.list_kernel_compilers())

        with cann_workspace.start_build(f"--cluster={cluster.address}") as build:
            wait_until(lambda: set(cann_workspace.list_kernel_compilers()) - orphaned_compilers)
            build.send_signal(signal.SIGINT)
            assert "Traceback" not in build.stderr.read()
        assert build.returncode == 130
        wait_until(lambda: not cann_workspace.list_kernel_compilers(), timeout_seconds=30)
        assert not list(cluster.directory.rglob("cannpkg-*"))


def test_lost_scheduler_is_reported(cann_workspace):
    cann_workspace.fake_cann.configure(delay=10)
    with DaskCluster(cann_workspace.root / "dask") as cluster:
        cluster.add_worker()
        with cann_workspace.start_build(f"--cluster={cluster.address}") as build:
            wait_until(cann_workspace.list_kernel_compilers)
            cluster.kill_process(cluster.scheduler)
            stderr = build.stderr.read()
    assert build.returncode == 1
    assert "error: lost the Dask scheduler" in stderr and "Traceback" not in stderr
    assert not (cann_workspace.project / "dist").exists()
