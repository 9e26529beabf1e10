"""bisheng compiles direct-launch kernels into the wheel's extension."""

import zipfile
from pathlib import Path

from cann_bench_pkg.formats.elf import read_elf
from cann_bench_pkg.util.file_tree import File
from tests.support import TARGET_PYTHON, run_cannpkg, run_program

PROJECT_FILES = {
    "plain/__init__.py": "",
    "csrc/extension.cpp": 'extern "C" void launch_add();\n'
    'extern "C" void* PyInit__C() { return launch_add(), nullptr; }\n',
    "csrc/ops/add/op_kernel/add_launch.h": "constexpr int kBlocks = 8;\n",
    "csrc/ops/add/op_kernel/add_kernel.cpp": '#include "kernel_operator.h"\n'
    '#include "add_launch.h"\n'
    "__global__ __aicore__ void add() {}\n"
    'extern "C" void launch_add() { add<<<kBlocks, nullptr, nullptr>>>(); }\n',
}


def test_direct_launch_kernel_is_linked_into_extension_for_one_architecture(make_project):
    project = make_project(operators=())
    project.write_files(PROJECT_FILES)

    def run_build(soc, status=0):
        arguments = ("build", project.directory, f"--soc={soc}")
        project.toolkit.take_calls()
        return run_cannpkg(*arguments, env=project.toolkit.env, status=status)

    def take_compiled_architectures():
        return [call["argv"][0] for call in project.toolkit.take_calls("bisheng")]

    run_build("ascend910b")
    assert take_compiled_architectures() == ["--npu-arch=dav-2201"]
    (wheel,) = project.directory.glob("dist/*.whl")
    assert not list(project.directory.glob("dist/*.run"))
    with zipfile.ZipFile(wheel) as archive:
        module_path = archive.extract("plain/_C.abi3.so", project.directory.parent)
    assert "launch_add" in read_elf(File.from_path(Path(module_path))).exports
    # ctypes resolves every symbol, as an import does.
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    env = {"LD_LIBRARY_PATH": project.toolkit.root / "lib64"}
    run_program(TARGET_PYTHON, "-c", code, module_path, env=env)

    run_build("ascend910b,ascend910_93")
    assert take_compiled_architectures() == []
    assert "Build a wheel for each" in run_build("ascend910b,ascend950", status=2).stderr
    project.toolkit.configure(failure_modes={"bisheng": "no-output"})
    assert "bisheng reported success but did not write" in run_build("ascend950", status=1).stderr
    project.replace_text("csrc/ops/add/op_kernel/add_launch.h", "8", "4")
    run_build("ascend910b", status=1)
    assert take_compiled_architectures() == ["--npu-arch=dav-2201"]
