"""opbase's device headers, which ops-math's kernels expect in `ascendc/common`."""

from collections.abc import Sequence

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.toolkit.cann.installation import Installation
from cann_bench_pkg.util.file_tree import File

_COMMON_DIRECTORY = "ascendc/common"
"""Every adapter puts `<its directory>/../ascendc/common` first on the include path."""

_DEVICE_SUBDIRECTORIES = ("atvoss/", "op_kernel/")


def find_opbase_headers(
    cann: Installation, sources: SourceSnapshot, source: str, flags: Sequence[str]
) -> dict[str, File]:
    """Return the opbase headers that `source` may include.

    The keys are paths relative to the parent of the adapter's directory. opbase is searched after
    the directories in `flags`, so a project header with the same name takes precedence.
    """
    opbase_flags = [f"-I{directory}" for directory in cann.opbase_directories]
    closure = sources.trace_includes([source], [*flags, *opbase_flags]).files
    headers = {}
    for path, file in closure.items():
        for directory in cann.opbase_directories:
            if path.startswith(f"{directory}/"):
                relative_path = path.removeprefix(f"{directory}/")
                if relative_path.startswith(_DEVICE_SUBDIRECTORIES):
                    headers[f"{_COMMON_DIRECTORY}/{relative_path}"] = file
    return headers
