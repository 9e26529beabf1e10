"""Code that the fake programs share.

They run without site-packages, some on the target interpreter, which has no `lazy import`. Slow
imports are inside functions to keep the start-up time short.
"""

import json
import os
import sys
import time


class RejectedCallError(Exception):
    """CANN is not known to accept this call."""


class CompileError(Exception):
    pass


def require_condition(condition, message):
    if not condition:
        raise RejectedCallError(message)


def read_file(path):
    with open(path, "rb") as stream:
        return stream.read()


def write_file(path, content):
    with open(path, "wb") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def to_snake_case(name):
    result = name[:1].lower()
    for index in range(1, len(name)):
        previous, current, following = name[index - 1], name[index], name[index + 1 : index + 2]
        continues_acronym = previous.isupper() and not following.islower()
        if current.isupper() and previous != "_" and not continues_acronym:
            result += "_"
        result += current.lower()
    return result


class Invocation:
    """One call of a fake program. It loads the root's settings and appends to the call log."""

    def __init__(self, root, tool):
        self.root = root
        self.settings = json.loads(read_file(f"{root}/fake_cann.json"))
        self.release = self.settings["release"]
        self.driver = self.settings["driver"]
        start_time = time.time() - time.process_time()  # Include the interpreter's start-up.
        self.log_entry = {"tool": tool, "argv": sys.argv[1:], "start": start_time}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.write_log_entry()

    def write_log_entry(self):
        with open(f"{self.root}/calls.jsonl", "a") as log:
            log.write(json.dumps({**self.log_entry, "end": time.time()}) + "\n")

    def get_failure_mode(self, op_type=""):
        failure_modes = self.settings["failure_modes"]
        tool = self.log_entry["tool"]
        return failure_modes.get(f"{tool} {op_type}") or failure_modes.get(tool)

    def run_cpu_runtime_bridge(self, *library_paths):
        """Run cpu_runtime_bridge.py, with the CPU runtime ahead of the empty fake libraries."""
        import subprocess

        checkout = os.path.abspath(f"{__file__}/../../../..")
        argv = [
            self.settings["cannpkg_python"],
            "-m",
            "tests.fake_cann.tools.cpu_runtime_bridge",
            self.root,
            *library_paths,
        ]
        env = {
            **os.environ,
            "LD_LIBRARY_PATH": f"{self.root}/runtime:{os.environ['LD_LIBRARY_PATH']}",
        }
        result = subprocess.run(argv, cwd=checkout, env=env, capture_output=True, text=True)
        require_condition(result.returncode == 0, result.stderr)
        return result.stdout

    def check_interpreter(self):
        """The real driver also starts `python3` from PATH, so that must be the same interpreter."""
        if expected := self.settings["python"]:
            import subprocess

            command = ["python3", "-c", "import sys; print(sys.executable, end='')"]
            for actual in (sys.executable, subprocess.check_output(command, text=True)):
                require_condition(
                    actual == expected, f"the interpreter is {actual}, expected {expected}"
                )

    def check_environment(self):
        root = self.root
        env = os.environ
        require_condition(env.get("ASCEND_HOME_PATH") == root, f"ASCEND_HOME_PATH is not {root}")
        opp_version_path = os.path.realpath(f"{env.get('ASCEND_OPP_PATH')}/version.info")
        require_condition(
            opp_version_path == os.path.realpath(f"{root}/opp/version.info"),
            f"ASCEND_OPP_PATH does not provide the files of {root}/opp",
        )
        for variable, directory in (
            ("PATH", f"{root}/compiler/ccec_compiler/bin"),
            ("PYTHONPATH", f"{root}/python/site-packages"),
            ("LD_LIBRARY_PATH", f"{root}/lib64"),
        ):
            entries = env.get(variable, "").split(":")
            require_condition(directory in entries, f"{variable} does not contain {directory}")
        if self.settings["set_env"]:
            require_condition(env.get("FAKE_CANN_SOURCED") == root, "set_env.sh was not sourced")
