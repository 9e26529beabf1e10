"""Small vendor trees, and helpers that run installers and inspect the result."""

import os
import random
import shutil
import stat
import struct
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.pack import PackRequest, pack_vendor_tree
from cann_bench_pkg.util.file_tree import Directory, read_tree
from tests.support import run_program, write_files, write_script

VENDOR = "demo_ops"
TBE = "op_impl/ai_core/tbe"
HOST_ARCH = os.uname().machine
OTHER_ARCH = "aarch64" if HOST_ARCH == "x86_64" else "x86_64"
GENERATED_PATHS = {
    "set_env.sh",
    "bin/set_env.bash",
    "scripts/uninstall.sh",
    "cannpkg.json",
    "cxx_abi_0/lib",
    "cxx_abi_1/lib",
}


def build_fake_library(seed, size=2000, arch=HOST_ARCH):
    machine = struct.pack("<HH", 3, {"x86_64": 62, "aarch64": 183}[arch])
    return b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + machine + random.Random(seed).randbytes(size)


def build_vendor_files(version="1", socs=("ascend910b",), arch=HOST_ARCH):
    files = {
        "version.info": "custom_opp_compiler_version=9.1.0\n",
        "op_api/lib/libcust_opapi.so": build_fake_library(version, arch=arch),
        "op_api/include/aclnn_add.h": f"// version {version}\n",
        f"op_proto/inc/only_in_{version}.h": version,
    }
    for soc in socs:
        files[f"{TBE}/config/{soc}/aic-{soc}-ops-info.json"] = '{"Add": {}, "Abs": {}}'
        files[f"{TBE}/kernel/config/{soc}/binary_info_config.json"] = "{}"
        for index in range(4):
            files[f"{TBE}/kernel/{soc}/add/Add_{index}.o"] = f"{version} {index} " * 100
    return files


@dataclass(frozen=True)
class Package:
    source: Path
    path: Path

    @property
    def entries(self):
        return read_vendor_entries(self.source)


def make_package(directory, files=None, *, version="1", vendor=VENDOR, **request_fields):
    """Pack `files`, together with the existing files in `directory`/vendors/`vendor`."""
    source = write_files(directory / "vendors" / vendor, files or build_vendor_files(version))
    defaults = {"name": "demo", "description": "", "compression": "gzip", "kind": "run"}
    request = PackRequest(
        source, version=version, output_directory=directory, **defaults | request_fields
    )
    path = pack_vendor_tree(request)
    return Package(source, path)


def write_official_tree(prefix):
    """Simulate the official installer: write a plain directory that is partly read-only."""
    files = {
        **build_vendor_files("0"),
        "scripts/uninstall.sh": "exit 1\n",
        "bin/set_env.bash": ":\n",
    }
    vendor_directory = write_files(prefix / "vendors" / VENDOR, files)
    (vendor_directory / "scripts").chmod(0o550)
    return vendor_directory


def read_vendor_entries(vendor_directory):
    """Return the entries that cannpkg did not generate, or None if the directory is missing."""
    if not vendor_directory.exists():
        return None
    entries = read_tree(vendor_directory)
    return {path: entry for path, entry in entries.items() if path not in GENERATED_PATHS}


def take_snapshot(directory):
    """Return the mode and content of every path below `directory`, including hidden ones."""
    entries = read_tree(directory)
    return {
        path: (path.lstat().st_mode, entries.get(str(path.relative_to(directory)), Directory()))
        for path in directory.rglob("*")
    }


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def read_load_priority(prefix):
    return (prefix / "vendors/config.ini").read_text().removeprefix("load_priority=").strip()


@dataclass(frozen=True)
class Shell:
    argv: tuple
    search_path: str
    """The value of PATH."""

    def run_command(self, *arguments, env=None, **options):
        return run_program(
            *self.argv, *arguments, env={"PATH": self.search_path, **(env or {})}, **options
        )

    def run_installer(self, package, prefix, *flags, **options):
        return self.run_command(package.path, f"--install-path={prefix}", *flags, **options)

    def install_in_opp(self, package, opp_directory, *flags, **options):
        opp_directory.mkdir(exist_ok=True)
        return self.run_command(
            package.path, *flags, env={"ASCEND_OPP_PATH": opp_directory}, **options
        )

    def with_path_prefix(self, directory):
        return Shell(self.argv, f"{directory}:{self.search_path}")

    def with_wrapper(self, *wrapper):
        """Return the same shell, started through a program such as `prlimit`."""
        return Shell((shutil.which(wrapper[0]), *wrapper[1:], *self.argv), self.search_path)


def create_shell(name):
    return Shell((shutil.which(name),), os.environ["PATH"])


def write_tool(directory, name, script):
    return write_script(directory / name, script).parent


DASH = create_shell("dash")
