"""Lists the paths that compiling a project reads, so that an sdist can be checked against them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import ProjectConfig
from cann_bench_pkg.project.layouts.ops_math import SiblingKernelResolver
from cann_bench_pkg.project.model import Options, Project
from cann_bench_pkg.project.project_files import normalize_path
from cann_bench_pkg.project.shipped_files import load_project
from cann_bench_pkg.soc import SOCS

_ARGUMENT_SEPARATOR_PATTERN = re.compile(r"""[\s,="']+""")
_PATH_OPTION_PATTERN = re.compile(r"^(@|-[BILT]|-include|-isystem|-iquote)")


def load_project_for_all_socs(config: ProjectConfig) -> list[Project]:
    """Return one project for all SoCs, or else one for each SoC that it can be built for."""
    try:
        return [load_project(config, SOCS)]
    except UsageError as error:
        errors = [error]
    projects = []
    for soc in SOCS:
        try:
            projects.append(load_project(config, [soc]))
        except UsageError as error:
            errors.append(error)
    if not projects:
        raise errors[1]
    return projects


def list_build_inputs(project: Project) -> set[str]:
    """Return the existing files and directories that are read through a relative path."""
    paths: set[str] = set()
    for sources, options in set(_iter_compile_units(project)):
        graph = project.sources.trace_includes(sources, options.compile_flags)
        if symlinks := sorted(path for path in graph.symlinks if not os.path.isabs(path)):
            raise UsageError(
                f"an #include has `..` after the symlink {symlinks[0]}, which an sdist replaces "
                "with a copy. Include the file by its real path."
            )
        paths.update(graph.files, graph.exited_directories, options.includes)
        paths.update(_iter_argument_paths(project.root, (*options.flags, *options.link_flags)))
    for operator in project.operators:
        paths.update(operator.api_headers.values())
    resolver = SiblingKernelResolver(project.root)
    resolved_paths = (
        path if os.path.exists(project.root / path) else resolver.resolve_path(path)
        for path in paths
        if not os.path.isabs(path)
    )
    return {normalize_path(path) for path in resolved_paths if os.path.exists(project.root / path)}


def _iter_compile_units(project: Project) -> Iterator[tuple[tuple[str, ...], Options]]:
    for operator in project.operators:
        yield operator.host_sources + operator.api_sources, operator.host_options
        yield from ((kernel.sources, kernel.options) for kernel in operator.kernels.values())
    yield from ((plugin.sources, plugin.options) for plugin in project.plugins)
    if library := project.library:
        yield (*library.sources, *library.headers.values()), library.options
    if extension := project.extension:
        for source in extension.sources:
            yield (source,), extension.options + extension.source_options.get(source, Options())
        yield from (((source,), options) for source, options in extension.direct_kernels.items())


def _iter_argument_paths(root: Path, arguments: Iterable[str]) -> Iterator[str]:
    """Yield each part of `arguments` that may be a path, and each file that `-lNAME` may be."""
    tokens = _split_arguments(root, arguments)
    paths = {_PATH_OPTION_PATTERN.sub("", token) for token in tokens} - {""}
    yield from paths
    library_names = [token.removeprefix("-l") for token in tokens if token.startswith("-l")]
    for name in library_names:
        filenames = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
        yield from (f"{directory}/{filename}" for directory in paths for filename in filenames)


def _split_arguments(root: Path, arguments: Iterable[str]) -> set[str]:
    """Return `arguments`, their parts, and the parts of their response files."""
    tokens = set(arguments)
    pending = list(tokens)
    response_files = set()
    while pending:
        for token in _ARGUMENT_SEPARATOR_PATTERN.split(pending.pop()):
            tokens.add(token)
            path = root / token[1:]
            if token.startswith("@") and path not in response_files and os.path.isfile(path):
                response_files.add(path)
                pending.append(os.fsdecode(path.read_bytes()))
    return tokens
