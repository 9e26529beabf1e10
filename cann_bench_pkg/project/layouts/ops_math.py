"""ops-math's layout: `<category>/<op>/`, with headers for all operators in `common/inc`."""

import glob
import os
from functools import cache
from pathlib import Path

from cann_bench_pkg.project.layouts.operator_layout import (
    OperatorLayout,
    create_include_options,
    get_operator_directory,
)

_HOST_INCLUDES = (
    "common/inc",
    "common/inc/op_api",
    "common/inc/external",
    "common/inc/common",
    ".",
)
_FRAMEWORK_INCLUDES = ("common/inc/framework", "common/inc/op_graph", "common/stub/inc/framework")
# The deepest operator directory is experimental/<category>/<op>.
_ANCESTOR_PATHS = ("..", "../..", "../../..")


def match_layout(root: Path, source_path: str) -> OperatorLayout | None:
    operator_directory = get_operator_directory(source_path)
    repository_root = find_repository_root(root, operator_directory)
    if not repository_root:
        return None
    host_options = create_include_options(repository_root, *_HOST_INCLUDES)
    return OperatorLayout(
        operator_directory,
        host_options,
        kernel_options=create_include_options(operator_directory, "op_kernel"),
        framework_options=host_options
        + create_include_options(repository_root, *_FRAMEWORK_INCLUDES),
    )


def find_repository_root(root: Path, operator_directory: str) -> str | None:
    """Return the nearest ancestor that contains `common/inc`, relative to `root`.

    It is outside `root` if the project is a single category or a single operator.
    """
    for ancestor_path in _ANCESTOR_PATHS:
        directory = os.path.normpath(os.path.join(operator_directory, ancestor_path))
        if os.path.isdir(f"{root}/{directory}/common/inc"):
            return directory
    return None


class SiblingKernelResolver:
    """Lets a kernel include another operator's header as `../sort/x.h`.

    ops-math copies all `op_kernel` directories into one parent before it compiles them, and its
    kernels depend on that. So a missing `<operator directory>/sort/x.h` is read from
    `<category>/sort/op_kernel/x.h`.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._get_repository_root = cache(self._find_repository_of_operator)
        self._get_kernel_directories = cache(self._index_kernel_directories)
        self._get_search_directories = cache(self._list_search_directories)

    def resolve_path(self, path: str) -> str:
        directory, _, file_name = path.rpartition("/")
        for search_directory in self._get_search_directories(directory):
            if os.path.lexists(f"{self._root}/{search_directory}/{file_name}"):
                return os.path.normpath(f"{search_directory}/{file_name}")
        return path

    def _list_search_directories(self, directory: str) -> list[str]:
        """Return the directories of other operators that `directory` may stand for."""
        components = directory.split("/")
        if "op_kernel" in components or not components[0]:
            return []
        directories = []
        for depth, sibling_name in enumerate(components):
            operator_directory = "/".join(components[:depth])
            repository_root = self._get_repository_root(operator_directory)
            if sibling_name == ".." or not repository_root:
                continue
            same_category = os.path.join(operator_directory, "..", sibling_name, "op_kernel")
            any_category = self._get_kernel_directories(repository_root).get(sibling_name, [])
            directories += [
                "/".join([kernel_directory, *components[depth + 1 :]])
                for kernel_directory in (same_category, *any_category)
            ]
        return [path for path in directories if os.path.isdir(f"{self._root}/{path}")]

    def _index_kernel_directories(self, repository_root: str) -> dict[str, list[str]]:
        """Return each `<category>/<op>/op_kernel`, by `<op>`."""
        directories: dict[str, list[str]] = {}
        pattern = f"{glob.escape(repository_root)}/*/*/op_kernel"
        for path in sorted(glob.glob(pattern, root_dir=self._root)):
            directories.setdefault(path.split("/")[-2], []).append(path)
        return directories

    def _find_repository_of_operator(self, directory: str) -> str | None:
        if not (self._root / directory / "op_kernel").is_dir():
            return None
        return find_repository_root(self._root, directory)
