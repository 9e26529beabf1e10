"""The CPU toolkit's generated files, incremental rebuilds and definition errors."""

import json
import re
import time

import pytest

from cann_bench_pkg.toolkit.cpu.definitions import build_op_info
from tests.support import run_cannpkg, run_program, write_files

BUMP_SOURCE = "csrc/ops/bump/op_host/bump.cpp"


def build_project(project, *options, **run_options):
    arguments = ("--soc=ascend910b,ascend310p", "--toolkit=cpu", "--only=run", *options)
    return run_cannpkg("build", project, *arguments, **run_options)


def replace_in_file(path, old_text, new_text):
    assert old_text in path.read_text()
    path.write_text(path.read_text().replace(old_text, new_text))


def read_ops_info(vendor, soc):
    path = vendor / f"op_impl/ai_core/tbe/config/{soc}/aic-{soc}-ops-info.json"
    return json.loads(path.read_text())


def test_ops_info_uses_the_configuration_of_each_soc(vendor):
    ops_910b = read_ops_info(vendor, "ascend910b")
    ops_310p = read_ops_info(vendor, "ascend310p")
    assert list(ops_910b) == ["Bump", "Echo", "Rearrange", "Total"]
    assert list(ops_310p) == ["Echo", "Total"]
    assert ops_910b["Total"]["output0"] == {
        "name": "sum",
        "dtype": "float32,int32",
        "format": "ND,ND",
        "shape": "all",
        "paramType": "required",
        "initValue": "0",
    }
    assert json.loads(ops_910b["Total"]["output1"]["initValue"])["value"] == 100
    assert ops_310p["Total"]["output0"]["dtype"] == "float32"
    assert [ops["Total"]["coreType"]["value"] for ops in (ops_910b, ops_310p)] == [
        "AiCore",
        "VectorCore",
    ]
    assert "dynamicFormat" in ops_910b["Total"].keys() - ops_310p["Total"].keys()

    defaults = [
        group.get("defaultValue") for name, group in ops_910b["Echo"].items() if "attr_" in name
    ]
    assert defaults == ["true", "[true,false]", "42", "reflect", "1e-05", "[0.25]", None, "[7,-8]"]


def test_list_mode_fields_form_a_product_with_plain_fields():
    def create_tensor(name, dtypes, mode, **fields):
        return {
            "name": name,
            "paramType": "required",
            "dtype": dtypes,
            "dtype_mode": mode,
            **fields,
        }

    config = {
        "inputs": [
            create_tensor("a", "int8,int16", "list"),
            create_tensor("b", "float16,float32", "plain"),
        ],
        "outputs": [create_tensor("c", "bool", "list", format="ND,NCHW", format_mode="list")],
        "settings": {},
    }
    op = build_op_info("Mix", {"socs": {"soc": config}, "attrs": [], "fallback": False}, "soc")
    rows = zip(op.inputs[0].dtypes, op.inputs[1].dtypes, op.outputs[0].formats, strict=True)
    assert list(rows) == [
        (a, b, c) for b in ("float16", "float32") for a in ("int8", "int16") for c in ("ND", "NCHW")
    ]


def test_generated_headers_have_cann_signatures_and_compile_as_c(vendor):
    def read_parameters(header, function):
        text = (vendor / "op_api/include" / header).read_text()
        return re.search(rf"{function}\((.*?)\)", " ".join(text.split()))[1].strip()

    assert read_parameters("aclnn_echo.h", "aclnnEchoGetWorkspaceSize") == (
        "const aclTensor *x, const aclTensor *extraDataOptional, const aclScalar *alpha, "
        "const aclIntArray *axes, int64_t size, double real, bool flag, char *padModeOptional, "
        "const aclIntArray *sizesOptional, const aclFloatArray *realsOptional, "
        "const aclBoolArray *flagsOptional, const aclTensor *out, uint64_t *workspaceSize, "
        "aclOpExecutor **executor"
    )
    assert read_parameters("aclnn_total.h", "aclnnTotalGetWorkspaceSize").startswith(
        "const aclTensorList *parts, const aclTensor *sumOut, const aclTensor *countOut,"
    )
    assert not list(vendor.rglob("aclnnInner*"))
    run_program(
        *("gcc", "-xc", "-fsyntax-only", "-Wall", "-Werror", "-"),
        *(f"-I{vendor}/cpu/include", f"-I{vendor}/op_api/include"),
        input='#include "acl/acl.h"\n#include "aclnn_echo.h"\n',
    )


def test_tree_passes_strict_check_and_contains_no_build_path(vendor, shared):
    run_cannpkg("check", "--strict", vendor)
    binaries = [*vendor.rglob("*.so"), *vendor.rglob("*.o")]
    assert binaries
    assert not [path for path in binaries if str(shared).encode() in path.read_bytes()]


def test_editing_tiling_function_recompiles_only_its_source(project):
    source = "csrc/ops/total/op_host/total_tiling.cpp"
    replace_in_file(project / source, "4 * tiling->length", f"{time.time_ns()} * tiling->length")
    action_labels = re.findall(
        r"\] (compile \S+|kernel \S+|generate)", build_project(project).stderr
    )
    assert action_labels == [f"compile {source}"]


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_pattern"),
    [
        (
            "SetBlockDim",
            "SetMatmulDim",
            rf"{BUMP_SOURCE}:\d+:\d+: error(?s:.*)Build this operator with CANN",
        ),
        (".SetTiling(", "; (void)(", "No tiling function is registered for Bump"),
        ('Output("x").DataType({', 'Output("x").DataType({ge::DT_INT8, ', "Bump differ in length"),
        ('Output("x")', 'Output("x").Follow("z")', "x of Bump takes its dtype from z"),
        ("AICore()", 'Attr("a").ListListInt(); AICore()', "its attribute a is a listListInt"),
    ],
)
def test_invalid_definition_fails_with_its_cause(project, old_text, new_text, expected_pattern):
    replace_in_file(project / BUMP_SOURCE, old_text, new_text)
    assert re.search(expected_pattern, build_project(project, status=1).stderr)
    assert not list(project.glob("dist/*"))


def test_plugin_is_skipped_with_a_note(project):
    plugin = '#include "register/register.h"\nREGISTER_CUSTOM_OP("Bump").FrameworkType(ONNX);\n'
    write_files(project, {"csrc/ops/bump/framework/bump_onnx_plugin.cpp": plugin})
    assert "the CPU toolkit skips the onnx plugin" in build_project(project).stderr
