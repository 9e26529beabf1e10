"""Parallel cases: devices, CPUs, timeouts and interrupts."""

import fcntl
import signal
import subprocess
import time

from cann_bench_pkg.util.resources import count_usable_cpus
from tests.smoke.case_fixtures import PRINT_SUCCESS, generate_case, run_smoke
from tests.soc.fake_devices import create_fake_npu_smi, format_device_table, format_echo_command
from tests.support import CANNPKG, CHECKOUT, write_files


def generate_hanging_script(lock):
    """Return a script whose descendants, in separate process groups and sessions, hold `lock`."""
    return (
        f"exec 9>{lock}; flock 9\nsleep 900 &\nsetsid sleep 900 &\n(timeout 900 sleep 900 &)\n"
        f"touch {lock}.held; wait"
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_unlocked(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_cases_run_in_parallel(tmp_path):
    barrier = (
        f"until [ $(ls {tmp_path}/started | wc -l) = 3 ]; do sleep 0.05; done; {PRINT_SUCCESS}"
    )
    (tmp_path / "started").mkdir()
    files = {}
    for name in "abc":
        files |= generate_case(name, f"touch {tmp_path}/started/{name}; {barrier}")
    assert len(run_smoke(tmp_path, files, "-j3", "--timeout=120")[1]) == 3


def test_single_build_uses_one_job_per_cpu(tmp_path):
    run_smoke(tmp_path, generate_case("a"), "-j8")
    assert f"--parallel {count_usable_cpus()}\n" in (tmp_path / "tmplog_devkit/a.log").read_text()


def test_each_run_has_exclusive_device(tmp_path):
    device = f"{tmp_path}/device-$ASCEND_RT_VISIBLE_DEVICES"
    script = (
        f"mkdir {device} && touch {device}.used && sleep 0.2 && rmdir {device} && {PRINT_SUCCESS}"
    )
    files = {}
    for name in "abcd":
        files |= generate_case(name, script)

    def list_used_devices(env):
        run_smoke(tmp_path, files, "-j4", env=env)
        markers = sorted(tmp_path.glob("device-*.used"))
        for marker in markers:
            marker.unlink()
        return [marker.stem for marker in markers]

    env_with_two_devices = create_fake_npu_smi(
        tmp_path,
        {"info": format_echo_command(format_device_table((3, 0, "910B3"), (7, 0, "910B3")))},
    )
    assert list_used_devices(env_with_two_devices) == ["device-0", "device-1"]
    assert list_used_devices({"ASCEND_RT_VISIBLE_DEVICES": "6,5"}) == ["device-5", "device-6"]


def test_timeout_terminates_case_and_descendants(tmp_path):
    lock = tmp_path / "lock"
    config = "cases.hangs = { command = ['sh', 'hang.sh'], timeout = 2 }"
    files = {"hang.sh": generate_hanging_script(lock), **generate_case("quick")}
    process, results = run_smoke(tmp_path, files, config=config, status=1)
    assert results == {"hangs": "fail (timeout)", "quick": "pass"}
    assert "run timed out" in process.stderr
    wait_until(lambda: is_unlocked(lock))


def test_background_process_is_terminated_without_blocking_case(tmp_path):
    lock = tmp_path / "lock"
    run_smoke(tmp_path, generate_case("a", f"exec 9>{lock}; flock 9; sleep 900 & {PRINT_SUCCESS}"))
    wait_until(lambda: is_unlocked(lock))


def test_sigterm_terminates_running_cases_and_cancels_pending_cases(tmp_path):
    lock = tmp_path / "lock"
    write_files(
        tmp_path,
        generate_case("a", generate_hanging_script(lock))
        | generate_case("b", f"touch {tmp_path}/ran"),
    )
    argv = [*CANNPKG, "smoke", tmp_path, "-j1", "--logs", tmp_path / "logs"]
    with subprocess.Popen(argv, cwd=CHECKOUT, stderr=subprocess.PIPE, text=True) as process:
        wait_until((tmp_path / "lock.held").exists)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode != 0
    assert not (tmp_path / "ran").exists()
    wait_until(lambda: is_unlocked(lock))
