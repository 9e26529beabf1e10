import pytest

from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.project.kernel_sources import select_kernel_source
from tests.project.source_fixtures import (
    create_operator_files,
    format_aclnn_function,
    format_definition,
    format_kernel,
    format_tiling,
    index_operators_by_type,
    load_project,
    write_project,
)
from tests.support import write_files

ADD_FILES = create_operator_files("csrc/ops/add/", "Add")
MUL_FILES = create_operator_files("csrc/ops/mul/", "Mul")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_comment_ends_at_any_newline_style(tmp_path, newline):
    files = {name: f"// Note\n{text}".replace("\n", newline) for name, text in ADD_FILES.items()}
    assert [
        operator.type for operator in load_project(write_project(tmp_path, files)).operators
    ] == ["Add"]


def test_sources_are_classified_by_content(tmp_path):
    files = {
        "csrc/ops/add/op_host/a.cc": format_definition("Add"),
        "csrc/ops/add/op_host/b.cpp": format_aclnn_function("Add"),
        "csrc/ops/add/op_host/helper.cpp": "int Round(int);",
        "csrc/ops/add/op_host/public.h": "int aclnnAddGetWorkspaceSize(aclTensor*);",
        "csrc/ops/add/op_kernel/add_tiling.cpp": format_kernel("add"),
        "csrc/ops/add/op_kernel/split.cpp": format_tiling("Add"),
        "elsewhere/shapes.cpp": "IMPL_OP_INFERSHAPE(Add).InferShape(Same);",
    }
    project = load_project(write_project(tmp_path, files))
    (add,) = project.operators
    assert add.host_sources == (
        "csrc/ops/add/op_host/a.cc",
        "csrc/ops/add/op_host/helper.cpp",
        "csrc/ops/add/op_kernel/split.cpp",
        "elsewhere/shapes.cpp",
    )
    assert (add.aclnn, add.api_sources) == ("handwritten", ("csrc/ops/add/op_host/b.cpp",))
    assert list(add.api_headers) == ["aclnnop/public.h", "public.h"]
    assert select_kernel_source(project, add, "ascend910b", "add", "add").endswith("add_tiling.cpp")
    assert project.notes == ()


@pytest.mark.parametrize(
    "text",
    [
        "// OP_ADD(Ignored);",
        "/* \n OP_ADD(Ignored); */",
        'const char* text = "use OP_ADD(Ignored)";',
        "#define REGISTER(Ignored) OP_ADD(Ignored)",
        "#define REGISTER(Ignored) \\\n  OP_ADD(Ignored)",
        "NO_OP_ADD(Ignored);",
        "#if 0\n#ifdef A\n#else\n#endif\nOP_ADD(Ignored);\n#endif",
    ],
)
def test_op_add_outside_code_is_ignored(tmp_path, text):
    source = f"{text}\n#if 0\n#else\nchar quote = '\"'; {format_definition('Add')}#endif\n"
    assert list(
        index_operators_by_type(load_project(write_project(tmp_path, {"op_host/add.cpp": source})))
    ) == ["Add"]


@pytest.mark.parametrize(
    "directory",
    ["build", "dist", ".git", "env", "out", "csrc/ops/add/tests/ut", "csrc/ops/add/examples"],
)
def test_directories_of_tests_and_build_outputs_are_ignored(tmp_path, directory):
    markers = {"env/pyvenv.cfg": "", "out/CMakeCache.txt": ""}
    project = load_project(
        write_project(
            tmp_path, {**ADD_FILES, **create_operator_files(f"{directory}/", "Add"), **markers}
        )
    )
    assert project.operators[0].host_sources == ("csrc/ops/add/op_host/add.cpp",)
    assert project.notes == ()


def test_operator_directory_named_dist_is_discovered(tmp_path):
    assert list(
        index_operators_by_type(
            load_project(write_project(tmp_path, create_operator_files("math/dist/", "Dist")))
        )
    ) == ["Dist"]


def test_directory_symlinks_are_followed_except_cycles(tmp_path):
    write_files(tmp_path / "other", create_operator_files("", "Mul"))
    root = write_project(tmp_path / "project", ADD_FILES)
    (root / "csrc/ops/mul").symlink_to(tmp_path / "other")
    (root / "csrc/ops/add/up").symlink_to("..")
    (root / "csrc/ops/add/op_host/broken.cpp").symlink_to("missing")
    assert list(index_operators_by_type(load_project(root))) == ["Add", "Mul"]


def test_unused_sources_are_reported(tmp_path):
    unused_paths = [
        "csrc/ops/_common/util.cpp",
        "csrc/ops/add/op_kernel/old.cpp",
        "unused/tiling.cpp",
    ]
    files = dict(
        zip(
            unused_paths,
            ["int Round(int);", format_kernel("old"), format_tiling("Undefined")],
            strict=True,
        )
    )
    (note,) = load_project(
        write_project(tmp_path, {**ADD_FILES, **files, "app.cpp": "int main() {}"})
    ).notes
    assert ", ".join(unused_paths) + "." in note

    settings = 'host.sources = ["csrc/ops/_common"]\nexclude = ["unused", "**/old.cpp"]\n'
    project = load_project(write_project(tmp_path, {}, settings))
    assert unused_paths[0] in project.operators[0].host_sources
    assert project.notes == ()


def test_included_source_is_not_compiled_separately(tmp_path):
    files = {
        "op_host/add.cpp": '#include "part.cpp"\n' + format_definition("Add"),
        "op_host/part.cpp": "",
    }
    project = load_project(write_project(tmp_path, files))
    assert (project.operators[0].host_sources, project.notes) == (("op_host/add.cpp",), ())


def test_sources_in_shared_directory_are_assigned_by_name(tmp_path):
    files = {
        "op_host/1.cpp": format_definition("Add", "SetTiling(optiling::TileAdd);"),
        "op_host/2.cpp": format_definition("Mul", 'ExtendCfgInfo("opInterface.value", "times");'),
        "op_host/3.cpp": "ge::graphStatus TileAdd(gert::TilingContext*) {}",
        "op_host/4.cpp": format_tiling("Mul"),
        "op_host/5.cpp": "int Round(int);",
        "op_kernel/6.cpp": format_kernel("add"),
        "op_kernel/7.cpp": format_kernel("times"),
        "op_api/8.cpp": format_aclnn_function("Times", "aclnnInnerMulGetWorkspaceSize(x);"),
        "op_api/9.cpp": format_aclnn_function("Both"),
    }
    add, mul = load_project(write_project(tmp_path, files)).operators
    assert add.host_sources == ("op_host/1.cpp", "op_host/3.cpp", "op_host/5.cpp")
    assert mul.host_sources == ("op_host/2.cpp", "op_host/4.cpp", "op_host/5.cpp")
    assert add.kernels["ascend910b"].sources == ("op_kernel/6.cpp",)
    assert mul.kernels["ascend910b"].sources == ("op_kernel/7.cpp",)
    assert (add.aclnn, mul.aclnn) == ("generated", "inner")


@pytest.mark.parametrize(
    "directory_template",
    ["csrc/ops/{op}/op_{part}/", "op_{part}/", "op_{part}/{op}/", "math/{op}/op_{part}/"],
)
def test_adding_operator_does_not_change_other_operators(tmp_path, directory_template):
    def create_sources(name):
        return {
            directory_template.format(op=name, part="host") + f"{name}.cpp": format_definition(
                name.title()
            ),
            directory_template.format(op=name, part="kernel") + f"{name}.cpp": format_kernel(name),
        }

    original_operators = load_project(
        write_project(tmp_path, {**create_sources("mul"), "common/inc/a.h": ""})
    ).operators
    assert (
        load_project(write_project(tmp_path, create_sources("add"))).operators[1:]
        == original_operators
    )


def test_duplicate_operator_type_error_names_both_paths(tmp_path):
    write_project(tmp_path, {**ADD_FILES, **create_operator_files("csrc/ops/copy/", "Add")})
    with pytest.raises(UsageError, match=r"add/op_host/add.cpp and csrc/ops/copy/op_host/add.cpp"):
        load_project(tmp_path)
    assert len(load_project(write_project(tmp_path, {}, 'exclude = ["copy"]')).operators) == 1


def test_kernel_file_is_selected_by_name_or_unique_entry(tmp_path):
    files = {
        "op_host/add.cpp": format_definition("Add"),
        "op_kernel/first.cpp": format_kernel("add"),
        "op_kernel/second.cpp": format_kernel("add"),
        "op_kernel/third.cpp": "__global__ __mix__(1, 2) void\nplus(GM_ADDR x) {}",
    }
    project = load_project(write_project(tmp_path, files))

    def select_source(op_file, entry):
        return select_kernel_source(project, project.operators[0], "ascend910b", op_file, entry)

    assert select_source("second", "add") == "op_kernel/second.cpp"
    assert select_source("add", "plus") == "op_kernel/third.cpp"
    with pytest.raises(CannpkgError, match=r"op_kernel/first.cpp, op_kernel/second.cpp"):
        select_source("add", "add")
    with pytest.raises(CannpkgError, match=r"in op_host/add.cpp.* no op_kernel/missing.cpp"):
        select_source("missing", "missing")


def test_options_merge_from_least_to_most_specific(tmp_path):
    settings = """
        kernel = {defines = ["ALL"], relocatable = true}
        host = {includes = ["inc"], libraries = ["m"]}
        soc.ascend950 = {kernel.defines = ["SOC"], host.flags = ["-g"]}
        operators.Add.kernel.defines = ["OP"]
        operators.Add.soc.ascend950.kernel = {defines = ["BOTH"], relocatable = false}
    """
    add, mul = load_project(
        write_project(tmp_path, ADD_FILES | MUL_FILES, settings), "A2,ascend950"
    ).operators
    kernels = [*add.kernels.values(), *mul.kernels.values()]
    assert [(kernel.options.defines, kernel.relocatable) for kernel in kernels] == [
        (("ALL", "OP"), True),
        (("ALL", "SOC", "OP", "BOTH"), False),
        (("ALL",), True),
        (("ALL", "SOC"), True),
    ]
    assert (mul.host_options.includes[0], mul.host_options.link_flags) == ("inc", ("-lm",))
    assert mul.host_options.flags == ("-g",)
    assert load_project(tmp_path).operators[1].host_options.flags == ()


@pytest.mark.parametrize("requested_names", [["AddV2"], ["add_v2"], ["plus"]])
def test_ops_option_selects_by_type_or_directory(tmp_path, requested_names):
    write_project(tmp_path, {**create_operator_files("csrc/ops/plus/", "AddV2"), **MUL_FILES})
    project = load_project(tmp_path, requested_operators=requested_names)
    assert (list(index_operators_by_type(project)), project.partial) == (["AddV2"], True)
    assert not load_project(tmp_path, requested_operators=[*requested_names, "Mul"]).partial


def test_ops_option_rejects_unknown_and_excluded_names(tmp_path):
    write_project(tmp_path, ADD_FILES | MUL_FILES, 'exclude = ["Mul"]')
    assert not load_project(tmp_path, requested_operators=["Add"]).partial
    with pytest.raises(UsageError, match="Did you mean `Add`"):
        load_project(tmp_path, requested_operators=["Ad"])
    with pytest.raises(UsageError, match="which is also in `exclude`"):
        load_project(tmp_path, requested_operators=["Mul"])


def test_operators_in_one_file_are_selected_together(tmp_path):
    write_project(
        tmp_path, {"op_host/both.cpp": format_definition("Add") + format_definition("Mul")}
    )
    assert list(index_operators_by_type(load_project(tmp_path, requested_operators=["Add"]))) == [
        "Add",
        "Mul",
    ]
    with pytest.raises(UsageError, match="Mul cannot be excluded separately"):
        load_project(write_project(tmp_path, {}, 'exclude = ["Mul"]'))


AI_CPU_SOURCE = 'const char* const kName = "Sort";\nREGISTER_CPU_KERNEL(kName, SortKernel);'
UNSUPPORTED_OPERATORS = {
    "device-side tiling": {
        **create_operator_files("", "Sort"),
        "op_host/device_tiling.cpp": "DEVICE_IMPL_OP_OPTILING(Sort).Tiling(Tile);",
    },
    "AI CPU directory": {"math/sort/op_kernel_aicpu/sort.cpp": AI_CPU_SOURCE},
    "AI CPU definition": {"op_host/sort.cpp": "this->AICPU();\nOP_ADD(Sort);"},
    "msopgen's cpukernel": {"cpukernel/impl/sort.cc": AI_CPU_SOURCE},
    "no AI Core kernel": {
        "math/sort/op_host/sort.cpp": format_definition("Sort"),
        "math/sort/op_kernel_aicpu/sort.cpp": AI_CPU_SOURCE,
    },
}


@pytest.mark.parametrize("files", UNSUPPORTED_OPERATORS.values(), ids=UNSUPPORTED_OPERATORS)
def test_unsupported_feature_error_suggests_working_exclude(tmp_path, files):
    with pytest.raises(UsageError, match=r"(?i)sort requires") as error:
        load_project(write_project(tmp_path, create_operator_files("", "Add") | files))
    assert list(index_operators_by_type(load_project(tmp_path, requested_operators=["Add"]))) == [
        "Add"
    ]
    advice = str(error.value).split("[tool.cannpkg]: ")[1]
    project = load_project(write_project(tmp_path, {}, advice))
    assert (list(index_operators_by_type(project)), project.notes) == (["Add"], ())


def test_ai_cpu_definition_is_not_duplicate_operator(tmp_path):
    ai_cpu_files = {"math/sort/op_kernel_aicpu/sort_def.cpp": "OP_ADD(Sort);"}
    project = load_project(
        write_project(tmp_path, create_operator_files("math/sort/", "Sort") | ai_cpu_files)
    )
    assert project.operators[0].host_sources == ("math/sort/op_host/sort.cpp",)
    assert "AI CPU code is not built" in project.notes[0]


def test_external_kernel_is_used_only_without_local_kernel(tmp_path):
    external_kernels = {
        "kernels/add.cpp": format_kernel("add"),
        "kernels/mul.cpp": format_kernel("mul"),
    }
    project = load_project(
        write_project(
            tmp_path, {**ADD_FILES, **external_kernels, "op_host/m.cpp": format_definition("Mul")}
        )
    )
    assert [operator.kernels["ascend910b"].sources for operator in project.operators] == [
        ("csrc/ops/add/op_kernel/add.cpp",),
        ("kernels/mul.cpp",),
    ]
    assert "kernels/add.cpp" in project.notes[0]


def test_kernel_entry_is_found_in_included_header(tmp_path):
    files = {**ADD_FILES, "csrc/ops/add/op_kernel/add.cpp": '#include "entry.h"'}
    files["csrc/ops/add/op_kernel/entry.h"] = format_kernel("plus")
    project = load_project(write_project(tmp_path, files))
    selected_path = select_kernel_source(
        project, project.operators[0], "ascend910b", "plus", "plus"
    )
    assert selected_path == "csrc/ops/add/op_kernel/add.cpp"
