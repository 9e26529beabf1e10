"""Creates a fake CANN root, configures its programs and reads their call logs."""

import json
import platform
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.soc import SOCS
from cann_bench_pkg.toolkit.cpu.headers import load_host_headers
from cann_bench_pkg.toolkit.cpu.kernel_headers import load_kernel_headers
from cann_bench_pkg.vendor_tree.kernel_keys import DTYPES, FORMATS
from tests.fake_cann.projects import read_recorded_flags
from tests.support import (
    VLLM_ASCEND,
    run_program,
    write_files,
    write_logging_compiler,
    write_script,
)

NATIVE_DIRECTORY = f"{platform.machine()}-linux"

_PACKAGE_DIRECTORY = Path(__file__).parent
_OPC_GENERATOR_DIRECTORY = "tools/op_project_templates/ascendc/customize/cmake/util"
_ASC_OPC_GENERATOR_DIRECTORY = f"{NATIVE_DIRECTORY}/tikcpp/ascendc_kernel_cmake/fwk_modules/util"
_VERSION_FILES = frozendict(
    {
        "8.1": "Version=7.7.0.1.238\nversion_dir=8.1.RC1\n",
        "8.5": "Version=8.5.0\nversion_dir=cann\n",
        "9.1": "Version=9.1.0\nversion_dir=cann\n",
    }
)
_EMPTY_LIBRARIES = ("ascendcl", "exe_graph", "graph", "opapi", "platform", "runtime")
_SET_ENV_TEMPLATE = """\
export ASCEND_HOME_PATH={root} ASCEND_OPP_PATH={root}/opp FAKE_CANN_SOURCED={root}
export PATH={root}/bin:{root}/compiler/ccec_compiler/bin:$PATH
export PYTHONPATH={root}/python/site-packages:$PYTHONPATH
export LD_LIBRARY_PATH={root}/lib64:$LD_LIBRARY_PATH
export ASCEND_CUSTOM_OPP_PATH={root}/opp/vendors/installed:$ASCEND_CUSTOM_OPP_PATH
"""
_GENERATOR_TEMPLATE = """\
import os, sys
sys.path.append({tools_directory!r})
import generator

def write_scripts(cfgfile, cfgs, dirs, ops=None, op_compile_option=None{extra_parameter}):
    {extra_statement}
    generator.write_scripts({root!r}, {driver!r}, cfgfile, cfgs, dirs)
"""


@dataclass(frozen=True)
class FakeCann:
    root: Path

    @property
    def env(self):
        """Variables that select this toolkit and log the host compiler's calls."""
        return {"ASCEND_HOME_PATH": self.root, "CXX": shlex.quote(f"{self.root}/bin/logged-c++")}

    def configure(self, **settings):
        """Change the behavior of the fake programs. No setting affects a cache key.

        - `delay`: the mean compile time of a kernel, in seconds. `uneven` varies it by kernel.
        - `year`: the copyright year in adapters.
        - `python`: the only interpreter that the generator and the driver accept.
        - `failure_modes`: maps a tool, or `"opc <Type>"`, to an injected failure. Every tool has
          `fail` and `no-output`. op_build and opc also have `truncate`. opc also has
          `compile-error`, `truncate-json`, `wrong-name`, `kill`, `no-tiling-library`,
          `import-error` and `no-tiling-key`.
        """
        path = self.root / "fake_cann.json"
        previous_settings = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(previous_settings | settings))

    def install_vendor(self, vendor_directory):
        """Copy a vendor tree into `opp/vendors` and register it, as a `.run` installer does."""
        vendors = self.root / "opp/vendors"
        shutil.copytree(vendor_directory, vendors / vendor_directory.name)
        write_files(vendors, {"config.ini": f"load_priority={vendor_directory.name}\n"})

    def take_calls(self, tool=None):
        """Clear the call logs, and return the calls to `tool`, or to all tools.

        The tools are `opc`, `op_build`, `generator`, `bisheng` and `c++`. Each call has the keys
        `tool` and `argv`, and all except those of `c++` have `start` and `end`. Calls of `opc`
        also have `op`, `name`, `soc`, `flags` and `delay`.
        """
        tool_log = self.root / "calls.jsonl"
        compiler_log = self.root / "c++.log"
        calls = [json.loads(line) for line in tool_log.read_text().splitlines()]
        for line in compiler_log.read_text().splitlines():
            calls.append({"tool": "c++", "argv": line.split()})
        tool_log.write_text("")
        compiler_log.write_text("")
        return [call for call in calls if tool in (None, call["tool"])]


def make_toolkit(root, release="9.1", *, replay=False, set_env=True, **settings):
    """Create a fake CANN 8.1, 8.5 or 9.1 at `root`. `settings` go to `FakeCann.configure`."""
    version = f"{_VERSION_FILES[release]}timestamp=20250428_203017761\n"
    write_files(root, {"compiler/version.info": version, "calls.jsonl": "", "c++.log": ""})
    write_files(root, {"opp/version.info": version})
    chips = [soc.opc_chip for soc in SOCS if soc.name != "ascend950" or release == "9.1"]
    write_files(
        root / NATIVE_DIRECTORY / "data/platform_config", {f"{chip}.ini": "" for chip in chips}
    )
    if set_env:
        script_path = f"{NATIVE_DIRECTORY}/script/set_env.sh" if release == "8.1" else "set_env.sh"
        write_files(root, {script_path: _SET_ENV_TEMPLATE.format(root=shlex.quote(str(root)))})
    _write_headers(root, release)
    _write_programs(root, release)
    _write_libraries(root / "lib64", release)
    if release != "8.1":
        _write_opbase(root, release)

    toolkit = FakeCann(root)
    defaults = {"delay": 0, "uneven": False, "year": None, "python": None, "failure_modes": {}}
    toolkit.configure(
        release=release,
        driver="opc" if release == "8.1" else "asc_opc",
        set_env=set_env,
        cannpkg_python=sys.executable,
        recorded_vendor=str(VLLM_ASCEND.vendor) if replay else None,
        recorded_flags=read_recorded_flags() if replay else None,
        dtypes={name: dtype.number for name, dtype in DTYPES.items()},
        formats=FORMATS,
        device_headers=[*load_kernel_headers().files, *load_host_headers().files],
        **(defaults | settings),
    )
    return toolkit


def _write_headers(root, release):
    """Write the CPU toolkit's host headers, with tiling data that lists its fields as in CANN."""
    include_directory = root / "include"
    headers = load_host_headers().files
    for name, file in headers.items():
        if f"op_common/{name}" in headers or f"op_common/op_host/{name}" in headers:
            continue  # CANN has opbase's headers only below op_common.
        is_opbase = name.startswith("op_common/")
        directory = _get_opbase_parent(root, release) if is_opbase else include_directory
        content = file.read_bytes()
        if content.startswith(b"#include <cannpkg/"):
            # The CPU toolkit force-includes prelude.h. Here each forwarding header includes it.
            content = b"#include <cannpkg/prelude.h>\n" + content
        write_files(directory, {name: content})
    shutil.copytree(_PACKAGE_DIRECTORY / "include", include_directory, dirs_exist_ok=True)
    tiling_data_header = include_directory / "cannpkg/tiling_data.h"
    tiling_data_header.write_text("#include <register/tilingdata_base.h>\n")


def _get_opbase_parent(root, release):
    return root / ("include" if release == "9.1" else f"{NATIVE_DIRECTORY}/pkg_inc")


def _write_opbase(root, release):
    """Write a part of opbase that the CPU toolkit does not have, where `release` installs it."""
    private_directory = root / NATIVE_DIRECTORY / "pkg_inc/op_common"
    public_headers = {
        "op_host/util/exported_value.h": "namespace Ops::Base { int GetExportedValue(); }\n",
        "op_kernel/load_store_utils.h": "constexpr int kLoadWidth = 32;\n",
    }
    write_files(_get_opbase_parent(root, release) / "op_common", public_headers)
    dag_header = '#include "op_kernel/load_store_utils.h"\n'
    write_files(private_directory, {"atvoss/util/dag.h": dag_header, "atvoss/util/vec.h": ""})
    write_files(
        root, {"include/aclnn/opdev/aicpu/aicpu_task.h": '#include "aicpu_engine_struct.h"\n'}
    )
    write_files(root / NATIVE_DIRECTORY, {"pkg_inc/aicpu/aicpu_engine_struct.h": ""})
    code = "namespace Ops::Base { int GetExportedValue() { return 1; } }"
    run_program(
        "g++", "-xc++", "-shared", "-fPIC", "-", "-o", root / "lib64/libops_base.so", input=code
    )


def _write_programs(root, release):
    # Every release has `opc` and its generator, whose adapters `asc_opc` cannot compile.
    _write_generator(root, _OPC_GENERATOR_DIRECTORY, "opc", "8.1")
    _write_launcher(root, f"{NATIVE_DIRECTORY}/bin/opc", "opc")
    if release != "8.1":
        _write_generator(root, _ASC_OPC_GENERATOR_DIRECTORY, "asc_opc", release)
        _write_launcher(root, f"{NATIVE_DIRECTORY}/bin/asc_opc", "opc")
    _write_launcher(root, "tools/opbuild/op_build", "op_build")
    compiler_parent = "compiler" if release == "8.1" else NATIVE_DIRECTORY
    _write_launcher(root, f"{compiler_parent}/ccec_compiler/bin/bisheng", "bisheng")
    (root / "compiler/bin").symlink_to(f"../{NATIVE_DIRECTORY}/bin")
    log_path = shlex.quote(str(root / "c++.log"))
    write_logging_compiler(root / "bin/logged-c++", log_path)


def _write_generator(root, directory, driver, release):
    text = _GENERATOR_TEMPLATE.format(
        tools_directory=str(_PACKAGE_DIRECTORY / "tools"),
        root=str(root),
        driver=driver,
        extra_parameter=", kernel_source_ini_file=None" if release != "8.1" else "",
        # From 8.5, the real generator also fails with this parameter's default.
        extra_statement="os.path.exists(kernel_source_ini_file)" if release != "8.1" else "",
    )
    write_files(root, {f"{directory}/ascendc_impl_build.py": text})
    framework_type = "tensorflow" if release == "9.1" else "plugin"
    config = f"set(ASCEND_FRAMEWORK_TYPE {framework_type})\n"
    write_files((root / directory).parent, {"config.cmake": config})


def _write_launcher(root, path, module):
    code = (
        f"import sys; sys.path[0] = {str(_PACKAGE_DIRECTORY / 'tools')!r}; import {module}; "
        f"sys.exit({module}.main({str(root)!r}, {Path(path).name!r}))"
    )
    # The real drivers are shell scripts that expand HI_PYTHON without quotes.
    python = "${HI_PYTHON:-python3}" if module == "opc" else shlex.quote(sys.executable)
    write_script(root / path, f'exec {python} -SEc {shlex.quote(code)} "$@"')


def _write_libraries(directory, release):
    def compile_code(name, code, output_flag):
        run_program("g++", "-xc", "-fPIC", output_flag, "-", "-o", directory / name, input=code)

    def create_archive(name, object_name, code):
        compile_code(object_name, code, "-c")
        run_program("ar", "rcsD", directory / name, directory / object_name)
        (directory / object_name).unlink()

    directory.mkdir()
    compile_code("libnnopbase.so", "int NnopbaseRunForWorkspace() { return 561003; }", "-shared")
    compile_code("libmmpa.so", "", "-shared")
    for name in _EMPTY_LIBRARIES:
        shutil.copy(directory / "libmmpa.so", directory / f"lib{name}.so")
    if release == "8.1":
        (directory / "libmmpa.so").unlink()
    flags = ("-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{_PACKAGE_DIRECTORY}/include")
    register_source = _PACKAGE_DIRECTORY / "register.cpp"
    run_program("g++", *flags, register_source, "-o", directory / "libregister.so")
    # Nothing calls this function, so it is linked only with --whole-archive.
    create_archive("librt2_registry.a", "registry.o", "int GetRegisteredOpNum() { return 0; }")
    (directory / "libtiling_api.a").write_text("!<arch>\n")

    # Every object file from bisheng calls into this archive, which calls into shared libraries.
    compile_code("libprofapi.so", "int MsprofReportApi() { return 0; }", "-shared")
    code = "int MsprofReportApi(); int RegisterAscendBinary() { return MsprofReportApi(); }"
    create_archive("libascendc_runtime.a", "launch.o", code)
