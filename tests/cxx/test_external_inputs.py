"""A change to any file that the compiler, assembler or linker read or tried must rebuild."""

import shutil
import time

import pytest

from cann_bench_pkg.cxx.tracers import ClangHeaderTracer, LoaderTracer
from cann_bench_pkg.engine import Action, Command, open_engine
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import File
from tests.cxx.libraries import write_library
from tests.support import run_program, write_files, write_script

MAIN_FUNCTION = "\nint main() { return VALUE; }\n"
CALLING_PROGRAM = {"src/main.cpp": "int f();\nint main() { return f(); }"}
LINKERS = ("bfd", "gold")


@pytest.fixture
def assert_rebuilds(build_and_run):
    """A function that asserts a cache miss with `expected_value`, and then a cache hit."""

    def assert_rebuilds(expected_value, *flags, **options):
        results = [build_and_run(*flags, **options) for _ in range(2)]
        assert results == [(expected_value, False), (expected_value, True)]

    return assert_rebuilds


def define_value(value):
    return f"#define VALUE {value}\n"


def test_new_system_header_shadows_another(project, system_root, build_and_run, assert_rebuilds):
    write_files(project, {"src/main.cpp": "#include <sdk/api.h>" + MAIN_FUNCTION})
    write_files(system_root, {"late/sdk/api.h": '#include <cstddef>\n#include "detail/v.h"'})
    for value, directory in enumerate(("late", "missing", "early", "late/sdk")):
        write_files(system_root, {f"{directory}/detail/v.h": define_value(value)})
        assert_rebuilds(value)
    write_files(system_root, {"early/unrelated.h": "", "late/sdk/unrelated.h": ""})
    assert build_and_run() == (3, True)


def test_new_toolkit_header_shadows_project_header(tmp_path, project, assert_rebuilds):
    write_files(project, {"src/main.cpp": "#include <v.h>" + MAIN_FUNCTION})
    toolkit = write_files(tmp_path / "toolkit", {"other.h": ""})
    for value, directory in enumerate((project / "inc", toolkit)):
        write_files(directory, {"v.h": define_value(value)})
        assert_rebuilds(value, f"-I{toolkit}", "-Iinc", system_directories=[toolkit])


@pytest.mark.parametrize(
    "condition",
    [
        "#if __has_include(<sub/feature.h>)",
        '#if __has_include ( \\\n "sub/feature.h" )',
        "#define HAS(name) __has_include(<sub/name.h>)\n#if HAS(feature)",
        "#define HAS __has_include\n#if HAS(<sub/feature.h>)",
        "#define NAME <sub/feature.h>\n#if __has_include(NAME)",
    ],
)
def test_probed_header_is_installed_and_removed(project, system_root, assert_rebuilds, condition):
    write_files(project, {"src/main.cpp": "#include <api.h>" + MAIN_FUNCTION})
    header = f"{condition}\n{define_value(2)}#else\n{define_value(1)}#endif\n"
    write_files(system_root, {"late/api.h": header, "early/sub/other.h": ""})
    assert_rebuilds(1)
    (system_root / "early/sub/feature.h").touch()
    assert_rebuilds(2)
    (system_root / "early/sub/feature.h").unlink()
    assert_rebuilds(1)


def test_symlink_to_system_header_is_retargeted(tmp_path, project, system_root, assert_rebuilds):
    write_files(project, {"src/main.cpp": "#include <v.h>" + MAIN_FUNCTION})
    for value in (1, 2):
        write_files(tmp_path, {f"{value}.h": define_value(value)})
        (system_root / "late/v.h").unlink(missing_ok=True)
        (system_root / "late/v.h").symlink_to(tmp_path / f"{value}.h")
        assert_rebuilds(value, "-MMD")


@pytest.mark.parametrize(
    ("directive", "content", "flags"),
    [("incbin", "{:c}", ()), ("include", ".byte {}\n", ("-pipe",)), ("incbin", "{:c}", ("-flto",))],
)
def test_assembler_input_is_edited(tmp_path, project, build_and_run, directive, content, flags):
    path = tmp_path / "my table"
    source = (
        f'asm(".pushsection .data\\ntable: .{directive} \\"{path}\\"\\n.popsection");'
        "extern char table[]; int main() { return table[0]; }"
    )
    write_files(project, {"src/main.cpp": source})
    for value in (1, 2):
        path.write_text(content.format(value))
        assert build_and_run(*flags) == (value, False)


@pytest.mark.parametrize("linker", LINKERS)
def test_system_library_is_edited_and_shadowed(project, system_root, assert_rebuilds, linker):
    write_files(project, CALLING_PROGRAM)
    flags = [f"-fuse-ld={linker}", "-lf"]
    paths = ("late/libf.a", "late/libf.a", "missing/libf.a", "early/libf.a", "early/libf.so")
    for value, path in enumerate(paths):
        write_library(system_root / path, value)
        assert_rebuilds(value, link_flags=[*flags, f"-Wl,-rpath,{system_root}/early"])


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("is_external", [False, True])
def test_thin_archive_behind_linker_script_is_edited(
    project, system_root, assert_rebuilds, linker, is_external
):
    write_files(project, CALLING_PROGRAM)
    directory = system_root / "late" if is_external else project / "lib"
    write_files(directory, {"libscript.so": "/* A script. */ GROUP ( -lf )"})
    write_library(directory / "libf.a", 0, is_thin=True)
    for value in (1, 2):
        write_library(directory / "libf.o", value)
        assert_rebuilds(value, link_flags=[f"-fuse-ld={linker}", "-Llib", "-lscript"])


@pytest.mark.parametrize(
    "flags",
    [
        ("-L", "lib", "-l", "f"),
        ("-Wl,--library-path=lib,--library,f",),
        ("-Xlinker", "-Llib", "-Xlinker", "-l:libf.a"),
        ("-Wl,@outer.rsp",),
    ],
)
def test_project_library_is_found_in_each_spelling(project, system_root, build_and_run, flags):
    write_files(project, {**CALLING_PROGRAM, "outer.rsp": "@inner.rsp", "inner.rsp": "-Llib -lf"})
    for value in (1, 2):
        write_library(project / "lib/libf.a", value)
        assert build_and_run(link_flags=flags) == (value, False)


def test_nested_response_files_are_edited(tmp_path, project, assert_rebuilds):
    inner_path = tmp_path / "inner file.rsp"
    files = {"src/main.cpp": "#include <v.h>" + MAIN_FUNCTION, "outer.rsp": f"'@{inner_path}'"}
    write_files(project, {**files, "my inc/v.h": define_value("EXTRA")})
    for value in (1, 2):
        inner_path.write_text(f'-Imy\\ inc\n-D"EXTRA=0 + {value}"')
        assert_rebuilds(value, "@outer.rsp")
    write_files(project, {"my inc/v.h": define_value(3)})
    assert_rebuilds(3, "@outer.rsp")


def test_included_specs_file_is_edited(tmp_path, project, assert_rebuilds):
    specs = f"%include <{tmp_path}/inner.specs>\n"
    write_files(project, {"src/main.cpp": MAIN_FUNCTION, "outer.specs": specs})
    for value in (1, 2):
        write_files(tmp_path, {"inner.specs": f"*cc1plus:\n+ -DVALUE={value}\n\n"})
        assert_rebuilds(value, "-specs=outer.specs")


def test_wrapper_takes_flags_from_variable(tmp_path, project, assert_rebuilds, monkeypatch):
    write_files(project, {"src/main.cpp": MAIN_FUNCTION})
    monkeypatch.setenv("CXX", str(write_script(tmp_path / "cxx", 'exec $REAL_CXX "$@"')))
    for value in (1, 2):
        monkeypatch.setenv("REAL_CXX", f"g++ -DVALUE={value}")
        assert_rebuilds(value)


@pytest.mark.parametrize("name", ["cc1plus", "as", "ld"])
def test_program_behind_wrappers_is_edited(tmp_path, project, assert_rebuilds, monkeypatch, name):
    write_files(project, {"src/main.cpp": define_value(1) + MAIN_FUNCTION})
    real_path = shutil.which(run_program("g++", f"-print-prog-name={name}").stdout.strip())
    write_script(tmp_path / "bin" / name, 'exec "$(dirname "$0")/inner" "$@"')
    monkeypatch.setenv("CXX", str(write_script(tmp_path / "cxx", f'g++ -B{tmp_path}/bin "$@"')))
    for version in (1, 2):
        write_script(tmp_path / "bin/inner", f'VERSION={version} exec {real_path} "$@"')
        assert_rebuilds(1)


@pytest.mark.parametrize("rejected_flag", ["-###", "-v", "-Wl,--version|-Wl,--help"])
def test_unknown_inputs_are_not_cached(
    tmp_path, project, build_and_run, monkeypatch, rejected_flag
):
    write_files(project, {"src/main.cpp": define_value(1) + MAIN_FUNCTION})
    script = f'for flag; do case $flag in {rejected_flag}) exit 1 ;; esac; done; exec g++ "$@"'
    monkeypatch.setenv("CXX", str(write_script(tmp_path / "cxx", script)))
    assert [build_and_run() for _ in range(2)] == [(1, False)] * 2


def test_header_that_is_removed_during_build_is_not_cached(
    tmp_path, project, system_root, build_and_run, monkeypatch
):
    write_files(project, {"src/main.cpp": "#include <v.h>" + MAIN_FUNCTION})
    write_files(system_root, {"early/v.h": define_value(1), "late/v.h": define_value(2)})
    script = (
        f'{tmp_path}/system-c++ "$@" || exit\n'
        f'case "$*" in *main.cpp*) rm -f "{system_root}/early/v.h" ;; esac'
    )
    monkeypatch.setenv("CXX", str(write_script(tmp_path / "cxx", script)))
    assert [build_and_run() for _ in range(2)] == [(1, False), (2, False)]


def is_cache_hit(action, cache_directory):
    time.sleep(0.05)
    with open_engine(cache_dir=cache_directory) as engine:
        return engine.wait_for_result(action).is_cached


def test_library_that_a_built_program_loads_is_edited(tmp_path):
    write_library(tmp_path / "libinput.so", 0)
    write_library(tmp_path / "libexternal.so", 1)
    env = {"LD_PRELOAD": f"./libinput.so {tmp_path}/libexternal.so"}
    command = Command(("true",), env, tracers=(LoaderTracer(),))
    action = Action("run", (command,), {"libinput.so": File.from_path(tmp_path / "libinput.so")})
    assert [is_cache_hit(action, tmp_path / "cache") for _ in range(2)] == [False, True]
    write_library(tmp_path / "libexternal.so", 2)
    assert not is_cache_hit(action, tmp_path / "cache")


def test_header_in_clang_report_is_edited(tmp_path):
    header = write_files(tmp_path, {"v.h": define_value(1)}) / "v.h"
    script = f'printf "%s\\n" {header} /no/such/header.h >>"$CC_PRINT_HEADERS_FILE"'
    action = Action("compile", (Command(("sh", "-c", script), tracers=(ClangHeaderTracer(),)),))
    assert [is_cache_hit(action, tmp_path / "cache") for _ in range(2)] == [False, True]
    header.write_text(define_value(2))
    assert not is_cache_hit(action, tmp_path / "cache")


@pytest.mark.parametrize("lookup", ["probe", "macro", "shadow", "include"])
def test_project_header_that_only_a_system_header_names(
    project, system_root, assert_rebuilds, lookup
):
    write_files(project, {"src/main.cpp": "#include <api.h>" + MAIN_FUNCTION, "inc/other.h": ""})
    header = "#include <user/config.h>\n"
    if lookup == "probe":
        header = f"#if __has_include(<user/config.h>)\n{header}#else\n{define_value(1)}#endif\n"
    elif lookup == "macro":
        condition = "#define CONFIG <user/config.h>\n#if __has_include(CONFIG)\n"
        header = f"{condition}#include CONFIG\n#else\n{define_value(1)}#endif\n"
    elif lookup == "shadow":
        write_files(system_root, {"late/user/config.h": define_value(1)})
    write_files(system_root, {"late/api.h": header})
    if lookup != "include":
        assert_rebuilds(1, "-Iinc")
    for value in (2, 3):
        files = {"inc/user/config.h": '#include "v.h"', "inc/user/v.h": define_value(value)}
        write_files(project, files)
        assert_rebuilds(value, "-Iinc")
    if lookup != "include":
        (project / "inc/user/config.h").unlink()
        assert_rebuilds(1, "-Iinc")


@pytest.mark.parametrize("flags", [["-Btools"], ["-B", "tools/"]])
def test_relative_program_directory(project, build_and_run, assert_rebuilds, monkeypatch, flags):
    source = 'asm(".data\\n.globl v\\nv: .long V\\n.text"); extern int v; int main() { return v; }'
    write_files(project, {"src/main.cpp": source, "flags.rsp": " ".join(flags), "tools/notes": ""})
    for value in (1, 2):
        write_script(project / "tools/as", f'exec {shutil.which("as")} --defsym V={value} "$@"')
        assert_rebuilds(value, *flags)
    with pytest.raises(UsageError, match=r"relative toolchain path .*tools"):
        build_and_run("@flags.rsp")
    monkeypatch.setenv("COMPILER_PATH", "tools")
    assert_rebuilds(2)


def test_shared_library_of_the_assembler_is_replaced(tmp_path, project, assert_rebuilds):
    write_files(project, {"src/main.cpp": "int main() {}"})
    library = tmp_path / "tools/libbackend.so"
    write_library(library, 1)
    source = (
        "#include <unistd.h>\nint f();\n"
        f'int main(int, char **argv) {{ f(); execv("{shutil.which("as")}", argv); }}'
    )
    run_program("g++", "-xc++", "-", "-xnone", library, "-o", library.with_name("as"), input=source)
    for value in (2, 3):
        write_library(library, value)
        assert_rebuilds(0, f"-B{library.parent}")
