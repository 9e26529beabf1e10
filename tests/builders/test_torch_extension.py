"""Extensions, built against real CPU torch. Only torch_npu and CANN are faked."""

import os
import shutil

import pytest

from cann_bench_pkg.formats.elf import read_elf
from cann_bench_pkg.util.file_tree import File
from tests.artifacts.wheel.wheels import (
    build_wheel,
    compile_shared_library,
    find_wheel,
    make_project,
    read_metadata,
    read_wheel,
    run_on_target,
    run_wheel_build,
    unpack_wheel,
)
from tests.fake_cann import make_toolkit
from tests.support import CHECKOUT, SAMPLE, run_cannpkg, write_files

PLUGIN_SOURCE = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include "aclnn_copy_bits.h"

static aclTensor* CreateTensor(const at::Tensor& t) {
    const int64_t size = t.numel();
    return aclCreateTensor(&size, 1, ACL_BF16, nullptr, 0, ACL_FORMAT_ND, &size, 1, t.data_ptr());
}

static void CopyBits(const at::Tensor& x, const at::Tensor& y) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    TORCH_CHECK(
        aclnnCopyBitsGetWorkspaceSize(CreateTensor(x), CreateTensor(y), &size, &executor) == 0);
    TORCH_CHECK(aclnnCopyBits(nullptr, size, executor, nullptr) == 0);
}

TORCH_LIBRARY(mixed, library) { library.def("copy_bits", CopyBits); }
"""
DIRECT_LAUNCH_FILES = {
    "pyproject.toml": '[project]\nname = "direct"\nversion = "1"\n[tool.cannpkg]\nvendor = "d"',
    "csrc/ops/fill/op_kernel/fill.cpp": """
#include "kernel_operator.h"
__global__ __aicore__ void fill(GM_ADDR x) {}
extern "C" long launch_fill(GM_ADDR x, void* stream) { fill<<<1, nullptr, stream>>>(x); return 0; }
""",
    "csrc/ops/fill/op_plugin/fill_plugin.cpp": """
#include <Python.h>
extern "C" long launch_fill(void*, void*);
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C() {
    return launch_fill(nullptr, nullptr) ? nullptr : PyModule_Create(&definition);
}
""",
}
STREAM_DECLARATIONS = (
    "namespace c10_npu { struct NPUStream { void* stream(); }; NPUStream getCurrentNPUStream(); }"
)


def read_extension_elf(wheel, package):
    return read_elf(File.from_content(read_wheel(wheel)[f"{package}/_C.abi3.so"]))


@pytest.fixture(scope="module")
def built_extension(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("torch"), {"op_plugin/copy.cpp": PLUGIN_SOURCE})
    wheel = build_wheel(project)
    return project, wheel, unpack_wheel(wheel, project.parent / "site")


def test_torch_operator_calls_packaged_kernel(built_extension):
    code = """
import mixed_ops, torch
y = torch.zeros(2, dtype=torch.bfloat16)
torch.ops.mixed.copy_bits(torch.tensor([1.5, -2], dtype=torch.bfloat16), y)
print(y.tolist(), torch.__version__.partition("+")[0])
"""
    project, wheel, site = built_extension
    values, version = run_on_target(site, code).stdout.rsplit(maxsplit=1)
    assert values == "[1.5, -2.0]"
    assert "-cp38-abi3-manylinux_2_" in wheel.name
    assert read_metadata(wheel).get_all("Requires-Dist") == [f"torch=={version}"]
    assert all(
        path.startswith("$ORIGIN/") for path in read_extension_elf(wheel, "mixed_ops").runpaths
    )

    with (project / "op_kernel/blend.cpp").open("a") as kernel:
        kernel.write("// edited\n")
    assert "extension" not in run_wheel_build(project, "--out", project / "second-dist").stderr


@pytest.mark.parametrize(
    ("torch_source", "expected_message"),
    [
        ("__version__, compiled_with_cxx11_abi = '2.1.0+cpu', lambda: 1", "this is torch 2.1.0"),
        ("__version__, compiled_with_cxx11_abi = '{}', lambda: 0", "with C++ ABI 0. Install"),
        ("import missing", "which cannot be imported"),
    ],
    ids=["version", "abi", "broken"],
)
def test_incompatible_torch_is_reported_before_extension_loads(
    built_extension, tmp_path, torch_source, expected_message
):
    _, wheel, site = built_extension
    version = read_metadata(wheel)["Requires-Dist"].removeprefix("torch==")
    write_files(tmp_path, {"torch.py": torch_source.format(version)})
    process = run_on_target(f"{tmp_path}:{site}", "import mixed_ops._C", status=1)
    error = process.stderr.splitlines()[-1]
    assert error.startswith(f"ImportError: mixed_ops was built for torch {version} with C++ ABI 1")
    assert expected_message in error


def test_sample_plugin_computes_correct_results(tmp_path, shared):
    # The path is in the compiler's command line, so a fixed path keeps the cache key stable.
    site = shared / "torch_npu-site"
    header = "include/torch_npu/csrc/core/npu/NPUStream.h"
    loader = "import ctypes; ctypes.CDLL(__path__[0] + '/lib/libtorch_npu.so')"
    write_files(site / "torch_npu", {header: STREAM_DECLARATIONS, "__init__.py": loader})
    definitions = "void* c10_npu::NPUStream::stream() { return 0; }"
    definitions += "c10_npu::NPUStream c10_npu::getCurrentNPUStream() { return {}; }"
    compile_shared_library(
        site / "torch_npu/lib/libtorch_npu.so", STREAM_DECLARATIONS + definitions
    )

    project = shutil.copytree(SAMPLE, tmp_path / "sample")
    settings = (project / "pyproject.toml").read_text()
    settings = settings.replace("device-only = true", 'flags = ["-O0"]')
    write_files(project, {"pyproject.toml": settings})
    flags = ("--soc=ascend910_93", "--toolkit=cpu", "--only=wheel")
    assert "needs torch_npu" in run_cannpkg("build", project, *flags, status=1).stderr
    python_path = f"{CHECKOUT}:{site}:{os.environ.get('PYTHONPATH', '')}"
    run_cannpkg("build", project, *flags, env={"PYTHONPATH": python_path})
    wheel = find_wheel(project / "dist")
    assert "torch_npu" in read_metadata(wheel).get_all("Requires-Dist")

    code = """
import cann_bench, torch
npu = torch._C.DispatchKeySet(torch._C.DispatchKey.PrivateUse1)
def dispatch_to_npu(name, *arguments):
    return getattr(torch.ops.cann_bench, name).default.redispatch(npu, *arguments)
x = torch.arange(1.0, 13.0).reshape(3, 4).T
torch.testing.assert_close(dispatch_to_npu("add", x, 2 * x), 3 * x)
torch.testing.assert_close(dispatch_to_npu("add", x.bfloat16(), x.bfloat16()), 2 * x.bfloat16())
torch.testing.assert_close(dispatch_to_npu("sqrt", x.half()), x.half().sqrt())
torch.testing.assert_close(dispatch_to_npu("cumprod", x.long(), -1), x.long().cumprod(-1))
x = x.to("meta")
assert torch.ops.cann_bench.add(x1=x, x2=x).is_meta
print(cann_bench.cumprod(cann_bench.sqrt(cann_bench.add(x, x)), 0).shape)
"""
    process = run_on_target(f"{unpack_wheel(wheel, tmp_path / 'site')}:{site}", code)
    assert process.stdout == "torch.Size([4, 3])\n"


def test_direct_launch_kernels_are_linked_into_wheel_without_installer(tmp_path):
    toolkit = make_toolkit(tmp_path / "cann")
    project = write_files(tmp_path / "direct", DIRECT_LAUNCH_FILES)
    run_cannpkg("build", project, "--soc=ascend950", env=toolkit.env)
    (call,) = toolkit.take_calls("bisheng")
    assert {"--npu-arch=dav-3510", "-D_GLIBCXX_USE_CXX11_ABI=1"} <= set(call["argv"])
    wheel = find_wheel(project / "dist")
    assert {path.name for path in project.glob("dist/[!.]*")} == {wheel.name, "SHA256SUMS"}
    assert wheel.name.startswith("direct-1+ascend950-cp38-abi3-")
    assert "launch_fill" in read_extension_elf(wheel, "direct").exports
    assert read_extension_elf(wheel, "direct").runpaths == ()
    code = "import direct, os; print(direct._C.__name__, os.getenv('ASCEND_CUSTOM_OPP_PATH'))"
    env = {"LD_LIBRARY_PATH": toolkit.root / "lib64"}
    site = unpack_wheel(wheel, tmp_path / "site")
    assert run_on_target(site, code, env).stdout == "direct._C None\n"

    run_cannpkg("build", project, "--soc=ascend950", env=toolkit.env)
    assert toolkit.take_calls() == []
    assert "the CPU toolkit cannot build" in run_wheel_build(project, status=None).stderr
