"""Recognizes cannpkg's own outputs in any directory that `--out`, `--logs` or `--junit` names.

That directory may also contain the user's files, so each file is recognized separately.
"""

import json
import os
import re
from contextlib import suppress

DIST_RECORD_FILE = ".cannpkg-record"
RELEASE_RECORD_FILE = "release.json"
CHECKSUM_FILE = "SHA256SUMS"
RESULTS_FILE = "result_devkit.txt"
CASE_NAMES_FILE = "devkit_cases.txt"
JUNIT_HEADER_PATTERN = re.compile(rb'<\?xml [^>]*>\n<testsuites [^>]*\bname="smoke" errors="0"')
LOG_NAME_SEPARATOR = ", in "
"""In the first line of a smoke log, it separates the name of the case from its directory."""

_HEADER_BYTES = 8192


def is_tool_output(path: str) -> bool:
    """Return whether `build`, `release` or `smoke` wrote the file or vendor tree at `path`."""
    directory, name = os.path.split(path)
    if name in (DIST_RECORD_FILE, RESULTS_FILE, CASE_NAMES_FILE):
        return True
    if name.endswith((".run", ".whl")) or name in (
        "set_env.sh",
        CHECKSUM_FILE,
        RELEASE_RECORD_FILE,
    ):
        return name in _list_dist_paths(directory) or name in _list_release_names(directory)
    if directory.endswith("/vendors"):
        recorded_paths = _list_dist_paths(os.path.dirname(directory))
        return any(item.startswith(f"vendors/{name}/") for item in recorded_paths)
    if name.endswith(".log"):
        case_name, separator, _ = os.fsdecode(_read_file(path)).partition(LOG_NAME_SEPARATOR)
        return bool(separator) and path.endswith(f"/{case_name}.log")
    return name.endswith(".xml") and JUNIT_HEADER_PATTERN.match(_read_file(path)) is not None


def _list_dist_paths(directory: str) -> list[str]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return list(map(str, json.loads(_read_file(f"{directory}/{DIST_RECORD_FILE}", -1))[1]))
    return []


def _list_release_names(directory: str) -> list[str]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        record = json.loads(_read_file(f"{directory}/{RELEASE_RECORD_FILE}", -1))
        if os.fsencode(RELEASE_RECORD_FILE) in _read_file(f"{directory}/{CHECKSUM_FILE}"):
            return [*record["artifacts"], RELEASE_RECORD_FILE, CHECKSUM_FILE]
    return []


def _read_file(path: str, byte_count: int = _HEADER_BYTES) -> bytes:
    """Return b"" unless `path` is a readable regular file."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as stream:
            return stream.read(byte_count)
    return b""
