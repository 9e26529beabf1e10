"""The CPU runtime's C++ compiles without warnings, under the flags of a real build."""

import shutil

import pytest

from tests.support import CHECKOUT, run_cannpkg, write_files, write_script

RUNTIME = "cann_bench_pkg/cpu_runtime"

# A build hides the headers' warnings, because it includes them through -isystem. This wrapper
# changes that flag to -I, and passes every other argument unchanged.
STRICT_COMPILER = """\
for argument; do
    shift
    case $argument in
        -isystem*) set -- "$@" "-I${argument#-isystem}" ;;
        *) set -- "$@" "$argument" ;;
    esac
done
exec g++ "$@" -Wall -Wextra -Werror"""

PYPROJECT = """
[project]
name = "probe"
version = "1.0.0"

[tool.cannpkg]
vendor = "probe"
"""

HOST_SOURCE = """
namespace optiling {
BEGIN_TILING_DATA_DEF(ProbeTiling)
TILING_DATA_FIELD_DEF(uint32_t, length);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 2, shape);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, ProbeTiling)
}

namespace ops {
struct Probe : OpDef {
    explicit Probe(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Output("y").DataType({ge::DT_FLOAT});
        AICore().AddConfig("ascend910b").SetTiling([](gert::TilingContext* context) {
            OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputShape(0));
            return context->SetBlockDim(Ops::Base::CeilDiv(Ops::Base::GetUbSize(context), 1024u));
        });
    }
};
OP_ADD(Probe);
}
"""

# Some warnings appear only when a template is instantiated, so this calls one API of each family.
KERNEL_SOURCE = """
using namespace AscendC;

extern "C" __global__ __aicore__ void probe(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    TBuf<> buffer;
    pipe.InitBuffer(queue, 1, 256);
    pipe.InitBuffer(buffer, 256);
    GlobalTensor<float> output;
    output.SetGlobalBuffer(reinterpret_cast<float*>(y));
    const auto tile = queue.AllocTensor<float>();
    const auto bits = buffer.Get<uint8_t>();
    DataCopy(tile, output, Ops::Base::CeilAlign(data.length, 8u));
    DataCopyPad(tile, output, DataCopyExtParams(1, 4, 0, 0, 0), {});
    Abs(tile, tile, 8);
    Add(tile, tile, tile, 8, 1, BinaryRepeatParams());
    Muls(tile, tile, *ListTensorDesc(x).GetDataPtr<float>(0), 8);
    Cast(tile.ReinterpretCast<half>(), tile, RoundMode::CAST_RINT, 8);
    Compare(bits, tile, tile, CMPMODE::EQ, 64);
    Select(tile, bits, tile, 0, SELMODE::VSEL_TENSOR_SCALAR_MODE, 8);
    ReduceSum(tile, tile, tile, 8);
    WholeReduceMax(tile, tile, 8, 1, 1, 1, 8);
    Sin(tile, tile);
    Power(tile, tile, 2.0f);
    Broadcast<float, 2, 0>(tile, tile, data.shape, data.shape);
    ascendc_assert(sqrt(tile(0)) > 0, "%f", half(tile.GetValue(0)));
    queue.EnQue(tile);
    DataCopy(output, queue.DeQue<float>(), 8);
}
"""


def include_all_headers(*group_names):
    """Return an #include line for each header in these subdirectories of the runtime's include/."""
    directories = [CHECKOUT / RUNTIME / "include" / name for name in group_names]
    return "".join(
        f"#include <{header.relative_to(directory)}>\n"
        for directory in directories
        for header in sorted(directory.rglob("*.h"))
        if header.name != "prelude.h"  # The build includes it with -include.
    )


@pytest.fixture(scope="module")
def strict_compiler(tmp_path_factory):
    return write_script(tmp_path_factory.mktemp("compiler") / "strict-g++", STRICT_COMPILER)


@pytest.fixture
def project(tmp_path):
    """One operator, whose sources include every header of the runtime."""
    host_includes = include_all_headers("client", "common", "host", "launch")
    # The build's preprocessor scan must see only kernel_operator.h.
    kernel_includes = f"#ifndef CANNPKG_SCAN\n{include_all_headers('kernel')}#endif\n"
    files = {
        "pyproject.toml": PYPROJECT,
        "csrc/ops/probe/op_host/probe.cpp": host_includes + HOST_SOURCE,
        "csrc/ops/probe/op_kernel/probe.cpp": kernel_includes + KERNEL_SOURCE,
    }
    return write_files(tmp_path / "project", files)


def build_project(project, compiler, checkout=CHECKOUT, status=0):
    arguments = ("build", "--soc=ascend910b", "--toolkit=cpu", "--only=run")
    environment = {"CXX": compiler, "PYTHONPATH": checkout}
    return run_cannpkg(*arguments, cwd=project, env=environment, status=status)


def test_runtime_compiles_without_warnings(project, strict_compiler):
    build_project(project, strict_compiler)
    assert list(project.glob("dist/vendors/*/cpu/lib64/libopapi.so"))


@pytest.mark.parametrize(
    "header", ["include/host/cannpkg/shape.h", "include/kernel/cannpkg/tensor.h"]
)
def test_warning_in_a_header_fails_the_strict_build(project, strict_compiler, tmp_path, header):
    checkout = tmp_path / "checkout"
    shutil.copytree(CHECKOUT / "cann_bench_pkg", checkout / "cann_bench_pkg")
    with (checkout / RUNTIME / header).open("a") as file:
        file.write("inline void InjectWarning(int injected_parameter) {}\n")
    error_output = build_project(project, strict_compiler, checkout, status=1).stderr
    assert "injected_parameter" in error_output
    assert "-Werror=unused-parameter" in error_output


def test_runtime_does_not_suppress_warnings():
    sources = [path for path in (CHECKOUT / RUNTIME).rglob("*") if path.suffix in (".h", ".cpp")]
    assert sources
    for source in sources:
        assert "system_header" not in source.read_text(), source
        assert "diagnostic ignored" not in source.read_text(), source
