"""Selects the files of an sdist, and verifies that a wheel can be built from them."""

import posixpath
import tempfile
from collections.abc import Iterable
from pathlib import Path

from cann_bench_pkg.artifacts.wheel.python_sources import list_python_sources
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.build_inputs import list_build_inputs, load_project_for_all_socs
from cann_bench_pkg.project.config import (
    PYPROJECT_FILENAME,
    ProjectConfig,
    get_toml_table,
    load_config,
    read_pyproject,
)
from cann_bench_pkg.project.exclusion_note import describe_exclusions
from cann_bench_pkg.project.file_filter import Exclusion, is_within_directory
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.project.project_files import (
    FileListing,
    FileSelection,
    ProjectFiles,
    is_outside_root,
    normalize_path,
)
from cann_bench_pkg.util.file_tree import Directory, File, Tree, TreeEntry, write_tree
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.util.tree_paths import list_parent_paths


def collect_sdist_tree(
    sdist_root: Path, config: ProjectConfig, output_directory: Path
) -> tuple[Tree, list[str]]:
    """Return the contents without PKG-INFO, and notes for the user.

    `config.root` is below `sdist_root` if the `project` key is set.
    """
    if not config.root.is_relative_to(sdist_root):
        raise _create_outside_root_error(sdist_root, [str(config.root)])
    prefix = normalize_path(str(config.root.relative_to(sdist_root)))
    listing, directories = _list_project(config, prefix)
    if prefix:
        listing.add_results(
            result
            for result in ProjectFiles(sdist_root, FileSelection()).walk_path("")
            if not is_within_directory(_get_path(result), prefix)
        )
    listing.paths.update(_list_frontend_inputs(sdist_root))
    if outside_paths := sorted(filter(is_outside_root, listing.paths)):
        raise _create_outside_root_error(sdist_root, outside_paths)

    tree: dict[str, TreeEntry] = {
        path: File.from_path(sdist_root / path)
        for path in listing.paths
        if not _is_previous_output(sdist_root, path, output_directory)
    }
    for path in directories - list_parent_paths(tree) - {""}:
        if not is_outside_root(path):
            tree[path] = Directory()
    notes = describe_exclusions(sdist_root, listing, "the sdist")
    if notes:
        _verify_discovery(tree, notes)
    return tree, notes


def _list_project(config: ProjectConfig, prefix: str) -> tuple[FileListing, set[str]]:
    """Return the files, and the directories that must exist, with `prefix` before each path."""
    projects = load_project_for_all_socs(config)
    listing = _list_python_and_project_files(projects[0])
    inputs = {path for project in projects for path in list_build_inputs(project)}
    directories = {path for path in inputs if (config.root / path).is_dir()}
    input_files = inputs - directories - listing.paths
    # A path outside the project cannot be included, and the caller reports it.
    projects[0].files.require_files(
        (path for path in input_files if not is_outside_root(path)),
        "a build from the sdist",
        "If a source must not be built, list its path under `exclude`.",
    )
    directories.update(
        path
        for path in (*config.settings.search, *config.settings.exclude)
        if (config.root / path).is_dir()
    )

    def prefix_path(path: str) -> str:
        return normalize_path(posixpath.join(prefix, path))

    prefixed_listing = FileListing(
        set(map(prefix_path, listing.paths | input_files)),
        {Exclusion(prefix_path(item.path), item.reason) for item in listing.exclusions},
    )
    return prefixed_listing, set(map(prefix_path, directories))


def _list_python_and_project_files(project: Project) -> FileListing:
    listing = list_python_sources(project)
    listing.add_results(project.files.walk_path(""))
    listing.paths.add(PYPROJECT_FILENAME)
    return listing


def _list_frontend_inputs(sdist_root: Path) -> list[str]:
    """Return pyproject.toml and the in-tree build backend that it names."""
    build_system = get_toml_table(read_pyproject(sdist_root), "build-system")
    module_path = str(build_system.get("build-backend")).partition(":")[0].replace(".", "/")
    directories = build_system.get("backend-path")
    paths = [PYPROJECT_FILENAME]
    if isinstance(directories, list):
        paths += [normalize_path(f"{directory}/{module_path}.py") for directory in directories]
    return [path for path in paths if (sdist_root / path).is_file()]


def _get_path(result: str | Exclusion) -> str:
    return result.path if isinstance(result, Exclusion) else result


def _is_previous_output(sdist_root: Path, path: str, output_directory: Path) -> bool:
    is_archive = path.endswith((".tar.gz", ".whl", ".run"))
    return is_archive and (sdist_root / path).parent.resolve() == output_directory


def _verify_discovery(tree: Tree, notes: Iterable[str]) -> None:
    """Raise if the configuration refers to something that is excluded, such as an operator."""
    with tempfile.TemporaryDirectory(prefix="cannpkg-sdist-") as directory:
        write_tree(tree, Path(directory))
        try:
            load_project_for_all_socs(load_config(Path(directory)))
        except UsageError as error:
            raise UsageError(
                "\n".join([f"a build from the sdist would fail: {error}", *notes])
            ) from None


def _create_outside_root_error(sdist_root: Path, paths: Iterable[str]) -> UsageError:
    return UsageError(
        f"the build reads {format_truncated_list(paths)}, which an sdist cannot contain, because "
        f"it is outside {sdist_root}. Move it into the project, or build the wheel directly."
    )
