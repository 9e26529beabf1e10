"""Patterns that name whole directory trees as one external input, such as `/cann/{asc,include}/**`.

A pattern is accepted wherever the path of an external file is.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

_CONTENT_SUFFIX = "}/**"
_LISTING_SUFFIX = "/** (names)"


def format_content_pattern(root: str | Path, subdirectories: Iterable[str]) -> str:
    """Name the paths and contents of all files in `subdirectories`, whose names have no comma."""
    return f"{root}/{{{','.join(subdirectories)}{_CONTENT_SUFFIX}"


def format_listing_pattern(directory: str) -> str:
    """Name the paths of all files in `directory`, without their contents."""
    return directory + _LISTING_SUFFIX


def is_content_pattern(path: str) -> bool:
    return path.endswith(_CONTENT_SUFFIX)


def is_listing_pattern(path: str) -> bool:
    return path.endswith(_LISTING_SUFFIX)


@dataclass(frozen=True)
class DirectoryListing:
    path: str
    first_path: str
    """The path by which this directory was first reached. Only that listing has its files."""
    files: list[os.DirEntry[str]]
    """Sorted by name. Their `stat` method works only until the next listing is requested."""


def walk_pattern(pattern: str) -> Iterator[DirectoryListing]:
    """Yield the directories of `pattern` in a fixed order, following symlinks."""
    if is_listing_pattern(pattern):
        pending_paths = [pattern.removesuffix(_LISTING_SUFFIX)]
    else:
        root, _, names = pattern.removesuffix(_CONTENT_SUFFIX).rpartition("/{")
        pending_paths = [f"{root}/{name}" for name in names.split(",")]
    first_paths: dict[tuple[int, int], str] = {}
    while pending_paths:
        path = pending_paths.pop()
        try:
            # A `stat` relative to a descriptor does not resolve the directory's symlinks again.
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            continue
        try:
            stat = os.fstat(descriptor)
            listing = DirectoryListing(
                path, first_paths.setdefault((stat.st_dev, stat.st_ino), path), []
            )
            entries = os.scandir(descriptor) if listing.first_path == path else ()
            for entry in sorted(entries, key=attrgetter("name")):
                try:
                    if entry.is_file():
                        listing.files.append(entry)
                    elif entry.is_dir() and entry.name != "__pycache__":
                        pending_paths.append(f"{path}/{entry.name}")
                except OSError:  # A symlink that refers to itself.
                    continue
            yield listing
        finally:
            os.close(descriptor)
