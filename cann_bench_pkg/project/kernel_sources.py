"""Selects an operator's kernel file, using the file name and entry function from ops-info."""

import posixpath

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.layouts import detect_layout
from cann_bench_pkg.project.model import Operator, Project
from cann_bench_pkg.project.source_file import SourceFile
from cann_bench_pkg.util.text import format_truncated_list


def select_kernel_source(
    project: Project, operator: Operator, soc_name: str, op_file: str, entry: str
) -> str:
    """Return `<op_file>.cpp`, or else the operator's only source that defines `entry`."""
    kernel = operator.kernels[soc_name]
    candidates = kernel.sources

    def defines_entry(path: str) -> bool:
        return entry in SourceFile(project.sources, path).kernel_entries

    def includes_entry(path: str) -> bool:
        graph = project.sources.trace_includes([path], kernel.options.compile_flags)
        return any(map(defines_entry, graph.sources))

    matches = (
        [path for path in candidates if f"/{path}".endswith(f"/{op_file}.cpp")]
        or list(filter(defines_entry, candidates))
        or list(filter(includes_entry, candidates))
    )
    if len(matches) == 1:
        return matches[0]
    subject = f"{operator.type}, defined in {operator.definition},"
    if matches:
        raise CannpkgError(
            f"{subject} has more than one kernel file for {soc_name}: "
            f"{format_truncated_list(matches)}. "
            f"Set `source` in [tool.cannpkg.operators.{operator.type}.kernel] to one of them."
        )
    kernel_directory = detect_layout(project.root, operator.definition).kernel_options.includes[0]
    searched_files = f"Searched: {format_truncated_list(candidates)}. " if candidates else ""
    raise CannpkgError(
        f"{subject} has no kernel file for {soc_name}: there is no "
        f"{posixpath.join(kernel_directory, op_file)}.cpp, and none of its other sources defines "
        f"the entry function `{entry}`. {searched_files}Add the file, or set opFile.value and "
        "opInterface.value in the definition."
    )
