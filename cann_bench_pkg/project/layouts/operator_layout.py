"""The directories and compiler options that a layout implies for one operator."""

import posixpath
from dataclasses import dataclass, field

from cann_bench_pkg.project.model import Options
from cann_bench_pkg.project.source_file import ROLE_BY_DIRECTORY_NAME


@dataclass(frozen=True)
class OperatorLayout:
    operator_directory: str
    """The directory that contains the operator's `op_host`. Other operators may share it."""
    host_options: Options
    kernel_options: Options
    framework_options: Options = field(default_factory=Options)
    subdirectories: tuple[str, ...] = ()
    """This operator's directories in a shared `operator_directory`, with `op_host/<op>` first."""


def get_operator_directory(path: str) -> str:
    """Return the parent of the `op_host`, `op_kernel` or similar directory in `path`.

    If `path` has no such component, return the directory of the file.
    """
    components = path.split("/")[:-1]
    for index, name in enumerate(components):
        if name in ROLE_BY_DIRECTORY_NAME:
            return "/".join(components[:index])
    return "/".join(components)


def create_include_options(base_directory: str, *relative_directories: str) -> Options:
    paths = (posixpath.join(base_directory, directory) for directory in relative_directories)
    return Options(includes=tuple(map(posixpath.normpath, paths)))
