import pytest

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.torch import TorchBuild, read_torch_build
from tests.support import write_files

CMAKE_CONFIG_PATH = "share/cmake/Torch/TorchConfig.cmake"
OLD_TORCH = {
    "version.py": "__version__ = '2.1.0+cpu'\n",
    "lib/libc10.so": "\0_ZNSt7__cxx114listE\0_ZN3c106DeviceC1ERKSs\0",
    CMAKE_CONFIG_PATH: "set_property(TARGET torch PROPERTY CXX_STANDARD 17)",
}
NEW_TORCH = {
    "version.py": "__all__ = ['__version__']\n__version__ = '2.16.0'\n",
    "lib/libc10.so": "\0_ZN3c106DeviceC1ERKNSt7__cxx1112basic_string\0",
    CMAKE_CONFIG_PATH: "target_compile_features(torch INTERFACE cxx_std_20)",
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [(OLD_TORCH, TorchBuild("2.1.0", 0, 17)), (NEW_TORCH, TorchBuild("2.16.0", 1, 20))],
)
def test_reads_version_abi_and_standard(tmp_path, files, expected):
    assert read_torch_build(write_files(tmp_path, files)) == expected


@pytest.mark.parametrize("path", NEW_TORCH)
def test_error_includes_path_of_empty_or_missing_file(tmp_path, path):
    write_files(tmp_path, {**NEW_TORCH, path: ""})
    with pytest.raises(CannpkgError, match=f"{path} does not"):
        read_torch_build(tmp_path)
    (tmp_path / path).unlink()
    with pytest.raises(CannpkgError, match=f"{path} cannot be read"):
        read_torch_build(tmp_path)
