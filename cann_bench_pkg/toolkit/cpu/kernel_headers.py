"""The headers that kernels are compiled with, and the sources of the core that they call."""

from functools import cache

from cann_bench_pkg.engine import DirectoryInput
from cann_bench_pkg.toolkit.cpu.headers import (
    RUNTIME_INCLUDE_DIRECTORY,
    RUNTIME_SOURCE_DIRECTORY,
    create_forwarding_headers,
    read_cxx_files,
)
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.kernel_keys import DTYPES, FORMATS

_MATH_HEADER_STEMS = (
    "acos acosh asin asinh atan atanh ceil clamp cos cosh erf erfc floor fmod frac lgamma log "
    "power round sign sin sinh tan tanh trunc xor"
)
_BASIC_API_HEADER_STEMS = (
    *("kernel_common", "kernel_operator_intf", "kernel_operator_list_tensor_intf"),
    *("kernel_tensor", "kernel_tpipe", "kernel_type", "kernel_vec_intf"),
)
_HEADER_ALIASES = frozendict(
    {
        "kernel_operator.h": [
            "kernel_log.h",
            "kernel_utils.h",
            # A tiling header that host and kernel share may include these without using them.
            "register/op_impl_registry.h",
            "register/tilingdata_base.h",
            *(f"{root}{name}.h" for root in ("", "basic_api/") for name in _BASIC_API_HEADER_STEMS),
            *(
                f"{root}/math/{name}.h"
                for root in ("lib", "adv_api")
                for name in _MATH_HEADER_STEMS.split()
            ),
            *(f"{root}/pad/broadcast.h" for root in ("lib", "adv_api")),
        ],
        "cannpkg/opbase.h": [
            f"{root}op_kernel/{name}_util.h"
            for root in ("", "op_common/")
            for name in ("math", "platform")
        ],
    }
)
"""For each runtime header, the CANN headers whose declarations it provides."""


@cache
def load_kernel_headers() -> DirectoryInput:
    enum_values = {
        **{dtype.enum: dtype.number for dtype in DTYPES.values()},
        **{f"FORMAT_{name}": number for name, number in FORMATS.items()},
    }
    defines = "".join(f"#define {name} {value}\n" for name, value in enum_values.items())
    files = {"cannpkg_enums.h": File.from_content(defines)}
    files.update(create_forwarding_headers("", _HEADER_ALIASES))
    for subdirectory in ("common", "kernel", "launch"):
        files.update(read_cxx_files(RUNTIME_INCLUDE_DIRECTORY / subdirectory))
    return DirectoryInput(files)


@cache
def load_core_sources() -> dict[str, File]:
    return read_cxx_files(RUNTIME_SOURCE_DIRECTORY / "src/kernel_core")
