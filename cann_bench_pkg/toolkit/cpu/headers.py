"""The CPU runtime's host headers, and forwarding headers with CANN's include paths."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from cann_bench_pkg.engine import DirectoryInput
from cann_bench_pkg.util.file_tree import File


def _list_headers(prefix: str, stems: str) -> list[str]:
    """The path `<prefix><stem>.h` for each of the whitespace-separated `stems`."""
    return [f"{prefix}{stem}.h" for stem in stems.split()]


def _list_opbase_headers(stems: str) -> list[str]:
    """Projects put each level of opbase's op_common/op_host/ on the include path."""
    prefixes = ("", "op_host/", "op_common/op_host/")
    return [path for prefix in prefixes for path in _list_headers(prefix, stems)]


_CLIENT_HEADER_ALIASES = frozendict(
    {
        "aclnnop/aclnn_util.h": ["aclnn_util.h"],
        "acl/acl.h": _list_headers("acl/", "acl_base_rt acl_op acl_op_compiler"),
    }
)
_CONTEXT_HEADER_STEMS = """
    compute_node_info continuous_vector extended_kernel_context infer_datatype_context
    infer_shape_context infer_shape_range_context runtime_attrs shape storage_format storage_shape
    tensor tiling_context tiling_data tiling_parse_context
"""
_HOST_HEADER_ALIASES = frozendict(
    {
        "securec.h": ["securec.h"],
        "graph.h": _list_headers("graph/", "ascend_string ge_error_codes types utils/type_utils"),
        "context.h": _list_headers("exe_graph/runtime/", _CONTEXT_HEADER_STEMS)
        + _list_headers("runtime/", _CONTEXT_HEADER_STEMS),
        "registry.h": _list_headers("register/", "op_def op_def_registry op_impl_registry"),
        "tiling_data.h": ["register/tilingdata_base.h"],
        "platform.h": [
            *_list_headers(
                "platform/", "platform_ascendc platform_info platform_infos_def soc_spec"
            ),
            "tiling/platform/platform_ascendc.h",
        ],
        "tiling_api.h": [
            *_list_headers("tiling/", "broadcast/broadcast_tiling tiling_api"),
            *_list_headers("lib/math/", "cos_tiling sin_tiling"),
        ],
        "host_log.h": [
            "log/log.h",
            "op_common/log/log.h",
            *_list_opbase_headers("util/opbase_export"),
        ],
        "math_util.h": _list_opbase_headers("util/math_util"),
        "platform_util.h": _list_opbase_headers("util/platform_util"),
        "float16.h": [
            *_list_opbase_headers("util/fp16 util/bfloat16"),
            *_list_headers("opdev/", "fp16_t bfloat16"),
        ],
        "shape_util.h": _list_opbase_headers(
            "util/shape_util util/const_util "
            "infershape_broadcast_util infershape_elewise_util infershape_reduce_util"
        ),
        "tiling_base.h": _list_opbase_headers("tiling_base_class tiling_base_util"),
        "api_log.h": _list_headers("opdev/", "op_errno op_log"),
        "executor.h": _list_headers(
            "opdev/",
            "aicpu/aicpu_task common_types data_type_utils fast_vector format_utils framework_op "
            "make_op_executor op_arg_def op_def op_dfx op_executor platform shape_utils "
            "small_vector tensor_view_utils",
        ),
        "api_checks.h": ["aclnn_kernels/common/op_error_check.h"],
        "l0op.h": _list_headers(
            "aclnn_kernels/", "cast contiguous reshape slice transdata transpose"
        ),
    }
)

RUNTIME_SOURCE_DIRECTORY = Path(__file__).parents[2] / "cpu_runtime"
RUNTIME_INCLUDE_DIRECTORY = RUNTIME_SOURCE_DIRECTORY / "include"


def read_cxx_files(directory: Path) -> dict[str, File]:
    """The headers and sources under `directory`, by relative path."""
    paths = sorted(path for path in directory.rglob("*") if path.suffix in (".h", ".cpp"))
    return {
        path.relative_to(directory).as_posix(): File.from_content(path.read_bytes())
        for path in paths
    }


@cache
def load_client_headers() -> dict[str, File]:
    """The headers that a package ships as cpu/include."""
    return read_cxx_files(RUNTIME_INCLUDE_DIRECTORY / "client") | create_forwarding_headers(
        "", _CLIENT_HEADER_ALIASES
    )


@cache
def load_host_headers() -> DirectoryInput:
    files = load_client_headers() | create_forwarding_headers("cannpkg/", _HOST_HEADER_ALIASES)
    for subdirectory in ("common", "host", "launch"):
        files |= read_cxx_files(RUNTIME_INCLUDE_DIRECTORY / subdirectory)
    return DirectoryInput(files)


def create_forwarding_headers(
    prefix: str, aliases_by_header: Mapping[str, Sequence[str]]
) -> dict[str, File]:
    """For each alias of a header, create a file that includes `<prefix><header>`."""
    files = {}
    for header, aliases in aliases_by_header.items():
        files.update(dict.fromkeys(aliases, File.from_content(f"#include <{prefix}{header}>\n")))
    return files
