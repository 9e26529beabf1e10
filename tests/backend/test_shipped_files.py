"""The sdist, the wheel and the vendor tree contain only the project's files, and are complete."""

import shutil
import sys
import tarfile

import pytest

from tests.artifacts.wheel.wheels import (
    build_wheel,
    find_wheel,
    list_project_files,
    make_project,
    read_wheel,
    run_wheel_build,
)
from tests.support import CHECKOUT, run_cannpkg, run_git, run_program, write_files

SECRET = "PRIVATE-KEY"


def add_settings(project, settings):
    path = project / "pyproject.toml"
    path.write_text(path.read_text().replace("[tool.cannpkg]\n", f"[tool.cannpkg]\n{settings}\n"))


def prepend_line(path, line):
    path.write_text(f"{line}\n{path.read_text()}")


def build_sdist(project, status=0):
    """Return the member names without their common directory, and the messages."""
    output_directory = project.parent / "sdist"
    result = run_cannpkg("backend", "sdist", output_directory, cwd=project, status=status)
    if status:
        assert not list(output_directory.iterdir())
        return set(), result.stderr
    with tarfile.open(output_directory / result.stdout.strip()) as archive:
        return {name.partition("/")[2] for name in archive.getnames()}, result.stderr


def test_wheel_from_sdist_equals_wheel_from_checkout(tmp_path):
    write_files(tmp_path, {"keys/id_rsa": SECRET, "README.md": "Shared"})
    private_files = ["src/mixed_ops/token.json", "src/mixed_ops/a.py~", "src/trial/__init__.py"]
    shipped_files = ["__init__.py", "_version.py", "tracked.json", ".config"]
    files = {
        ".gitignore": "*.json\n_version.py\ntrial/\n",
        **dict.fromkeys(private_files, SECRET),
        **{f"src/mixed_ops/{name}": "" for name in shipped_files},
    }
    project = make_project(tmp_path, files, 'readme = "README.md"')
    (project / "README.md").symlink_to("../README.md")
    (project / "LICENSE").symlink_to("../keys/id_rsa")
    (project / "src/mixed_ops/keys").symlink_to(tmp_path / "keys")
    run_git(project, "init")
    run_git(project, "add", "--force", "src/mixed_ops/tracked.json")

    note = run_wheel_build(project).stderr
    assert 'include-files = ["src/mixed_ops/_version.py", "src/trial"]' in note
    assert "symlink that leaves the project: LICENSE, src/mixed_ops/keys" in note
    add_settings(project, 'include-files = ["**/_version.py", "src/mixed_ops/.config"]')
    wheel = build_wheel(project)
    assert list_project_files(wheel) == {f"mixed_ops/{name}" for name in shipped_files}
    assert not any(SECRET.encode() in content for content in read_wheel(wheel).values())

    result = run_program(
        *(sys.executable, "-m", "build", "--no-isolation", "-Csoc=A3", "-Ctoolkit=cpu"),
        *("--outdir", tmp_path / "out", project),
        env={"PYTHONPATH": CHECKOUT},
    )
    assert "left out of the sdist" in result.stdout + result.stderr
    assert find_wheel(tmp_path / "out").read_bytes() == wheel.read_bytes()
    with tarfile.open(tmp_path / "out/mixed_ops-0.3.tar.gz") as archive:
        assert not any(SECRET.encode() in archive.extractfile(member).read() for member in archive)


@pytest.mark.parametrize("ignored_path", ["mixed_ops", "mixed_ops/__init__.py"])
def test_ignored_main_package_is_an_error(tmp_path, ignored_path):
    project = make_project(tmp_path, {"mixed_ops/__init__.py": "", ".gitignore": ignored_path})
    assert f'include-files = ["{ignored_path}"]' in build_sdist(project, status=1)[1]


def test_ignored_kernel_does_not_ship_but_its_includes_do(tmp_path):
    files = {"op_kernel/generated.h": "", "op_kernel/old.cpp": "__global__ void old() {}"}
    project = make_project(tmp_path, {".gitignore": "generated.h\nold.cpp\nblend.cpp", **files})
    prepend_line(project / "op_kernel/blend.cpp", '#include "generated.h"')
    error = run_wheel_build(project, status=2).stderr
    assert 'include-files = ["op_kernel/blend.cpp"]' in error
    add_settings(project, 'include-files = ["op_kernel/blend.cpp"]')
    names = {name.rpartition("/")[2] for name in read_wheel(build_wheel(project))}
    assert names & {"blend.cpp", "generated.h", "old.cpp"} == {"blend.cpp", "generated.h"}


def test_ignored_public_header_ships_only_if_included(tmp_path):
    files = {
        ".gitignore": "version.h\nprivate.h",
        "lib/a.cpp": "",
        "lib/include/a.h": '#include "version.h"',
        "lib/include/version.h": "",
        "lib/include/private.h": "",
    }
    project = make_project(tmp_path, files)
    add_settings(project, 'library = {name = "a", sources = ["lib"], headers = ["lib/include"]}')
    assert "ignored by git: lib/include/private.h\n" in run_wheel_build(project).stderr
    paths = read_wheel(find_wheel(project / "dist"))
    names = {path.rpartition("/")[2] for path in paths if "cxx_abi_1/include" in path}
    assert names == {"a.h", "version.h"}


@pytest.mark.parametrize(
    ("path", "settings", "source_line"),
    [
        ("op_host/generated.h", "", '#include "generated.h"'),
        ("build/generated.h", 'host.includes = ["build"]', "#include <generated.h>"),
        ("op_host/arch35/generated.cpp", "", ""),
        ("lib/generated.a", 'host.libraries = ["lib/generated.a"]', ""),
        ("lib/libgenerated.a", 'host.libraries = ["-Llib", "generated"]', ""),
        ("generated.map", 'host.flags = ["-Wl,--version-script=generated.map"]', ""),
        ("generated.bin", "", r'asm(".incbin \"generated.bin\"");'),
    ],
)
def test_sdist_never_lacks_a_build_input(tmp_path, path, settings, source_line):
    project = make_project(tmp_path, {path: "", ".gitignore": "*generated.*"})
    prepend_line(project / "op_host/operators.cpp", source_line)
    add_settings(project, settings)
    fix = f'include-files = ["{path}"]'
    assert fix in build_sdist(project, status=1)[1]
    add_settings(project, fix)
    assert path in build_sdist(project)[0]


def test_sdist_rejects_input_outside_project(tmp_path):
    project = make_project(write_files(tmp_path, {"shared.h": ""}))
    prepend_line(project / "op_host/operators.cpp", '#include "../../shared.h"')
    assert "../shared.h, which an sdist cannot contain" in build_sdist(project, status=1)[1]


def test_sdist_does_not_require_files_that_the_scanner_only_guesses(tmp_path):
    project = make_project(tmp_path, {".gitignore": "*.pem", "op_host/a.pem": SECRET})
    prepend_line(project / "op_host/operators.cpp", "#ifdef HEADER\n#include HEADER\n#endif")
    assert "op_host/a.pem" not in build_sdist(project)[0]


def test_sdist_rejects_parent_include_through_symlink(tmp_path):
    project = make_project(tmp_path, {"lib/include/a.h": '#include "../b.h"', "lib/b.h": ""})
    (project / "op_host/lib").symlink_to("../lib/include")
    prepend_line(project / "op_host/operators.cpp", '#include "lib/a.h"')
    assert "after the symlink op_host/lib" in build_sdist(project, status=1)[1]


def test_sdist_rejects_configuration_that_names_omitted_operator(tmp_path):
    files = {".gitignore": "/ops/", "ops/trial/op_host/trial.cpp": "OP_ADD(Trial);"}
    project = make_project(tmp_path, files)
    add_settings(project, 'exclude = ["Trial"]')
    assert "a build from the sdist would fail" in build_sdist(project, status=1)[1]


def test_sdist_keeps_empty_include_directory_and_ignored_backend(tmp_path):
    project = tmp_path / "project"
    run_cannpkg("init", project)
    write_files(project, {".gitignore": "cannpkg_backend.py\npyproject.toml"})
    (project / "include").mkdir()
    add_settings(project, 'host.includes = ["include"]')
    names, messages = build_sdist(project)
    assert names >= {"include", "cannpkg_backend.py", "pyproject.toml"}
    assert messages == ""


def test_sdist_of_redirecting_project_applies_rules_of_its_target(tmp_path):
    root = write_files(
        tmp_path / "outer", {"pyproject.toml": '[tool.cannpkg]\nproject = "project"', "a.txt": ""}
    )
    project = make_project(root, {".gitignore": "*.key", "a.key": "", "b.key": ""})
    add_settings(project, 'include-files = ["b.key"]')
    names = build_sdist(root)[0]
    assert {name for name in names if "/op_" not in name} == {
        *("PKG-INFO", "pyproject.toml", "a.txt", "project/pyproject.toml", "project/b.key")
    }
    shutil.rmtree(tmp_path / "sdist")
    shutil.move(project, tmp_path)
    write_files(root, {"pyproject.toml": '[tool.cannpkg]\nproject = "../project"'})
    assert "an sdist cannot contain" in build_sdist(root, status=1)[1]


def test_sdist_omits_outputs_in_custom_directories(tmp_path):
    user_files = {"out/notes.txt": "", "out/vendored.whl": "", "logs/a.log": "b, in c", "a.xml": ""}
    case_files = {"cases/group/demo/CMakeLists.txt": "invalid("}
    project = make_project(tmp_path, {**user_files, **case_files})
    expected_names, _ = build_sdist(project)
    assert expected_names >= user_files.keys()
    for directory in (project / "out", project):
        run_wheel_build(project, f"--out={directory}")
    run_cannpkg("smoke", "cases", "--logs=logs", "--junit=junit.xml", cwd=project, status=1)
    assert len(list((project / "logs").rglob("*.log"))) == 2
    assert build_sdist(project) == (expected_names, "")
