"""The parts of the vendor tree that both toolkits generate in the same way."""

import posixpath
from collections.abc import Sequence

from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.engine.action import Output, TreePlan
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.soc import AICORE_VERSIONS, SOCS
from cann_bench_pkg.toolkit.shipped_includes import (
    DISTANT_PATH_PATTERN,
    SHIPPING_ADVICE,
    redirect_includes,
)
from cann_bench_pkg.util.file_tree import File, Symlink, Tree, prefix_paths
from cann_bench_pkg.vendor_tree.kernel_keys import build_tensor_defines
from cann_bench_pkg.vendor_tree.layout import (
    API_INCLUDE,
    API_LIBRARY,
    LIBRARY_DIRECTORIES,
    PROTO_LIBRARY,
    TILING_LIBRARY,
    TILING_SYMLINK,
    VERSION_FILE,
    VERSION_KEY,
    get_source_directory,
)
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, to_snake_case
from cann_bench_pkg.vendor_tree.variants import list_variants

PROJECT_MIRROR_DIRECTORY = "ascendc/_project"
"""In the vendor's source directory, the shipped sources that keep their project-relative paths."""

_EXTERNAL_DIRECTORY = "ascendc/_external"


def plan_host_libraries(*, api: Output, proto: Output, tiling: Output) -> TreePlan:
    tiling_path = f"{LIBRARY_DIRECTORIES[TILING_LIBRARY]}/{TILING_LIBRARY}"
    libraries = {API_LIBRARY: api, PROTO_LIBRARY: proto, TILING_LIBRARY: tiling}
    return {
        **{f"{LIBRARY_DIRECTORIES[name]}/{name}": library for name, library in libraries.items()},
        TILING_SYMLINK: Symlink(
            posixpath.relpath(f"/{tiling_path}", f"/{posixpath.dirname(TILING_SYMLINK)}")
        ),
    }


def create_version_file(compiler_version: str) -> Tree:
    return {VERSION_FILE: File.from_content(f"{VERSION_KEY}={compiler_version}\n")}


def collect_api_headers(project: Project) -> Tree:
    """The hand-written public headers."""
    return {
        f"{API_INCLUDE}/{name}": project.sources.read_file(path)
        for operator in project.operators
        for name, path in operator.api_headers.items()
    }


def collect_kernel_sources(project: Project, op: OpInfo, source: str, flags: Sequence[str]) -> Tree:
    """A kernel's source and included files, at paths where each `#include` still resolves.

    They go to `ascendc/<snake_case_type>/`, which adapters search. If an included file is outside
    the directory of `source` or is found only through `flags`, they all go to
    `PROJECT_MIRROR_DIRECTORY` instead, and `ascendc/<snake_case_type>/` gets a file that includes
    `source`.
    """
    if not project.ship_sources:
        return {}
    graph = project.sources.trace_includes([source], flags)
    if any(references.needs_macro_expansion for references in graph.sources.values()):
        flags = [*flags, *_list_device_defines(op)]
        graph = project.sources.trace_includes([source], flags)
    if graph.limit_error:
        raise CannpkgError(graph.limit_error.cause, advice=SHIPPING_ADVICE)

    operator_directory = f"ascendc/{to_snake_case(op.type)}"
    source_directory = posixpath.dirname(source)
    define_flags = [f"-D{define}" for define in parse_search_path(flags).defines]
    graph_without_search_path = project.sources.trace_includes([source], define_flags)
    is_self_contained = (
        graph.files.keys() == graph_without_search_path.files.keys()
        and all(path.startswith(f"{source_directory}/") for path in graph.files)
        and not graph.symlinks
    )
    destinations = {
        path: operator_directory + path.removeprefix(source_directory)
        if is_self_contained
        else _get_mirror_path(path)
        for path in graph.files
        if not path.startswith("/")
    }

    contents = redirect_includes(graph, destinations)
    files = {destination: contents[path] for path, destination in sorted(destinations.items())}
    if source in destinations:
        include_path = posixpath.relpath(destinations[source], operator_directory)
        entry_file = File.from_content(f'#include "{include_path}"\n')
        files.setdefault(f"{operator_directory}/{op.op_file}.cpp", entry_file)
    return prefix_paths(get_source_directory(project.vendor), files)


def _list_device_defines(op: OpInfo) -> list[str]:
    """Return every value that the toolkit may give its macros when it compiles a kernel of `op`."""
    return [
        *dict.fromkeys(flag for item in list_variants(op) for flag in build_tensor_defines(item)),
        *(f"-D__NPU_ARCH__={soc.npu_arch}" for soc in SOCS),
        *(f"-D__CCE_AICORE__={version}" for version in AICORE_VERSIONS.values()),
    ]


def _get_mirror_path(path: str) -> str:
    """A `path` up to two levels above the project root maps into the vendor's source directory."""
    if match := DISTANT_PATH_PATTERN.match(path):
        return f"{_EXTERNAL_DIRECTORY}/{match[0].count('/')}/{path[match.end() :]}"
    return posixpath.normpath(f"{PROJECT_MIRROR_DIRECTORY}/{path}")
