"""The host compiler's diagnostics for a kernel follow the device compiler's."""

import shutil

import pytest

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.model import Options
from cann_bench_pkg.toolkit.cpu.kernel_warnings import PORTABLE_WARNINGS
from tests.cpu_runtime.kernel_harness import KERNEL_PATH, build_kernel
from tests.cpu_runtime.test_kernel_build import create_source
from tests.cpu_runtime.test_tiling import HOST_STRUCT_FILES
from tests.support import SAMPLE, run_cannpkg

STRICT_FLAGS = ("-Wall", "-Werror")
NARROWING = "struct S { uint16_t n; }; int n = *x; S s{n}; *z = s.n;"
USE_PARAMETERS = "(void)x, (void)y, (void)z, (void)workspace, (void)tiling;"


def build_body(directory, body, *flags):
    return build_kernel(directory, create_source(body), options=Options(flags=flags))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (NARROWING, "narrowing conversion"),
        ("register int n = 0;", "register"),
        ("const uint8_t* p = x; uint8_t* q = p;", "invalid conversion"),
        ("*z = (int)x;", "loses precision"),
        ("struct S { __aicore__ int Get() { return; } };", "return-statement with no value"),
    ],
)
def test_errors_of_the_device_compiler_fail_a_default_build(tmp_path, body, message):
    with pytest.raises(CannpkgError, match=rf"{KERNEL_PATH}:4:\d+: error: .*{message}"):
        build_body(tmp_path, body)


@pytest.mark.parametrize("flag", ["-Wno-c++11-narrowing", "-Wno-error=narrowing", "-w"])
def test_project_flag_allows_narrowing(tmp_path, flag):
    build_body(tmp_path, NARROWING, flag)


def test_werror_fails_a_kernel_with_a_warning(tmp_path):
    with pytest.raises(CannpkgError, match="-Werror=unused-variable"):
        build_body(tmp_path, "int unused;", *STRICT_FLAGS)
    build_body(tmp_path, "int unused;", *STRICT_FLAGS, "-Wno-unused-variable")


def test_werror_accepts_what_only_gcc_diagnoses(tmp_path):
    body = """
        struct Shape {};
        struct Tiling { Shape Shape; };
        [[bisheng::hint]] uint32_t count = sizeof(Tiling);
        #pragma unroll
        for (int i = 0; i < count; ++i) z[i] = 0;"""
    other_flags = ("-Wno-gnu", "-Wshorten-64-to-32", "-Werror=cce-compat", "-Wl,--none", "-Wa,-x")
    build_body(tmp_path, body, *STRICT_FLAGS, *other_flags)


TEMPLATED_ENTRY = f"""
#include "kernel_operator.h"
#include "ascendc/host_api/tiling/template_argument.h"
ASCENDC_TPL_ARGS_DECL(Probe, ASCENDC_TPL_BOOL_DECL(FLAG, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(FLAG, 0, 1)));
template <bool FLAG> __global__ __aicore__
void probe(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling) {{
    {USE_PARAMETERS}
}}
"""
KEYED_BODY = f"""{USE_PARAMETERS}
    GET_TILING_DATA(data, tiling);
    GET_TILING_DATA_MEMBER(ProbeTiling, inner, inner, tiling);
    ascendc_assert(data.small);
    if (TILING_KEY_IS(1)) {{ *z = inner.flag; }}"""


@pytest.mark.parametrize(
    "files", [TEMPLATED_ENTRY, {**HOST_STRUCT_FILES, KERNEL_PATH: create_source(KEYED_BODY)}]
)
def test_toolkit_code_causes_no_warning_with_any_supported_flag(tmp_path, files):
    flags = ("-pedantic-errors", *(f"-W{name}" for name in sorted(PORTABLE_WARNINGS)))
    build_kernel(tmp_path, files, options=Options(flags=flags))


def test_warning_is_shown_once_for_all_dtypes(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "project", ignore=shutil.ignore_patterns("build"))
    with (project / "csrc/ops/add/op_kernel/add.cpp").open("a") as file:
        file.write(
            '#warning "first"\n'
            'template <class T> [[deprecated("second")]] void Old() {}\n'
            "void CallOld() { Old<DTYPE_Y>(); }\n"
        )
    arguments = ("build", "--soc=ascend910_93", "--toolkit=cpu", "--only=run", "--ops=add")
    error_output = run_cannpkg(*arguments, cwd=project).stderr
    assert error_output.count("] kernel Add") > 1
    assert error_output.count("[-Wcpp]") == 1
    assert error_output.count("[-Wdeprecated-declarations]") == 1
