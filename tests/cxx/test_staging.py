"""A staged action compiles the same code as the compiler does in the project directory."""

import os

import pytest

from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.engine.factory import open_engine
from tests.support import run_program, write_files

LARGE_HEADER = "#pragma once\nlarge\n" + "/* padding */\n" * 30_000
FILES = {
    "src/config.h": "local",
    "src/default.h": "default",
    "src/fast.h": "fast",
    "lib/config.h": "library",
    "lib/include/api.h": '#include "../config.h"',
    "lib/include/large.h": LARGE_HEADER,
    "lib/copy/large.h": LARGE_HEADER,
}


@pytest.mark.parametrize(
    "text",
    [
        '#include "link/api.h"\n#include "config.h"\n#include "link/../config.h"',
        '#include "link/large.h"\n#include "../lib/include/large.h"',
        '#include "link/api.h"\n#include "link/large.h"\n#include "../lib/include/large.h"',
        '#include "link/large.h"\n#include "../lib/copy/large.h"',
        '#include "empty/../config.h"',
        '#ifndef HEADER\n#define HEADER "default.h"\n#endif\n#define S(x) #x\n#include HEADER',
    ],
)
def test_staged_output_equals_direct_output(tmp_path, text):
    root = write_files(tmp_path / "project", {**FILES, "src/main.cpp": text})
    (root / "src/link").symlink_to("../lib/include")
    (root / "src/empty").mkdir()
    os.utime(root / "lib/copy/large.h", (0, 0))
    flags = ("-E", "-P", "-DHEADER=S(fast.h)")
    action = Compiler(SourceSnapshot(root)).create_action("main", ["src/main.cpp"], flags, "out")
    with open_engine(cache_dir=tmp_path / "cache") as engine:
        output = engine.wait_for_result(action).files["out"].read_bytes().decode()
    assert output.split() == run_program("g++", *flags, "src/main.cpp", cwd=root).stdout.split()
