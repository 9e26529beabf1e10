"""Files as values: content with its digest, and file trees that need not exist on disk."""

import hashlib
import io
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from cann_bench_pkg.util.nesting import enforce_path_depth

_CHUNK_BYTES = 1 << 20
_HEADER_BYTES = 20


@dataclass(frozen=True, slots=True)
class File:
    """File content. `source` is the bytes, or the path of a file that must not change."""

    sha256: str
    size: int
    source: Path | bytes = field(compare=False, repr=False)
    executable: bool = False

    @classmethod
    def from_content(cls, content: bytes | str, *, executable: bool = False) -> Self:
        data = content.encode() if isinstance(content, str) else content
        return cls(hashlib.sha256(data).hexdigest(), len(data), data, executable)

    @classmethod
    def from_path(cls, path: Path) -> Self:
        digest = hashlib.sha256()
        size = 0
        with open(path, "rb", buffering=0) as stream:
            stat = os.fstat(stream.fileno())
            while chunk := stream.read(min(stat.st_size + 4096, _CHUNK_BYTES)):
                digest.update(chunk)
                size += len(chunk)
        return cls(digest.hexdigest(), size, path, bool(stat.st_mode & 0o100))

    def read_bytes(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    def open_binary(self) -> BinaryIO:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")

    def read_header(self) -> bytes:
        """Return enough leading bytes to identify a script, or an ELF file and its architecture."""
        if isinstance(self.source, bytes):
            return self.source[:_HEADER_BYTES]
        with open(self.source, "rb", buffering=0) as stream:
            return stream.read(_HEADER_BYTES)

    def write_to(self, path: Path) -> None:
        """Write a copy, never a link, so that a change to `path` cannot affect `source`."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(self.source, bytes):
            path.write_bytes(self.source)
        else:
            shutil.copyfile(self.source, path)
        if self.executable:
            make_executable(path)


@dataclass(frozen=True, slots=True)
class Symlink:
    target: str


@dataclass(frozen=True, slots=True)
class Directory:
    """An empty directory. Other directories are implied by the paths of their entries."""


type TreeEntry = File | Symlink | Directory
type Tree = Mapping[str, TreeEntry]
"""Entries by relative POSIX path."""


def read_tree(
    directory: Path, is_skipped: Callable[[str], bool] | None = None
) -> dict[str, TreeEntry]:
    """Read `directory` recursively, in sorted order, without following symlinks.

    An entry is not read if `is_skipped` returns true for its relative path.
    """

    def iter_entries(prefix: str) -> Iterator[tuple[str, TreeEntry]]:
        with os.scandir(directory / prefix) as listing:
            children = sorted(listing, key=lambda child: child.name)
        if is_skipped:
            children = [child for child in children if not is_skipped(prefix + child.name)]
        if prefix and not children:
            yield prefix.removesuffix("/"), Directory()
        for child in children:
            path = prefix + child.name
            enforce_path_depth(path, directory)
            if child.is_symlink():
                yield path, Symlink(os.readlink(child))
            elif child.is_dir():
                yield from iter_entries(f"{path}/")
            elif child.is_file():
                yield path, File.from_path(Path(child))
            else:
                raise OSError(f"{child.path} is not a regular file, directory or symlink")

    return dict(iter_entries(""))


def write_tree(tree: Tree, directory: Path) -> None:
    for name, entry in tree.items():
        path = directory / name
        if isinstance(entry, File):
            entry.write_to(path)
        elif isinstance(entry, Symlink):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(entry.target)
        else:
            path.mkdir(parents=True, exist_ok=True)


def make_executable(path: Path) -> None:
    """Add execute permission wherever `path` has read permission."""
    mode = path.stat().st_mode
    path.chmod(mode | (mode & 0o444) >> 2)


def prefix_paths(directory: str, tree: Tree) -> dict[str, TreeEntry]:
    return {f"{directory}/{name}": entry for name, entry in tree.items()}


def get_subtree(directory: str, tree: Tree) -> Tree:
    prefix = f"{directory}/" if directory else ""
    return {path[len(prefix) :]: entry for path, entry in tree.items() if path.startswith(prefix)}
