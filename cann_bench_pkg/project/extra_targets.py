"""Finds the build targets other than operators: framework plugins and the user library."""

import os
import posixpath
from collections.abc import Iterable
from typing import get_args

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import ProjectConfig
from cann_bench_pkg.project.file_listing import (
    HEADER_SUFFIXES,
    expand_source_patterns,
    list_project_files,
)
from cann_bench_pkg.project.layouts import detect_layout
from cann_bench_pkg.project.model import Framework, Library, Options, Plugin
from cann_bench_pkg.project.source_file import SourceFile, SourceRole


def find_plugins(config: ProjectConfig, sources: Iterable[SourceFile]) -> tuple[Plugin, ...]:
    """Group plugin sources by framework. A helper source joins the plugins in its directory."""
    candidates = [source for source in sources if source.role is SourceRole.FRAMEWORK]
    plugins = []
    for framework in get_args(Framework.__value__):
        plugin_directories = {
            posixpath.dirname(source.path) for source in candidates if source.framework == framework
        }
        paths = tuple(
            source.path
            for source in candidates
            if source.framework == framework
            or (not source.plugin_types and posixpath.dirname(source.path) in plugin_directories)
        )
        if paths:
            options = config.settings.framework.options
            for path in paths:
                options += detect_layout(config.root, path).framework_options
            plugins.append(Plugin(framework, paths, options))
    return tuple(plugins)


def find_library(config: ProjectConfig) -> Library | None:
    settings = config.settings.library
    if not settings:
        return None
    headers: dict[str, str] = {}
    for directory in settings.headers:
        header_root = config.root / directory
        if not header_root.is_dir():
            raise UsageError(
                f"`library.headers` names {directory}, which is not a directory of the project."
            )
        for path in list_project_files(config.root, directory, HEADER_SUFFIXES):
            headers[os.path.relpath(config.root / path, header_root)] = path
    sources = expand_source_patterns(config.root, "library.sources", settings.sources)
    return Library(settings.name, sources, headers, settings.options + Options(settings.headers))
