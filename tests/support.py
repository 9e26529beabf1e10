"""What the tests share: the real command, and the published wheels."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

CHECKOUT = Path(__file__).resolve().parent.parent
SAMPLE = CHECKOUT / "examples/cann_bench"
CANNPKG = (sys.executable, "-m", "cann_bench_pkg")
TARGET_PYTHON = Path(os.environ.get("TEST_TARGET_PYTHON") or CHECKOUT / ".venv-target/bin/python")
"""A Python older than cannpkg's, with torch and NumPy. CANNPKG_PYTHON names it in every test."""
TARGET_SITE_PACKAGES = next(TARGET_PYTHON.parents[1].glob("lib/python*/site-packages"), None)


def run_program(*argv, status=0, env=None, timeout=900, **options):
    """Run a program with extra variables, and assert its exit status unless `status` is None."""
    completed = subprocess.run(
        [str(argument) for argument in argv],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    assert status in (None, completed.returncode), (
        f"{argv} exited with {completed.returncode}\n{completed.stdout}\n{completed.stderr}"
    )
    return completed


def run_cannpkg(*args, env=None, **options):
    """Run this checkout's cannpkg. No input may ever end in a traceback."""
    completed = run_program(*CANNPKG, *args, env={"PYTHONPATH": CHECKOUT, **(env or {})}, **options)
    assert "Traceback (most recent call last)" not in completed.stderr, completed.stderr
    return completed


def run_git(directory, *args):
    """Run git with a fixed identity, and return its standard output."""
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return run_program("git", "-C", directory, *identity, *args).stdout


def write_files(directory, files):
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def write_script(path, body):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)
    return path


def write_logging_compiler(path, quoted_log_path):
    """A wrapper of g++ that logs each call, except the queries that compile and link nothing."""
    log_command = f'printf "%s\\n" "$*" >>{quoted_log_path}'
    queries = '*" /dev/null"* | *-Wl,--version'
    return write_script(path, f'case "$*" in {queries}) ;; *) {log_command} ;; esac\nexec g++ "$@"')


def create_virtual_environment(directory):
    """An empty environment of the target's version. Returns its interpreter and site-packages."""
    run_program(TARGET_PYTHON, "-m", "venv", "--without-pip", directory)
    return directory / "bin/python", next(directory.glob("lib/python*/site-packages"))


def copy_checkout(directory):
    """As a fresh clone would be."""
    ignored_files = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "dist", "tests"
    )
    return shutil.copytree(CHECKOUT, directory, symlinks=True, ignore=ignored_files)


@contextmanager
def hold_file_lock(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class PublishedWheel:
    """A wheel from the package index, kept outside the checkout and never installed."""

    requirement: str
    sha256: str
    vendor_path: str

    @property
    def directory(self):
        return platformdirs.user_cache_path("cannpkg-tests") / self.sha256[:16]

    @property
    def wheel(self):
        with hold_file_lock(self.directory / "lock"):
            if not (self.directory / "ready").exists():
                self._download_wheel()
        return next(self.directory.glob("*.whl"))

    @property
    def vendor(self):
        """The unpacked vendor tree. Copy it before changing anything."""
        return self.wheel.parent / "unpacked" / self.vendor_path

    def _download_wheel(self):
        run_program(
            *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
            *("--python-version=3.11", "--platform=manylinux_2_34_x86_64"),
            *("--platform=manylinux2014_x86_64", "--dest", self.directory, self.requirement),
        )
        (wheel,) = self.directory.glob("*.whl")
        assert hashlib.sha256(wheel.read_bytes()).hexdigest() == self.sha256, wheel
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.directory / "unpacked")
        (self.directory / "ready").touch()


VLLM_ASCEND = PublishedWheel(
    "vllm-ascend==0.23.0",
    "4f0d25d3b6d8ae85753b53d4bd8d910418865baf413fa779b87012ad1a4a3f87",
    "vllm_ascend/_cann_ops_custom/vendors/custom_transformer",
)
MX_DRIVING = PublishedWheel(
    "mx-driving==26.2.0.post2",
    "e16254c20b7f545db6c53165d74e60ec56f06fbd0939a699c3a01941d1505da1",
    "mx_driving/packages/vendors/customize",
)
