"""The cache key must cover everything that the compiler reads. Each test builds a program."""

import os

import pytest

from cann_bench_pkg.errors import CannpkgError
from tests.support import run_program, write_files

MAIN_FUNCTION = "\nint main() { return VALUE; }\n"
DEFINE_ONE = "#define VALUE 1\n"
DEFINE_TWO = "#define VALUE 2\n"


def edit_preserving_size_and_mtime(path):
    original_stat = path.stat()
    path.write_text(DEFINE_TWO)
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))


@pytest.mark.parametrize(
    ("include", "header", "flags"),
    [
        ('#include "v.h"', "src/v.h", ()),
        ('\ufeff  #  /* comment */ include \\\r\n "v.h"\r', "src/v.h", ()),
        ("#include <sub/v.h>", "inc/sub/v.h", ("-I", "inc")),
        ('#include "../v.h"', "inc/v.h", ("-Iinc/empty",)),
        ('#include "v.h"', "../outside/v.h", ("-I../outside",)),
        ("", "inc/v.h", ("-include", "inc/v.h")),
        ("#define S(x) #x\n#include S(v.inc)", "inc/v.inc", ("-Iinc",)),
        ('#define NAME "../other/v.h"\n#include NAME', "other/v.h", ()),
        ("#include NAME", "other/v.h", ('-DNAME="../other/v.h"',)),
    ],
)
def test_header_edit_is_detected_for_each_include_form(
    project, build_and_run, include, header, flags
):
    write_files(project, {"src/main.cpp": include + MAIN_FUNCTION, header: DEFINE_ONE})
    assert build_and_run(*flags) == (1, False)
    assert build_and_run(*flags) == (1, True)
    edit_preserving_size_and_mtime(project / header)
    assert build_and_run(*flags) == (2, False)


@pytest.mark.parametrize("is_system", [False, True])
def test_external_header_edit_is_detected(tmp_path, project, build_and_run, is_system):
    sdk = write_files(tmp_path / "my sdk", {"v.h": DEFINE_ONE})
    write_files(project, {"src/main.cpp": "#include <v.h>" + MAIN_FUNCTION})
    options = {"system_directories": [sdk] if is_system else []}
    assert [build_and_run(f"-I{sdk}", **options) for _ in range(2)] == [(1, False), (1, True)]
    edit_preserving_size_and_mtime(sdk / "v.h")
    assert build_and_run(f"-I{sdk}", **options) == (2, False)


def test_new_header_earlier_on_search_path_takes_precedence(project, build_and_run):
    write_files(project, {"src/main.cpp": '#include "v.h"' + MAIN_FUNCTION, "late/v.h": DEFINE_ONE})
    assert build_and_run("-Iearly", "-Ilate") == (1, False)
    write_files(project, {"early/v.h": DEFINE_TWO, "late/unused.h": ""})
    assert build_and_run("-Iearly", "-Ilate") == (2, False)
    (project / "early/v.h").unlink()
    assert build_and_run("-Iearly", "-Ilate") == (1, True)


def test_cache_key_includes_has_include_header(project, build_and_run):
    write_files(
        project,
        {
            "src/main.cpp": f'#if __has_include("x.h")\n{DEFINE_TWO}#else\n{DEFINE_ONE}#endif'
            + MAIN_FUNCTION
        },
    )
    assert build_and_run() == (1, False)
    (project / "src/x.h").touch()
    assert build_and_run() == (2, False)


def test_cache_key_and_output_exclude_checkout_path(tmp_path, project, build_and_run):
    write_files(project, {"src/main.cpp": f"{DEFINE_ONE}const char* f = __FILE__;{MAIN_FUNCTION}"})
    build_and_run("-g")
    binary = (tmp_path / "main").read_bytes()
    assert str(tmp_path).encode() not in binary
    assert b"/cannpkg-" not in binary
    assert build_and_run("-g", root=project.rename(tmp_path / "other")) == (1, True)


def test_cache_key_includes_compiler_and_environment_variables(
    tmp_path, project, build_and_run, monkeypatch
):
    write_files(project, {"src/main.cpp": "#include <v.h>" + MAIN_FUNCTION})
    for number in (1, 2):
        directory = write_files(
            tmp_path / str(number), {"v.h": f"#define VALUE ({number} + EXTRA)\n"}
        )
        monkeypatch.setenv("CPATH", str(directory))
        monkeypatch.setenv("CXXFLAGS", "-DEXTRA=0")
        assert build_and_run() == (number, False)
    monkeypatch.setenv("CXXFLAGS", "-DEXTRA=1")
    assert build_and_run() == (3, False)

    monkeypatch.delenv("CXXFLAGS")
    wrapper = tmp_path / "cxx"
    monkeypatch.setenv("CXX", str(wrapper))
    with pytest.raises(CannpkgError, match=r"was not found.*\$CXX"):
        build_and_run()
    for extra in (2, 3):
        wrapper.write_text(f'#!/bin/sh\nexec g++ -DEXTRA={extra} "$@"\n')
        wrapper.chmod(0o755)
        assert build_and_run() == (2 + extra, False)


def test_cache_key_includes_linked_library(project, build_and_run):
    write_files(project, {"src/main.cpp": "int f();\nint main() { return f(); }", "lib/x": ""})
    for number in (1, 2):
        source = f"int f() {{ return {number}; }}"
        run_program("g++", "-xc++", "-c", "-", "-o", project / "f.o", input=source)
        run_program("ar", "rcs", project / "lib/libf.a", project / "f.o")
        assert build_and_run(link_flags=["-Llib", "-lf"]) == (number, False)


@pytest.mark.parametrize("is_external", [False, True])
def test_edit_during_build_stores_no_stale_cache_entry(
    tmp_path, project, build_and_run, monkeypatch, is_external
):
    header = (tmp_path / "sdk" if is_external else project / "src") / "v.h"
    write_files(project, {"src/main.cpp": '#include "v.h"' + MAIN_FUNCTION, header: DEFINE_ONE})
    pending_edit = tmp_path / "edit"
    pending_edit.write_text(DEFINE_TWO)
    script = (
        f'#!/bin/sh\ng++ "$@" || exit\ncase "$*" in *main.cpp*) ;; *) exit ;; esac\n'
        f"[ ! -e {pending_edit} ] || mv {pending_edit} '{header}'\n"
    )
    (write_files(tmp_path, {"cxx": script}) / "cxx").chmod(0o755)
    monkeypatch.setenv("CXX", str(tmp_path / "cxx"))
    build_and_run(f"-I{tmp_path}/sdk")
    assert header.read_text() == DEFINE_TWO
    assert build_and_run(f"-I{tmp_path}/sdk")[0] == 2
    header.write_text(DEFINE_ONE)
    assert build_and_run(f"-I{tmp_path}/sdk")[0] == 1
