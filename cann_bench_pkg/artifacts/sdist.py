"""A project's source distribution: an archive of its files, with PKG-INFO."""

import gzip
import tarfile
from pathlib import Path

from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from cann_bench_pkg.artifacts.reproducible import get_archive_timestamp
from cann_bench_pkg.artifacts.sdist_contents import collect_sdist_tree
from cann_bench_pkg.artifacts.wheel.metadata import normalize_distribution_name
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import ProjectConfig
from cann_bench_pkg.project.git_ignore import SDIST_MARKER
from cann_bench_pkg.util.file_tree import File


def write_sdist(
    project_root: Path, config: ProjectConfig, output_directory: Path
) -> tuple[Path, list[str]]:
    """Return the path of the sdist, and notes for the user."""
    stem = f"{normalize_distribution_name(config.name)}-{Version(config.version)}"
    pkg_info = _build_pkg_info(config)
    tree, notes = collect_sdist_tree(project_root.resolve(), config, output_directory.resolve())

    sdist_path = output_directory / f"{stem}.tar.gz"
    with (
        gzip.GzipFile(sdist_path, "wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, entry in sorted({**tree, SDIST_MARKER: pkg_info}.items()):
            member = tarfile.TarInfo(f"{stem}/{name}")
            member.mtime = get_archive_timestamp()
            if isinstance(entry, File):
                member.size = entry.size
                member.mode = 0o755 if entry.executable else 0o644
                with entry.open_binary() as content:
                    archive.addfile(member, content)
            else:
                member.type = tarfile.DIRTYPE
                member.mode = 0o755
                archive.addfile(member)
    return sdist_path, notes


def _build_pkg_info(config: ProjectConfig) -> File:
    project_table = dict(config.pyproject["project"])
    dynamic_fields = project_table.pop("dynamic", ())
    try:
        metadata = StandardMetadata.from_pyproject({"project": project_table}, config.root)
    except ConfigurationError as error:
        raise UsageError(f"{config.root / 'pyproject.toml'}: {error}") from None
    if dynamic_fields:
        # Since metadata version 2.2, a field that is absent here must be absent from the wheel.
        metadata.metadata_version = "2.1"
        metadata.dynamic_metadata = []
    else:
        # A wheel with an extension also requires the torch version that it was built with.
        metadata.dynamic_metadata = ["Requires-Dist"]
    return File.from_content(bytes(metadata.as_rfc822()))
