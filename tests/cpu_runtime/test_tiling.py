"""How tiling data and tiling keys are passed to a kernel."""

import struct

import numpy as np
import pytest

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.toolkit.cpu.headers import RUNTIME_INCLUDE_DIRECTORY
from tests.cpu_runtime.kernel_harness import KERNEL_PATH, KernelAbortError, build_kernel
from tests.support import run_program, write_files

ENTRY_SIGNATURE = (
    "__global__ __aicore__ void probe(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR w, GM_ADDR tiling)"
)
PLAIN_KERNEL_TEMPLATE = (
    '#include "kernel_operator.h"\n%s\nextern "C" '
    + ENTRY_SIGNATURE
    + "{ auto out = (double*)z; %s }"
)

HOST_HEADER = """
#pragma once
#include "register/tilingdata_base.h"
#include "limits.inc"
namespace optiling {
BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint8_t, flag);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(InnerOp, Inner)

BEGIN_TILING_DATA_DEF(ProbeTiling)
TILING_DATA_FIELD_DEF(uint16_t, small);
TILING_DATA_FIELD_DEF_ARR(int32_t, kRank + 1, shape);
#if 0
TILING_DATA_FIELD_DEF(uint64_t, unused);
#endif
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(float, scale);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, ProbeTiling)
}
"""
HOST_STRUCT_FILES = {
    "op_host/limits.inc": "constexpr int kRank = 1;",
    "op_host/tiling.h": HOST_HEADER,
    "op_host/tiling.cpp": '#include "tiling.h"\nint Logic() { return 1; }',
    KERNEL_PATH: PLAIN_KERNEL_TEMPLATE
    % (
        "",
        "GET_TILING_DATA(t, tiling); GET_TILING_DATA_MEMBER(ProbeTiling, inner, inner, tiling);"
        "out[0] = t.small; out[1] = t.shape[1]; out[2] = inner.flag; out[3] = t.scale;",
    ),
}

KEYS_HEADER = """
#include "ascendc/host_api/tiling/template_argument.h"
#define WIDE 10
ASCENDC_TPL_ARGS_DECL(Probe,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0)),
    ASCENDC_TPL_UINT_DECL(TILES, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 2, 1, 2, 5, 6, WIDE, ),
    ASCENDC_TPL_BOOL_DECL(SPLIT, 0, 1),
    ASCENDC_TPL_FORMAT_DECL(LAYOUT, 2, 29),
);
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY),
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16), ASCENDC_TPL_BOOL_SEL(SPLIT, 0, 1),
        ASCENDC_TPL_UINT_SEL(TILES, ASCENDC_TPL_UI_RANGE, 1, 5, 6),
        ASCENDC_TPL_FORMAT_SEL(LAYOUT, 2)),
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16), ASCENDC_TPL_BOOL_SEL(SPLIT, true),
        ASCENDC_TPL_UINT_SEL(TILES, ASCENDC_TPL_UI_LIST, WIDE), ASCENDC_TPL_FORMAT_SEL(LAYOUT, 29)),
);
"""
TEMPLATED_KERNEL = f"""
#include "kernel_operator.h"
#include "keys.h"
template <typename T, int TILES, bool SPLIT, int LAYOUT> {ENTRY_SIGNATURE} {{
    auto out = (double*)z;
    out[0] = sizeof(T), out[1] = TILES, out[2] = SPLIT, out[3] = LAYOUT;
}}
"""


def run_kernel(kernel, **options):
    return kernel.launch_blocks(np.zeros(1), np.zeros(1), np.zeros(4), **options).tolist()


def test_kernel_reads_struct_declared_in_kernel_source(tmp_path):
    source = PLAIN_KERNEL_TEMPLATE % (
        "namespace custom { struct Data { int32_t a; double b[2]; }; }\n"
        "__aicore__ int32_t First(GM_ADDR tiling) { GET_TILING_DATA(t, tiling); return t.a; }",
        "REGISTER_TILING_DEFAULT(custom::Data); GET_TILING_DATA(t, tiling);"
        "GET_TILING_DATA_PTR_WITH_STRUCT(custom::Data, p, tiling);"
        "COPY_TILING_WITH_ARRAY(double, 1, &p->b, b);"
        "out[0] = First(tiling); out[1] = t.b[0]; out[2] = (*b)[0]; out[3] = t.b[1];",
    )
    assert run_kernel(build_kernel(tmp_path, source), tiling=struct.pack("id", 7, 2.5)) == [
        7,
        2.5,
        2.5,
        0,
    ]


def test_host_struct_rebuilds_kernel_only_when_its_fields_change(tmp_path):
    tiling = struct.pack("H2i4xB7xf4x", 1, 0, 2, 3, 4.5)
    assert run_kernel(build_kernel(tmp_path, HOST_STRUCT_FILES), tiling=tiling) == [1, 2, 3, 4.5]

    logic_edit = {"op_host/tiling.cpp": '#include "tiling.h"\nint Logic() { return 2; }'}
    assert build_kernel(tmp_path, HOST_STRUCT_FILES | logic_edit).is_cached
    assert build_kernel(
        tmp_path, HOST_STRUCT_FILES | {"op_host/tiling.h": HOST_HEADER + "int more;"}
    ).is_cached

    resized_kernel = build_kernel(
        tmp_path, HOST_STRUCT_FILES | {"op_host/limits.inc": "constexpr int kRank = 3;"}
    )
    resized_tiling = struct.pack("H4i4xB7xf4x", 1, 0, 2, 0, 0, 3, 4.5)
    assert run_kernel(resized_kernel, tiling=resized_tiling) == [1, 2, 3, 4.5]


def test_tiling_key_selects_its_registered_host_struct(tmp_path):
    host_source = """
        #include "register/tilingdata_base.h"
        BEGIN_TILING_DATA_DEF(Default) TILING_DATA_FIELD_DEF(int32_t, size); END_TILING_DATA_DEF;
        BEGIN_TILING_DATA_DEF(ForKeyTwo) TILING_DATA_FIELD_DEF(float, size); END_TILING_DATA_DEF;
        REGISTER_TILING_DATA_CLASS(Probe, Default)
        REGISTER_TILING_DATA_CLASS(Probe_2, ForKeyTwo)
    """
    body = "GET_TILING_DATA(t, tiling); if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) *out = t.size;"
    kernel = build_kernel(
        tmp_path,
        {"op_host/probe.cpp": host_source, KERNEL_PATH: PLAIN_KERNEL_TEMPLATE % ("", body)},
    )
    assert run_kernel(kernel, key=1, tiling=struct.pack("i", 6))[0] == 6
    assert run_kernel(kernel, key=2, tiling=struct.pack("f", 6.5))[0] == 6.5


def test_plain_key_selects_its_branch(tmp_path):
    source = PLAIN_KERNEL_TEMPLATE % (
        "#define LARGE 10000000000000000001UL\n"
        "__aicore__ bool IsOne() { return TILING_KEY_IS(1); }",
        "if (IsOne()) out[0] = 1; if constexpr (TILING_KEY_IS(LARGE)) out[1] = 1;",
    )
    kernel = build_kernel(tmp_path, source)
    assert run_kernel(kernel, key=1) == [1, 0, 0, 0]
    assert run_kernel(kernel, key=10**19 + 1) == [0, 1, 0, 0]
    with pytest.raises(KernelAbortError, match="not built for tiling key 2"):
        run_kernel(kernel, key=2)


def test_templated_key_from_host_selects_same_arguments_in_kernel(tmp_path):
    key_arguments = [
        "C_DT_FLOAT16, 6, false, 2",
        "C_DT_FLOAT16, WIDE, true, 29",
        "C_DT_FLOAT, 5, true, 2",
    ]
    key_arguments += ["C_DT_FLOAT16, 1, true, 2", "C_DT_FLOAT16, 3, true, 2"]
    print_statements = "".join(
        f'printf("%lu ", GET_TPL_TILING_KEY({arguments}));' for arguments in key_arguments
    )
    write_files(tmp_path, {"host.cpp": f"{KEYS_HEADER}\nint main() {{ {print_statements} }}"})
    run_program(
        "g++", f"-I{RUNTIME_INCLUDE_DIRECTORY}/common", "host.cpp", "-o", "host", cwd=tmp_path
    )
    host_result = run_program(tmp_path / "host")
    first_key, second_key, other_dtype_key, unselected_key, undeclared_key = map(
        int, host_result.stdout.split()
    )
    assert first_key == 1 | 3 << 8 | 0 << 12 | 2 << 13
    assert undeclared_key == 2**64 - 1
    assert "3 is not a declared value of TILES" in host_result.stderr

    kernel = build_kernel(
        tmp_path, {KERNEL_PATH: TEMPLATED_KERNEL, "op_kernel/keys.h": KEYS_HEADER}, "float16"
    )
    assert run_kernel(kernel, key=first_key) == [2, 6, 0, 2]
    assert run_kernel(kernel, key=second_key) == [2, 10, 1, 29]
    for key in (other_dtype_key, unselected_key):
        with pytest.raises(KernelAbortError, match=f"not built for tiling key {key}"):
            run_kernel(kernel, key=key)


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "expected_message"),
    [
        ("UI_LIST, WIDE)", "UI_LIST, 11)", "gives TILES the value 11"),
        ("UI_LIST, WIDE)", "UI_LIST, kWide)", "TILES is given `kWide`"),
        ("UI_LIST, WIDE)", "UI_RANGE, 2, 1)", "TILES has too few range bounds"),
        (" ASCENDC_TPL_BOOL_SEL(SPLIT, true),", "", "omits SPLIT"),
        ("INPUT(0)", "INPUT(2)", "no such tensor"),
    ],
)
def test_invalid_key_declaration_is_rejected(tmp_path, valid_text, invalid_text, expected_message):
    with pytest.raises(CannpkgError, match=expected_message):
        build_kernel(
            tmp_path,
            {
                KERNEL_PATH: TEMPLATED_KERNEL,
                "op_kernel/keys.h": KEYS_HEADER.replace(valid_text, invalid_text),
            },
            "float16",
        )
