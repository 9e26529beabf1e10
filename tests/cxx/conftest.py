import os
import shlex
import time

import pytest

from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.engine.factory import open_engine
from tests.support import run_program, write_script


@pytest.fixture
def project(tmp_path):
    return tmp_path / "my project"


@pytest.fixture
def build_and_run(tmp_path, project):
    """A function that returns the program's exit status, and whether it was a cache hit."""

    def build_and_run(*flags, root=project, link_flags=(), system_directories=()):
        # An action is not cached if a system header's timestamp is as recent as the build.
        time.sleep(0.05)
        compiler = Compiler(SourceSnapshot(root), system_directories=system_directories)
        action = compiler.create_action(
            "main", ["src/main.cpp"], flags, "main", link_flags=link_flags
        )
        with open_engine(cache_dir=tmp_path / "cache") as engine:
            result = engine.wait_for_result(action)
            result.files["main"].write_to(tmp_path / "main")
        return run_program(tmp_path / "main", status=None).returncode, result.is_cached

    return build_and_run


@pytest.fixture
def system_root(tmp_path, monkeypatch):
    """`$CXX` searches its subdirectories `early`, `missing` and `late`, as it does /usr."""
    root = tmp_path / "system root"
    flags = []
    for name in ("early", "missing", "late"):
        flags += ["-isystem", f"{root}/{name}", f"-L{root}/{name}"]
    (root / "early").mkdir(parents=True)
    (root / "late").mkdir()
    command = f'exec {os.environ.get("CXX", "g++")} {shlex.join(flags)} "$@"'
    monkeypatch.setenv("CXX", str(write_script(tmp_path / "system-c++", command)))
    return root
