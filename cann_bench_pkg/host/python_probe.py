"""Runs an interpreter to get its description, and reuses that until its environment changes."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Protocol

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.processes import capture_output, describe_exit_status
from cann_bench_pkg.util.templates import read_template

MINIMUM_VERSION = (3, 8)
"""The oldest target interpreter. Code that runs on the target is written for it."""
PROBE_TIMEOUT_SECONDS = 30

_OUTPUT_PREFIX = "cannpkg-probe="
_PACKAGES = ("torch", "torch_npu", "pip")
# A file that changed more recently could change again within one tick of the file system's clock.
_MINIMUM_AGE_NS = 2 * 10**9


class RecordStore(Protocol):
    def get_record(self, name: str) -> bytes | None: ...

    def put_record(self, name: str, body: bytes) -> None: ...


@dataclass(frozen=True)
class PythonInfo:
    version: str
    """Such as `3.11.7`."""
    executable: str
    """Its `sys.executable`, which differs from the selected path if that is a wrapper script."""
    prefix: str
    extension_suffix: str
    is_free_threaded: bool
    include_directories: Sequence[str]
    import_directories: Sequence[str]
    site_directories: Sequence[str]
    package_directories: Mapping[str, str]
    """The directory of each of torch, torch_npu and pip that is installed."""


def load_python_info(executable: str, label: str, records: RecordStore | None) -> PythonInfo:
    """Return the description of `executable`. Error messages refer to it as `label`."""
    script = read_template("target/probe.py")
    if records is None:
        return _run_probe(executable, label, script)

    record_name = _build_record_name(executable, script)
    if record := records.get_record(record_name):
        fields, signatures = json.loads(record)
        if all(_read_signature(path) == signature for path, signature in signatures.items()):
            return PythonInfo(**fields)

    newest_allowed_ns = time.time_ns() - _MINIMUM_AGE_NS
    info = _run_probe(executable, label, script)
    signatures = {path: _read_signature(path) for path in _list_dependencies(info)}
    is_stable = all(
        signature[0] < newest_allowed_ns for signature in signatures.values() if signature
    )
    # A wrapper, such as a pyenv shim, chooses its interpreter from inputs that are unknown here.
    if is_stable and info.executable == executable:
        records.put_record(record_name, json.dumps([asdict(info), signatures]).encode())
    return info


def _run_probe(executable: str, label: str, script: str) -> PythonInfo:
    def build_error(problem: str) -> CannpkgError:
        return CannpkgError(
            f"the target interpreter {label} {problem}",
            advice="Select another with --python or CANNPKG_PYTHON.",
            options=["--python"],
        )

    argv = [executable, "-B", "-c", script, _OUTPUT_PREFIX, *_PACKAGES]
    try:
        captured = capture_output(argv, PROBE_TIMEOUT_SECONDS)
    except OSError as error:
        raise build_error(f"cannot be started: {error.strerror}") from None
    status = captured.status
    if status is None:
        raise build_error(f"did not respond in {PROBE_TIMEOUT_SECONDS} s")
    text = captured.output.decode(errors="replace")
    _, prefix, result = text.rpartition(f"\n{_OUTPUT_PREFIX}")
    requirement = "Python {}.{} or later".format(*MINIMUM_VERSION)
    if status or not prefix:
        last_line = text.strip().rpartition("\n")[2].strip() or "no output"
        outcome = f"it {describe_exit_status(status)} ({last_line})"
        raise build_error(f"is not a working {requirement}: {outcome}")
    info = PythonInfo(**json.loads(result.partition("\n")[0]))
    if tuple(map(int, info.version.split("."))) < MINIMUM_VERSION:
        raise build_error(f"is Python {info.version}, not {requirement}")
    return info


def _build_record_name(executable: str, script: str) -> str:
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("PYTHON") or name == "HOME"
    }
    # Relative entries depend on the working directory.
    search_path = variables.get("PYTHONPATH")
    directories = list(map(os.path.abspath, search_path.split(":"))) if search_path else []
    return json.dumps([executable, script, _PACKAGES, variables, directories], sort_keys=True)


def _list_dependencies(info: PythonInfo) -> Iterator[str]:
    """Yield the paths that `info` depends on. Installing a package changes its parent directory."""
    yield info.executable
    yield f"{info.prefix}/pyvenv.cfg"
    yield from info.package_directories.values()
    yield from info.import_directories
    for directory in info.site_directories:
        yield directory
        with suppress(OSError):
            for name in os.listdir(directory):
                if name.endswith((".pth", ".start")):
                    yield f"{directory}/{name}"


def _read_signature(path: str) -> list[int] | None:
    """Return the ctime, inode and size of `path`, or None if it does not exist."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_ino, status.st_size]
