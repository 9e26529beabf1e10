"""Minimal sources that discovery can classify. They do not compile."""

from cann_bench_pkg.project.config import load_config
from cann_bench_pkg.project.discovery import discover_project
from cann_bench_pkg.soc import parse_socs
from tests.support import write_files

MINIMAL_PYPROJECT = (
    '[project]\nname = "my_ops"\nversion = "1.0.0"\n\n[tool.cannpkg]\nvendor = "my_ops"\n'
)


def format_definition(op_type, body=""):
    return f"class {op_type} : public OpDef {{ {body} this->AICore(); }};\nOP_ADD({op_type});\n"


def format_tiling(op_type):
    return f"IMPL_OP_OPTILING({op_type}).Tiling(Tile);\n"


def format_kernel(entry):
    return f'extern "C" __global__ __aicore__ void {entry}(GM_ADDR x) {{}}\n'


def format_aclnn_function(name, body=""):
    return f"aclnnStatus aclnn{name}GetWorkspaceSize(aclTensor* x) {{ {body} }}\n"


def create_operator_files(prefix, op_type):
    name = op_type.lower()
    return {
        f"{prefix}op_host/{name}.cpp": format_definition(op_type),
        f"{prefix}op_kernel/{name}.cpp": format_kernel(name),
    }


def write_project(directory, files, settings=""):
    return write_files(directory, {"pyproject.toml": MINIMAL_PYPROJECT + settings, **files})


def load_project(directory, socs="ascend910b", requested_operators=()):
    return discover_project(load_config(directory), parse_socs(socs), requested_operators)


def index_operators_by_type(project):
    return {operator.type: operator for operator in project.operators}
