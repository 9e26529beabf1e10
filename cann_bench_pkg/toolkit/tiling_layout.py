"""The host code that defines an operator's tiling data. Kernels depend on it with no `#include`."""

import re
from dataclasses import dataclass

from cann_bench_pkg.project.model import Operator, Project
from cann_bench_pkg.util.file_tree import File

_REGISTRATION_PATTERN = re.compile(
    r"\bREGISTER_TILING_DATA_CLASS\s*+\(\s*+(\w++)\s*+,\s*+([\w:]++)\s*+\)"
)
_ARRAY_SIZE_PATTERN = re.compile(r"\bTILING_DATA_FIELD_DEF_ARR\s*+\([^,]*+,?([^,]*+)")
_CONSTANT_NAME_PATTERN = re.compile(r"\b(?!sizeof|u?int\d++_t)[A-Za-z_]\w*+(?!::)")
_INITIALIZED_NAME_PATTERN = re.compile(r"\b(\w++)\s*+[={]")


@dataclass(frozen=True)
class TilingLayout:
    declarations: tuple[str, ...]
    """The host files that declare tiling fields."""
    files: dict[str, File]
    """The declarations and their include closure, because array sizes are often named constants."""
    registrations: tuple[tuple[str, str], ...]
    """The (name, struct) arguments of each `REGISTER_TILING_DATA_CLASS`."""
    flags: tuple[str, ...]
    """The host's compile flags, which can change the fields. Empty if `declarations` is empty."""


def collect_tiling_layout(project: Project, operator: Operator) -> TilingLayout:
    sources = project.sources
    flags = operator.host_options.compile_flags
    host_graph = sources.trace_includes(operator.host_sources, flags)
    code_by_path = {
        path: sources.parse_file(path).masked_code_and_macros
        for path in sorted(host_graph.sources)
        if b"_TILING_DATA_" in host_graph.files[path].read_bytes()
    }
    declarations = tuple(
        path for path, code in code_by_path.items() if "BEGIN_TILING_DATA_DEF" in code
    )
    files = sources.collect_include_closure(declarations, flags)

    array_sizes = " ".join(
        size for path in declarations for size in _ARRAY_SIZE_PATTERN.findall(code_by_path[path])
    )
    if undefined_names := set(_CONSTANT_NAME_PATTERN.findall(array_sizes)):
        for references in sources.trace_includes(declarations, flags).sources.values():
            undefined_names -= {macro.name for macro in references.source.macros}
            undefined_names -= set(_INITIALIZED_NAME_PATTERN.findall(references.source.masked_code))
    if undefined_names:
        # The header uses a constant that the including file defines.
        files = sources.collect_include_closure(operator.host_sources, flags)

    registrations = {
        pair for code in code_by_path.values() for pair in _REGISTRATION_PATTERN.findall(code)
    }
    return TilingLayout(
        declarations, files, tuple(sorted(registrations)), flags if declarations else ()
    )
