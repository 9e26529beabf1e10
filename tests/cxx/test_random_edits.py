"""After any sequence of edits, an incremental build equals a clean one."""

import os
import random
import time

import pytest

from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.engine import open_engine
from tests.cxx.libraries import write_library
from tests.support import write_files

STEP_COUNT = 25
SOURCE_TEMPLATE = """\
#include "local.h"
#include <api.h>
asm(".pushsection .data\\n.incbin \\"{table_path}\\"\\n.popsection");
int f();
int values[] = {{{value}, LOCAL, DETAIL, FEATURE, FLAG, RESPONSE, f()}};
"""
API_HEADER = """\
#include "detail.h"
#if __has_include(<feature.h>)
#define FEATURE 1
#else
#define FEATURE 0
#endif
"""


class RandomProject:
    """Each input has a list of paths in search order. Only the last one must exist."""

    def __init__(self, root, system_root):
        self.root = root
        self.flag_value = 0
        self.table_path = system_root / "table.bin"
        system_directories = [system_root / name for name in ("early", "missing", "late")]
        self.paths_by_input = {
            "source": [root / "src/main.cpp"],
            "local": [
                path / "local.h" for path in (root / "src", root / "inc", *system_directories)
            ],
            "detail": [path / "detail.h" for path in (system_root / "late", system_root / "early")],
            "feature": [system_root / "missing/feature.h", system_root / "unused.h"],
            "response": [system_root / "inner.rsp"],
            "table": [self.table_path],
            "library": [path / "libf.a" for path in (root / "lib", *system_directories)],
        }
        write_files(root, {"outer.rsp": f"-Iinc '@{system_root}/inner.rsp'"})
        write_files(system_root, {"late/api.h": API_HEADER})
        for name, paths in self.paths_by_input.items():
            self.write_input(name, paths[-1], 0)

    def write_input(self, name, path, value):
        """Every version of a file has the same size and mtime."""
        if name == "library":
            write_library(path, value)
        elif name == "source":
            text = SOURCE_TEMPLATE.format(table_path=self.table_path, value=value)
            write_files(self.root, {path: text})
        elif name == "response":
            write_files(self.root, {path: f"-DRESPONSE={value}"})
        else:
            write_files(self.root, {path: f"#define {name.upper()} {value}\n"})
        os.utime(path, (1e9, 1e9))

    def apply_random_edit(self, rng):
        name = rng.choice([*self.paths_by_input, "local", "library", "flag"])
        value = rng.randrange(1, 10)
        if name == "flag":
            self.flag_value = value
            return name
        paths = self.paths_by_input[name]
        active_index = next(index for index, path in enumerate(paths) if path.exists())
        path = rng.choice(paths[: active_index + 1])
        if path.exists() and path != paths[-1] and rng.random() < 0.6:
            path.unlink()
        else:
            self.write_input(name, path, value)
        return path

    def build_library(self, linker, cache_directory):
        """Return the library's digest, and whether both actions were cache hits."""
        compiler = Compiler(SourceSnapshot(self.root))
        flags = ("-fPIC", "@outer.rsp", f"-DFLAG={self.flag_value}")
        object_file = compiler.compile_object("src/main.cpp", flags, label="compile")
        link_flags = ("-shared", "-nostdlib", f"-fuse-ld={linker}", "-Llib", "-lf")
        library = compiler.link_objects("main.so", [object_file], link_flags, label="link")
        with open_engine(cache_dir=cache_directory) as engine:
            results = engine.wait_for_results([object_file.action, library.action])
        return results[1].files["main.so"].sha256, all(result.is_cached for result in results)


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_incremental_build_equals_clean_build(tmp_path, project, system_root, linker):
    rng = random.Random(linker)
    random_project = RandomProject(project, system_root)
    digests = set()
    for step in range(STEP_COUNT):
        edit = random_project.apply_random_edit(rng)
        clean_digest, _ = random_project.build_library(linker, tmp_path / f"clean-{step}")
        time.sleep(0.03)  # An action is not cached if an external input is as recent as the build.
        assert random_project.build_library(linker, tmp_path / "cache")[0] == clean_digest, edit
        assert random_project.build_library(linker, tmp_path / "cache") == (clean_digest, True), (
            edit
        )
        digests.add(clean_digest)
    assert len(digests) > STEP_COUNT / 2
