"""The shipped kernel sources contain what the kernel includes, and nothing else."""

import posixpath
import shutil

import pytest

from tests.support import CHECKOUT, run_cannpkg, run_program, write_files

KERNEL = "op_kernel/square/square_kernel.cpp"


@pytest.fixture
def project(tmp_path):
    directory = tmp_path / "a/b/c/project"
    shutil.copytree(CHECKOUT / "tests/projects/msopgen_directories", directory)
    with (directory / "pyproject.toml").open("a") as stream:
        stream.write('kernel.includes = ["."]\n')
    return write_files(directory, {"private.pem": "key", "op_kernel/square/notes.txt": "text"})


def build_with_prefix(project, prefix, status=0):
    """Return the log, and the shipped source directory."""
    (project / KERNEL).write_text(f"{prefix}\n{(project / KERNEL).read_text()}")
    flags = ("--soc=ascend910b", "--toolkit=cpu", "--only=run")
    log = run_cannpkg("build", project, *flags, status=status).stderr
    return log, next(project.glob("dist/vendors/*/op_impl/ai_core/tbe/*/ascendc"), None)


def list_file_names(directory):
    return {path.name for path in directory.rglob("*") if path.is_file()}


def test_only_files_that_macros_resolve_to_are_shipped(project):
    headers = ("literal.h", "type_float.h", "probed.h", "disabled.h", "type_unused.h")
    write_files(project, {posixpath.join("op_kernel/square", name): "" for name in headers})
    prefix = """
        #define LITERAL "literal.h"
        #include LITERAL  // #include guard
        #define STRINGIFY(x) #x
        #define TYPE_HEADER_OF(type) STRINGIFY(type_##type.h)
        #define TYPE_HEADER(type) TYPE_HEADER_OF(type)
        #include TYPE_HEADER(DTYPE_X)
        #ifdef OPTIONAL_HEADER
        #include OPTIONAL_HEADER
        #endif
        #if __has_include("probed.h")
        #endif
        #if 0
        #include "disabled.h"
        #endif
        // #include "private.pem"
    """
    _, shipped = build_with_prefix(project, prefix)
    kernel_files = {"square.cpp", "square_kernel.cpp", "square_tiling.h"}
    assert list_file_names(shipped) == kernel_files | set(headers[:3])


def test_distant_header_is_shipped_and_resolves(tmp_path, project):
    write_files(tmp_path, {"sdk/api.h": '#include "value.h"', "sdk/value.h": "int distant();"})
    write_files(project, {"op_kernel/square/sub/unused.h": ""})
    _, shipped = build_with_prefix(project, '#include "sub/../../../../../../../sdk/api.h"')
    shutil.rmtree(tmp_path / "sdk")
    assert "int distant();" in preprocess_kernel(shipped)


def test_parent_include_through_symlink_resolves_in_shipped_sources(project):
    files = {
        "lib/include/api.h": '#include "../config.h"',
        "lib/config.h": "int library();",
        "op_kernel/square/config.h": "int local();",
    }
    write_files(project, files)
    (project / "op_kernel/square/lib").symlink_to("../../lib/include")
    _, shipped = build_with_prefix(project, '#include "lib/api.h"\n#include "config.h"')
    code = preprocess_kernel(shipped)
    assert code.count("int library();") == code.count("int local();") == 1


def preprocess_kernel(shipped_directory):
    stubs = write_files(shipped_directory / "stubs", {"kernel_operator.h": ""})
    return run_program("g++", "-E", f"-I{stubs}", shipped_directory / "square/square.cpp").stdout
