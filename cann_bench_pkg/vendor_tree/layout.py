"""Every path in a vendor tree, relative to its root, `vendors/<name>`."""

import platform
import re

MANIFEST = "cannpkg.json"
VERSION_FILE = "version.info"
VERSION_KEY = "custom_opp_compiler_version"
ENV_SCRIPT = "set_env.sh"
ENV_SCRIPTS = (ENV_SCRIPT, "bin/set_env.bash")
UNINSTALL_SCRIPT = "scripts/uninstall.sh"

API_LIBRARY = "libcust_opapi.so"
PROTO_LIBRARY = "libcust_opsproto_rt2.0.so"
TILING_LIBRARY = "libcust_opmaster_rt2.0.so"

API_INCLUDE = "op_api/include"
API_LIBRARY_DIRECTORY = "op_api/lib"
API_LIBRARY_PATH = f"{API_LIBRARY_DIRECTORY}/{API_LIBRARY}"
PROTO_INCLUDE = "op_proto/inc"
PROTO_LIBRARY_ROOT = "op_proto/lib/linux"
FRAMEWORK_DIRECTORY = "framework"

IMPLEMENTATION_DIRECTORY = "op_impl"
AI_CPU_DIRECTORY = f"{IMPLEMENTATION_DIRECTORY}/cpu"
TBE_DIRECTORY = f"{IMPLEMENTATION_DIRECTORY}/ai_core/tbe"
OPS_INFO_DIRECTORY = f"{TBE_DIRECTORY}/config"
KERNEL_DIRECTORY = f"{TBE_DIRECTORY}/kernel"
INDEX_DIRECTORY = f"{KERNEL_DIRECTORY}/config"
SUMMARY_INDEX = "binary_info_config"
TILING_SYMLINK = f"{TBE_DIRECTORY}/op_tiling/liboptiling.so"
TILING_LIBRARY_ROOT = f"{TBE_DIRECTORY}/op_tiling/lib/linux"

CPU_RUNTIME_DIRECTORY = "cpu/lib64"
"""The runtime libraries of a tree that the CPU toolkit built."""
CPU_RUNTIME_LIBRARY = f"{CPU_RUNTIME_DIRECTORY}/libascendcl.so"
CPU_RUNTIME_INCLUDE = "cpu/include"

LIBRARY_DIRECTORIES = frozendict(
    {
        API_LIBRARY: API_LIBRARY_DIRECTORY,
        PROTO_LIBRARY: f"{PROTO_LIBRARY_ROOT}/{platform.machine()}",
        TILING_LIBRARY: f"{TILING_LIBRARY_ROOT}/{platform.machine()}",
    }
)
"""The directory of each host library, for this machine's CPU."""

TOP_LEVEL_DIRECTORIES = ("op_api", IMPLEMENTATION_DIRECTORY, "op_proto", FRAMEWORK_DIRECTORY)
"""A directory that the user names as a vendor tree must contain one of these."""
VENDOR_MARKERS = (
    "op_impl/ai_core",
    AI_CPU_DIRECTORY,
    API_LIBRARY_DIRECTORY,
    "op_proto/lib",
    MANIFEST,
)
"""A search identifies a vendor tree by any of these. A source directory contains none."""
BUILT_IN_DIRECTORY = "built-in"
"""The directory of CANN's own operators. It has the same markers, but follows other rules."""

_DEVICE_DIRECTORY_PATTERN = re.compile(rf"(^|/)({AI_CPU_DIRECTORY}|op_master_device)/")


def get_ops_info_path(soc: str) -> str:
    return f"{OPS_INFO_DIRECTORY}/{soc}/aic-{soc}-ops-info.json"


def get_index_path(soc: str, name: str = SUMMARY_INDEX) -> str:
    return f"{INDEX_DIRECTORY}/{soc}/{name}.json"


def get_tiling_library_path(arch: str) -> str:
    return f"{TILING_LIBRARY_ROOT}/{arch}/{TILING_LIBRARY}"


def get_proto_library_path(arch: str) -> str:
    return f"{PROTO_LIBRARY_ROOT}/{arch}/{PROTO_LIBRARY}"


def get_source_directory(vendor: str) -> str:
    """Where CANN finds adapters and kernel sources when it compiles a kernel at run time."""
    return f"{TBE_DIRECTORY}/{vendor}_impl"


def get_abi_library_directory(abi: int) -> str:
    return f"cxx_abi_{abi}/lib"


def get_abi_include_directory(abi: int) -> str:
    return f"cxx_abi_{abi}/include"


def is_device_path(path: str) -> bool:
    """Whether `path` is in a directory that the NPU loads, although its files are for a CPU."""
    return _DEVICE_DIRECTORY_PATTERN.search(path) is not None
