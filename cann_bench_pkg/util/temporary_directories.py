"""Selects a directory for temporary programs and shared libraries."""

import os
import tempfile
from pathlib import Path

_SYSTEM_DIRECTORIES = (Path("/tmp"), Path("/var/tmp"))


def allows_execution(directory: Path) -> bool:
    """Return whether `directory` is writable, and its file system is not mounted `noexec`."""
    is_writable = os.path.isdir(directory) and os.access(directory, os.W_OK | os.X_OK)
    return is_writable and not os.statvfs(directory).f_flag & os.ST_NOEXEC


def select_temporary_directory(*fallback_directories: Path) -> Path:
    """Return the default temporary directory, unless only another one allows execution."""
    default_directory = Path(tempfile.gettempdir())
    home_directory = Path(os.path.expanduser("~"))
    candidates = (default_directory, *_SYSTEM_DIRECTORIES, *fallback_directories, home_directory)
    return next(filter(allows_execution, candidates), default_directory)
