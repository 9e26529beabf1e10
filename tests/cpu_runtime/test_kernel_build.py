"""The action that builds one kernel: its inputs, outputs and errors."""

import hashlib
import re

import numpy as np
import pytest

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.model import Options
from tests.cpu_runtime.kernel_harness import KERNEL_PATH, build_kernel

ENTRY_PARAMETERS = "(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling)"
UNSUPPORTED_API_ADVICE = "Build this operator with CANN"


def create_source(body, name="probe", preamble=""):
    return (
        f'#include "kernel_operator.h"\n{preamble}\n'
        f'extern "C" __global__ __aicore__ void {name}{ENTRY_PARAMETERS} {{\n{body}\n}}\n'
    )


def run_kernel(kernel):
    return kernel.launch_blocks(np.float32([4]), np.float32([4]), np.zeros(1, np.float32))[0]


@pytest.mark.parametrize(
    ("name", "headers", "value", "expected"),
    [
        ("sqrt", "", "sqrt(v)", 2),
        ("sqrt", "#include <cmath>", "std::sqrt(v) + sqrt(v)", 4),
        ("abs", "", "abs(-v) + abs(-1)", 5),
        ("abs", "#include <stdlib.h>\n#include <math.h>", "abs(-v) + std::abs(-1)", 5),
        ("pow", "#include <math.h>\n#pragma pack()", "pow(v, 2)", 16),
        ("pow", "", "pow(v, v)", 256),
        ("select", "#include <cstdlib>", "v", 4),
        ("memset", "#include <cstring>", "v", 4),
    ],
)
def test_entry_may_have_the_name_of_a_c_function(tmp_path, name, headers, value, expected):
    # The vector APIs call the C library's sqrt and pow from within the same shared object.
    body = f"""
        const float v = *(float*)x;
        AscendC::LocalTensor<float> t(AscendC::TPosition::VECCALC, 0, 8);
        t.SetValue(0, {value});
        Power(t, t, 2.0f, 1);
        Sqrt(t, t, 1);
        *(float*)z = t.GetValue(0);"""
    kernel = build_kernel(tmp_path, create_source(body, name, headers), entry=name)
    assert run_kernel(kernel) == expected


def test_kernel_is_compiled_with_variant_soc_and_option_macros(tmp_path):
    source = create_source(
        """
        #if ORIG_DTYPE_X == DT_BF16 && ORIG_DTYPE_Y != DT_BF16 && FORMAT_Z == FORMAT_ND
        static_assert(std::is_same_v<DTYPE_X, bfloat16_t> && std::is_same_v<DTYPE_Y, int8_t>);
        *(DTYPE_Z*)z = __NPU_ARCH__ + __CCE_AICORE__ + FROM_FLAG + kFromHeader;
        #endif""",
        preamble="#include <shared.h>",
    )
    device_flags = ("--cce-auto-sync=off", "-mllvm", "-cce-aicore-jump-expand=true", "-std=c++11")
    options = Options(includes=("common",), flags=(*device_flags, "-D", "FROM_FLAG=10000"))
    files = {KERNEL_PATH: source, "common/shared.h": "constexpr int kFromHeader = 20000;"}
    kernel = build_kernel(tmp_path, files, "bfloat16 int8 float32", options=options)
    assert run_kernel(kernel) == 32421


def test_launcher_guarded_by_cpu_debug_macro_is_excluded(tmp_path):
    launcher = "#ifndef ASCENDC_CPU_DEBUG\nvoid Go() { probe<<<1, 0, 0>>>(0, 0, 0, 0, 0); }\n#endif"
    assert run_kernel(build_kernel(tmp_path, create_source("*(float*)z = 1;") + launcher)) == 1


def test_source_may_have_a_byte_order_mark_crlf_and_gbk_comments(tmp_path):
    text = create_source("*(float*)z = 1; // 计算").replace("\n", "\r\n")
    files = {KERNEL_PATH: b"\xef\xbb\xbf" + text.encode("gbk")}
    assert run_kernel(build_kernel(tmp_path / "算 子", files)) == 1


def test_outputs_do_not_depend_on_the_project_path(tmp_path, monkeypatch):
    kernels = []
    for name in ("first", "second"):
        monkeypatch.setenv("CANNPKG_CACHE_DIR", str(tmp_path / f"{name}-cache"))
        kernels.append(build_kernel(tmp_path / name, create_source("ASSERT(x);"), "float16"))
    first, second = kernels
    code = first.path.read_bytes()
    metadata = first.metadata
    assert (code, metadata) == (second.path.read_bytes(), second.metadata)
    assert bytes(tmp_path) not in code
    assert metadata["sha256"] == hashlib.sha256(code).hexdigest()
    assert "Probe/d=0,p=0/1,2/1,2/1,2" in metadata["supportInfo"]["simplifiedKey"]


@pytest.mark.parametrize(
    ("preamble", "body"),
    [
        ("", "AscendC::CrossCoreWaitFlag(0);"),
        ('#include "lib/matmul_intf.h"', ""),
        ("", "AscendC::TQue<AscendC::TPosition::A1, 1> queue;"),
        ("#if TILING_KEY_VAR == 1\n#endif", ""),
    ],
)
def test_unsupported_api_is_a_compile_error_with_advice(tmp_path, preamble, body):
    with pytest.raises(CannpkgError) as error:
        build_kernel(tmp_path, create_source(body, preamble=preamble))
    assert f"{KERNEL_PATH}:" in str(error.value)
    assert UNSUPPORTED_API_ADVICE in str(error.value).splitlines()[-1]


def test_compile_error_includes_source_path_and_kernel_label(tmp_path):
    with pytest.raises(CannpkgError) as error:
        build_kernel(tmp_path, create_source("int broken = ;"))
    assert "kernel Probe float32,float32,float32 ascend910b failed" in str(error.value)
    assert re.search(rf"^(\./)?{KERNEL_PATH}:4:14: error", str(error.value), re.MULTILINE)
    assert UNSUPPORTED_API_ADVICE not in str(error.value)
