import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.artifacts.installer.support import VENDOR, Shell, create_shell, make_package
from tests.support import run_program


@pytest.fixture(scope="session")
def public_directory():
    """A directory that other users can be given access to, unlike pytest's tmp_path."""
    with tempfile.TemporaryDirectory(prefix="cannpkg-test-") as directory:
        yield Path(directory)


@pytest.fixture(scope="session")
def package_v1(public_directory):
    return make_package(public_directory / "v1", version="1")


@pytest.fixture(scope="session")
def package_v2(public_directory):
    return make_package(public_directory / "v2", version="2")


@pytest.fixture(scope="session")
def package_v3(public_directory):
    return make_package(public_directory / "v3", version="3")


@pytest.fixture(scope="session")
def busybox(public_directory):
    """busybox's shell, with only busybox's applets on PATH."""
    bin_directory = public_directory / "busybox"
    bin_directory.mkdir()
    program = shutil.which("busybox")
    for applet in {*run_program(program, "--list").stdout.split()} - {"flock"}:
        (bin_directory / applet).symlink_to(program)
    return Shell((bin_directory / "sh",), str(bin_directory))


@pytest.fixture(params=["dash", "bash", "busybox"])
def shell(request, busybox):
    return busybox if request.param == "busybox" else create_shell(request.param)


@pytest.fixture(params=["coreutils", "busybox"])
def toolset_shell(request, busybox):
    """One shell for each implementation of the standard utilities."""
    return busybox if request.param == "busybox" else create_shell("dash")


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "prefix"


@pytest.fixture
def vendor_directory(prefix):
    return prefix / "vendors" / VENDOR


@dataclass(frozen=True)
class UnprivilegedUser:
    directory: Path

    def wrap_shell(self, shell):
        if os.getuid():
            return shell
        return shell.with_wrapper("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")

    def take_ownership(self):
        if not os.getuid():
            run_program("chown", "-R", "65534:65534", self.directory)


@pytest.fixture
def unprivileged_user(public_directory):
    run_program("chmod", "-R", "a+rX", public_directory)
    unprivileged_user = UnprivilegedUser(Path(tempfile.mkdtemp(dir=public_directory)))
    unprivileged_user.take_ownership()
    return unprivileged_user


@dataclass(frozen=True)
class MountNamespace:
    pid: int

    def wrap_shell(self, shell):
        return shell.with_wrapper(
            "nsenter", f"--target={self.pid}", "-U", "-m", "--preserve-credentials"
        )

    def get_external_path(self, path):
        return Path(f"/proc/{self.pid}/root{path}")


@pytest.fixture
def mount_filesystem():
    """Return a function that mounts a file system in a new, private mount namespace."""
    processes = []

    def mount_filesystem(*arguments):
        script = 'mount "$@" && echo mounted && exec cat'
        process = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        processes.append(process)
        assert process.stdout.readline(), "the tests need user and mount namespaces"
        return MountNamespace(process.pid)

    yield mount_filesystem
    for process in processes:
        process.communicate()
