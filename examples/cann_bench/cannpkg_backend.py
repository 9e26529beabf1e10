"""Lets pip build this project with cannpkg, which runs on its own Python, not on pip's."""

import json
import os
import shutil
import subprocess
import sys


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return _run_cannpkg("wheel", wheel_directory, config_settings)


def build_sdist(sdist_directory, config_settings=None):
    return _run_cannpkg("sdist", sdist_directory, config_settings)


def _run_cannpkg(kind, output_directory, config_settings):
    search_path = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    program = shutil.which("cannpkg", path=search_path)
    if program is None:
        sys.exit("This project is built by cannpkg. Install it, and put `cannpkg` on PATH.")

    environment = dict(os.environ)
    # pip's isolation hides the installed torch, which an extension must be compiled against.
    if "pip-build-env-" in environment.get("PYTHONPATH", ""):
        del environment["PYTHONPATH"]
        environment.pop("PYTHONNOUSERSITE", None)

    settings = json.dumps({"python": sys.executable, **(config_settings or {})})
    command = [program, "backend", kind, os.path.abspath(output_directory), "--settings", settings]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(result.returncode)
    return os.fsdecode(result.stdout).strip()
