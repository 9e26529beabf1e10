"""No output exhausts the disk, or delays a timeout or a signal."""

import os
import signal
import subprocess
from contextlib import suppress

from tests.dask_cluster import wait_until
from tests.smoke.case_fixtures import run_smoke
from tests.support import CANNPKG, CHECKOUT, write_files

MAX_LOG_BYTES = (5 << 20) + 4096
FLOOD = "head -c 6000000 /dev/zero"


def generate_config(scripts):
    return "".join(
        f"cases.{name}.command = ['sh', '-c', '''{script}''']\n" for name, script in scripts.items()
    )


def test_endless_output_times_out(tmp_path):
    scripts = {
        "lines": "yes",
        "reports": "seq -f '%.0f passed, 0 failed' 1 inf",
        "line": "yes 'test pass' | tr -d '[:cntrl:]'",
        "padded": """yes "passed$(printf %4000s)." """,
        "binary": "cat /dev/urandom",
        "closed": "exec sleep 900 >&- 2>&-",
    }
    config = generate_config(scripts)
    results = run_smoke(tmp_path, {}, "--timeout=1", "-j6", config=config, status=1)[1]
    assert results == dict.fromkeys(scripts, "fail (timeout)")
    assert all(log.stat().st_size < MAX_LOG_BYTES for log in tmp_path.glob("tmplog_devkit/*"))


def test_log_keeps_head_and_tail_and_omitted_output_is_evaluated(tmp_path):
    scripts = {
        "good": f"echo first; {FLOOD}; echo test pass; {FLOOD}; echo last",
        "bad": f"echo test pass; {FLOOD}; echo 3 failed; {FLOOD}; echo test pass",
        "reopened": "echo 3 failed; echo test pass > /dev/stdout",
    }
    results = run_smoke(tmp_path, {}, config=generate_config(scripts), status=1)[1]
    assert [name for name in results if results[name] == "pass"] == ["good"]
    log = (tmp_path / "tmplog_devkit/good.log").read_bytes()
    assert len(log) < MAX_LOG_BYTES
    assert b"\nfirst\n\0" in log and log.endswith(b"\0last\n")
    assert b"==> 6,757,141 bytes are omitted here" in log


def test_daemon_that_holds_the_output_does_not_block_case(tmp_path):
    def start_daemon(name, command):
        pid_path = tmp_path / f"{name}.pid"
        return (
            f"echo test pass; (setsid sh -c 'echo $$ > {pid_path}; exec {command}' &); "
            f"until [ -s {pid_path} ]; do sleep 0.01; done"
        )

    scripts = {"idle": start_daemon("idle", "sleep 900"), "noisy": start_daemon("noisy", "yes")}
    try:
        results = run_smoke(tmp_path, {}, config=generate_config(scripts))[1]
    finally:
        with suppress(OSError):
            os.kill(int((tmp_path / "idle.pid").read_text()), signal.SIGKILL)
    assert results == {"idle": "pass", "noisy": "pass"}


def test_signal_ends_run_during_flood(tmp_path):
    script = f"{FLOOD}; touch {tmp_path}/started; exec seq -f '%.0f passed' 1 inf"
    config = f"[tool.cannpkg.smoke]\n{generate_config({'flood': script})}"
    write_files(tmp_path, {"pyproject.toml": config})
    argv = [*CANNPKG, "smoke", tmp_path, "--logs", tmp_path / "logs"]
    with subprocess.Popen(argv, cwd=CHECKOUT, stderr=subprocess.PIPE, text=True) as process:
        wait_until((tmp_path / "started").exists)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 128 + signal.SIGTERM
