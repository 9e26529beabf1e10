"""Projects whose definitions are plain text, so that their host code compiles in milliseconds."""

import ast
import json
import re
import shutil
from functools import cache

from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from cann_bench_pkg.vendor_tree.ops_info import to_snake_case
from tests.support import VLLM_ASCEND, write_files

_PYPROJECT_TEMPLATE = (
    '[project]\nname = "{name}"\nversion = "1.0.0"\n\n[tool.cannpkg]\nvendor = "{name}"\n'
)
_SOURCE_DIRECTORY = f"{TBE_DIRECTORY}/custom_transformer_impl"
_FIELD_ORDER = ("name", "list", "dtype", "format")


def write_replay_project(project_directory):
    """Write a project with the kernel sources, flags and ops-info of vllm-ascend's 36 operators."""
    vendor = VLLM_ASCEND.vendor
    shutil.copytree(
        vendor / _SOURCE_DIRECTORY / "ascendc/common", project_directory / "csrc/common"
    )
    settings = _PYPROJECT_TEMPLATE.format(name="custom_transformer")
    settings += 'socs = ["ascend910b"]\nkernel.includes = ["csrc/common"]\n'
    for op_type, groups in _read_recorded_ops().items():
        name = to_snake_case(op_type)
        operator_directory = project_directory / "csrc/ops" / name
        shutil.copytree(
            vendor / _SOURCE_DIRECTORY / "ascendc" / name, operator_directory / "op_kernel"
        )
        definition = _format_definition(op_type, groups, ["ascend910b"])
        write_files(operator_directory, {f"op_host/{name}_def.cpp": definition})
        kernel_directory = vendor / TBE_DIRECTORY / "kernel/ascend910b" / groups["opFile"]["value"]
        settings += (
            f"\n[tool.cannpkg.operators.{op_type}.kernel]\n"
            f"flags = {json.dumps(read_recorded_flags()[op_type])}\n"
            f"relocatable = {json.dumps(any(kernel_directory.glob('*_relocatable.o')))}\n"
        )
    return write_files(project_directory, {"pyproject.toml": settings})


@cache
def read_recorded_flags():
    """Return each operator's flags in the published adapters, without build-machine paths."""
    flags_by_type = {}
    for op_type, groups in _read_recorded_ops().items():
        adapter = VLLM_ASCEND.vendor / _SOURCE_DIRECTORY / f"dynamic/{groups['opFile']['value']}.py"
        tables = re.findall(r"custom_(?:all_)?compile_options = (\{.*\})", adapter.read_text())
        flags = []
        for table in reversed(tables):
            flags += ast.literal_eval(table).get("__ALLSOC__", [])
        flags_by_type[op_type] = [flag for flag in flags if not flag.startswith(("-I", "-include"))]
    return flags_by_type


@cache
def _read_recorded_ops():
    path = VLLM_ASCEND.vendor / TBE_DIRECTORY / "config/ascend910b/aic-ascend910b-ops-info.json"
    return json.loads(path.read_text())


def write_plain_project(project_directory, operators=("Add", "Mul"), settings=""):
    """Write a project of plain-text `operators`. `settings` is appended to `[tool.cannpkg]`."""
    for op_type in operators:
        write_files(project_directory, generate_plain_operator(op_type))
    return write_files(
        project_directory, {"pyproject.toml": _PYPROJECT_TEMPLATE.format(name="plain") + settings}
    )


def generate_plain_operator(
    op_type, dtypes=("float16", "float32"), socs=("ascend910b", "ascend910_93"), groups=None
):
    """Return the files of an operator with one kernel per dtype. `groups` extends its ops-info."""
    name = to_snake_case(op_type)
    tensor = {"dtype": ",".join(dtypes), "format": ",".join(["ND"] * len(dtypes))}
    groups = {
        "input0": {"name": "x", **tensor, "paramType": "required"},
        "output0": {"name": "y", **tensor, "paramType": "required"},
        "dynamicShapeSupport": {"flag": "true"},
        "opFile": {"value": name},
        "opInterface": {"value": name},
        **(groups or {}),
    }
    files = {
        f"op_host/{name}_def.cpp": _format_definition(op_type, groups, socs),
        f"op_host/{name}_tiling.h": (
            '#include "register/tilingdata_base.h"\n'
            f"BEGIN_TILING_DATA_DEF({op_type}Tiling)\n"
            "TILING_DATA_FIELD_DEF(uint32_t, length);\n"
            "END_TILING_DATA_DEF;\n"
            f"REGISTER_TILING_DATA_CLASS({op_type}, {op_type}Tiling)\n"
        ),
        f"op_host/{name}_tiling.cpp": (
            f'#include "{name}_tiling.h"\n'
            f"void Tile{op_type}({op_type}Tiling& tiling) {{ tiling.set_length(64); }}\n"
        ),
        f"op_kernel/{name}.h": "constexpr int kBuffers = 2;\n",
        f"op_kernel/{name}.cpp": (
            f'#include "kernel_operator.h"\n#include "{name}.h"\n'
            f'extern "C" __global__ __aicore__ void {groups["opInterface"]["value"]}'
            "(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {}\n"
        ),
    }
    return {f"csrc/ops/{name}/{path}": text for path, text in files.items()}


def _format_definition(op_type, groups, socs):
    """Return a C++ definition whose ops-info lines are in op_build's order.

    Tensors are sorted by index, `name` is a tensor's first field, and `attr.list` precedes the
    attributes.
    """

    def get_group_sort_key(group):
        kind, index = re.fullmatch(r"(input|output|attr|)(\d*).*", group).groups()
        return ("input", "output", "attr", "").index(kind), int(index or 0), group

    def get_field_sort_key(field):
        return _FIELD_ORDER.index(field) if field in _FIELD_ORDER else len(_FIELD_ORDER)

    literals = ""
    for group in sorted(groups, key=get_group_sort_key):
        for field in sorted(groups[group], key=get_field_sort_key):
            ini_line = f"{group}.{field}={groups[group][field]}\n"
            literals += f"\n        {json.dumps(ini_line)}"
    declarations = "".join(f'        core.AddConfig("{soc}");\n' for soc in socs)
    return (
        f'#include "fake_cann_op.h"\n\nstruct {op_type} {{\n'
        f"    static void Configure(ops::OpAICoreDef& core) {{\n{declarations}    }}\n"
        f"    static constexpr const char* kIni ={literals};\n}};\nOP_ADD({op_type});\n"
    )
