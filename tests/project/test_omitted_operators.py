"""An operator is built, or the build says why it is not."""

import pytest

from cann_bench_pkg.errors import UsageError
from tests.project.source_fixtures import (
    create_operator_files,
    format_definition,
    format_tiling,
    index_operators_by_type,
    load_project,
    write_project,
)

ADD_FILES = create_operator_files("csrc/ops/add/", "Add")
MUL_FILES = create_operator_files("csrc/ops/mul/", "Mul")
MUL_HOST = "csrc/ops/mul/op_host/mul.cpp"


def discover_types(directory, files, settings=""):
    project = load_project(write_project(directory, ADD_FILES | files, settings))
    return list(index_operators_by_type(project)), "\n".join(project.notes)


@pytest.mark.parametrize(
    "text",
    [
        "#if 0 == DISABLE\nOP_ADD(Mul);\n#endif",
        "#if 0 || defined(ENABLE)\nOP_ADD(Mul);\n#endif",
        "#if 0\n#elif UNKNOWN\nOP_ADD(Mul);\n#endif",
        'auto s = R"(\n input/*.bin\n)";\nOP_ADD(Mul); /* end */',
        'auto s = R"x(\n#if 0\n)" )x";\nOP_ADD(Mul);',
        "int n = 1'0; char c = '\"'; OP_ADD(Mul); // \"",
        "OP_\\\nADD(Mul);",
        "#define REGISTER(Type) OP_ADD(Type)\nREGISTER(Mul);",
        '#include "macros.h"\nREGISTER_NAMED(ul, M);',
        '#include "definition.h"',
    ],
)
def test_definition_is_found_in_each_form(tmp_path, text):
    headers = {
        "csrc/ops/mul/op_host/macros.h": "#define INNER(...) OP_ADD(__VA_ARGS__)\n"
        "#define REGISTER_NAMED(b, a) INNER(a##b)",
        "csrc/ops/mul/op_host/definition.h": format_definition("Mul"),
    }
    files = MUL_FILES | headers | {MUL_HOST: text}
    assert discover_types(tmp_path, files) == (["Add", "Mul"], "")


@pytest.mark.parametrize(
    ("prefix", "settings"),
    [
        ("#if 0", ""),
        ("#if 0 && UNKNOWN", ""),
        ("#define LEVEL 1\n#if LEVEL > 1", ""),
        ("#if ENABLE", 'host.defines = ["ENABLE=0"]'),
        ("#ifndef DISABLE", 'operators.Mul.host.flags = ["-DDISABLE"]'),
    ],
)
def test_disabled_definition_is_reported(tmp_path, prefix, settings):
    files = MUL_FILES | {MUL_HOST: f"{prefix}\nOP_ADD(Mul);\n#endif"}
    types, notes = discover_types(tmp_path, files, settings)
    assert types == ["Add"]
    assert f"Mul is not built, because an `#if` in {MUL_HOST}" in notes


@pytest.mark.parametrize(
    "marker", ["mul/CMakeCache.txt", "mul/op_host/CACHEDIR.TAG", "mul/pyvenv.cfg"]
)
def test_stray_marker_file_that_hides_operator_is_an_error(tmp_path, marker):
    files = MUL_FILES | {f"csrc/ops/{marker}": ""}
    with pytest.raises(UsageError, match=f"{marker}.* Mul in csrc/ops/mul/op_host"):
        discover_types(tmp_path, files)
    assert discover_types(tmp_path, files, 'exclude = ["csrc/ops/mul"]') == (["Add"], "")


def test_stray_marker_file_that_hides_aclnn_sources_is_an_error(tmp_path):
    files = {"csrc/ops/add/op_api/CMakeCache.txt": "", "csrc/ops/add/op_api/aclnn_add.cpp": ""}
    with pytest.raises(UsageError, match="the sources in csrc/ops/add/op_api"):
        discover_types(tmp_path, files)


def test_operator_directory_without_built_sources_is_reported(tmp_path):
    (tmp_path / "csrc/ops/submodule").mkdir(parents=True)
    (tmp_path / "csrc/ops/dangling").symlink_to("missing")
    files = {
        **create_operator_files("csrc/ops/test/", "Test"),
        "csrc/ops/suffix/op_host/suffix.CPP": format_definition("Suffix"),
        "csrc/ops/shared/util.h": "",
        "csrc/ops/CMakeLists.txt": "",
    }
    _, notes = discover_types(tmp_path, files)
    directories = [line.split()[0].removeprefix("csrc/ops/") for line in notes.splitlines()]
    assert directories == ["dangling", "submodule", "suffix", "test"]
    assert "not built: Test." in notes


def test_definition_for_another_soc_is_reported(tmp_path):
    files = {"csrc/ops/mul/op_host/arch35/mul.cpp": format_definition("Mul")}
    assert "Mul is not built" in discover_types(tmp_path, files)[1]


def test_unbuilt_program_that_includes_host_source_does_not_remove_it(tmp_path):
    tiling = "csrc/ops/add/op_host/tiling.cpp"
    files = {tiling: format_tiling("Add"), "check.cpp": f'#include "{tiling}"\nint main() {{}}'}
    (add,) = load_project(write_project(tmp_path, ADD_FILES | files)).operators
    assert tiling in add.host_sources
    files = {"unity.cpp": f'#include "{tiling}"'}
    project = load_project(write_project(tmp_path, files, 'host.sources = ["unity.cpp"]'))
    assert tiling not in project.operators[0].host_sources


def test_duplicate_definition_through_macro_is_an_error(tmp_path):
    files = {MUL_HOST: "#define REGISTER(Type) OP_ADD(Type)\nREGISTER(Add);"}
    with pytest.raises(UsageError, match=f"add.cpp and {MUL_HOST}"):
        discover_types(tmp_path, files)


def test_deeply_nested_definition_macro_error_states_limit(tmp_path):
    text = "#define R(x) OP_ADD(x)\n#define I(x) x\nR(" + "I(" * 300 + "Mul" + ")" * 301
    with pytest.raises(UsageError, match=f"{MUL_HOST}.* more than 100 levels"):
        discover_types(tmp_path, {MUL_HOST: text})


def test_missing_and_empty_include_directories_are_reported(tmp_path):
    (tmp_path / "submodule").mkdir()
    settings = """
        kernel.includes = ["submodule/include", "csrc", "$SDK/include"]
        operators.Add.soc.ascend910b.host.flags = ["-isystem", "submodule"]
        soc.ascend950.kernel.includes = ["unused"]
    """
    first_note, second_note = discover_types(tmp_path, {}, settings)[1].splitlines()
    assert "`kernel.includes` names the include directory submodule/include" in first_note
    assert "submodule, which is empty" in second_note
