"""Helpers that inject defects into a package and collect the audit's findings."""

import json
import platform
import shutil
import zipfile

from cann_bench_pkg.artifacts.shell_scripts import strip_install_location
from cann_bench_pkg.artifacts.wheel.metadata import build_record_file
from cann_bench_pkg.audit.report import check_paths
from cann_bench_pkg.util.file_tree import File, read_tree
from cann_bench_pkg.vendor_tree.layout import MANIFEST, TBE_DIRECTORY
from cann_bench_pkg.vendor_tree.manifest import parse_manifest, serialize_manifest
from tests.support import run_program

SOC = "ascend910_93"
ARCH = platform.machine()
API_LIBRARY = "op_api/lib/libcust_opapi.so"
TILING_LIBRARY = f"{TBE_DIRECTORY}/op_tiling/lib/linux/{ARCH}/libcust_opmaster_rt2.0.so"
PROTO_LIBRARY = f"op_proto/lib/linux/{ARCH}/libcust_opsproto_rt2.0.so"
OPS_INFO = f"{TBE_DIRECTORY}/config/{SOC}/aic-{SOC}-ops-info.json"
KERNEL_DIRECTORY = f"{TBE_DIRECTORY}/kernel/{SOC}"
INDEX_DIRECTORY = f"{TBE_DIRECTORY}/kernel/config/{SOC}"
SUMMARY_INDEX = f"{INDEX_DIRECTORY}/binary_info_config.json"

# The `e_machine` field of an ELF header.
E_MACHINE_OFFSET = 18
EM_X86_64 = 62
EM_AARCH64 = 183


def list_finding_codes(*paths):
    return [finding.code for finding in check_paths(paths).findings]


def get_kernel_path(vendor, suffix=".o"):
    return min((vendor / KERNEL_DIRECTORY / "cumprod").glob(f"*{suffix}"))


def compile_library(path, code="", *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    run_program("gcc", "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", path, *flags, input=code)
    return path


def generate_importing_source(*symbols):
    """Generate C source that imports `symbols`, without headers that take seconds to parse."""
    return "".join(f"void {name}(void); void use{name}(void) {{ {name}(); }}" for name in symbols)


def edit_json(path, modify):
    value = json.loads(path.read_text())
    modify(value)
    path.write_text(json.dumps(value))


def replace_bytes(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def switch_architecture(path):
    data = bytearray(path.read_bytes())
    other_machines = {EM_X86_64: EM_AARCH64, EM_AARCH64: EM_X86_64}
    data[E_MACHINE_OFFSET] = other_machines[data[E_MACHINE_OFFSET]]
    path.write_bytes(data)


def remove_kernels(vendor):
    shutil.rmtree(vendor / KERNEL_DIRECTORY / "cumprod")
    (vendor / INDEX_DIRECTORY / "cumprod.json").unlink()
    edit_json(vendor / SUMMARY_INDEX, lambda index: index.pop("Cumprod"))


def remove_operator(vendor):
    remove_kernels(vendor)
    edit_json(vendor / OPS_INFO, lambda ops_info: ops_info.pop("Cumprod"))


def regenerate_manifest(vendor):
    """Update the manifest to match the files, as if the build had produced the defect."""
    metadata = parse_manifest((vendor / MANIFEST).read_bytes()).metadata
    tree = {
        path: strip_install_location(path, entry) if isinstance(entry, File) else entry
        for path, entry in read_tree(vendor).items()
    }
    serialize_manifest(tree, metadata).write_to(vendor / MANIFEST)


def write_wheel(directory, wheel_path, *, update_record=True, mode=0o644):
    """Zip the unpacked wheel in `directory` to `wheel_path`."""
    files = {path: entry for path, entry in read_tree(directory).items() if isinstance(entry, File)}
    if update_record:
        (record_path,) = (path for path in files if path.endswith(".dist-info/RECORD"))
        recorded_files = {path: file for path, file in files.items() if path != record_path}
        files[record_path] = build_record_file(recorded_files, record_path)
    with zipfile.ZipFile(wheel_path, "w") as archive:
        for path, file in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = mode << 16
            archive.writestr(member, file.read_bytes())
    return wheel_path
