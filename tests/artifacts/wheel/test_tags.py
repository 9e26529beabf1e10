import json
from importlib.resources import files

import pytest

from cann_bench_pkg.artifacts.wheel.manylinux import (
    compute_platform_tag,
    find_disallowed_symbol_versions,
)
from cann_bench_pkg.artifacts.wheel.tags import compute_wheel_tag
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.elf import Elf
from cann_bench_pkg.util.file_tree import File, read_tree
from tests.artifacts.wheel.wheels import ARCH, compile_shared_library
from tests.support import MX_DRIVING, VLLM_ASCEND

OLDEST_PLATFORM_TAG = {"x86_64": "manylinux_2_5_x86_64", "aarch64": "manylinux_2_17_aarch64"}[ARCH]


@pytest.fixture(scope="module")
def minimal_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "libplain.so"
    return compile_shared_library(path, "int plain() { return 1; }", "-nostdlib")


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_symbol_versions_map_to_same_policy_as_in_auditwheel(arch):
    policies = json.loads((files("auditwheel.policy") / "manylinux-policy.json").read_text())
    oldest_tags = {}
    for policy in policies:
        for family, numbers in policy["symbol_versions"].get(arch, {}).items():
            for number in numbers:
                oldest_tags.setdefault(f"{family}_{number}", f"{policy['name']}_{arch}")
    # auditwheel's only exception: a symbol that CentOS 7 added to its Arm build of glibc 2.17.
    del oldest_tags["GLIBC_2.18"]
    expected_tags = {
        version: tag for version, tag in oldest_tags.items() if int(tag.split("_")[2]) <= 41
    }
    assert len(expected_tags) > 60
    for version, tag in expected_tags.items():
        elf = Elf(arch, needed=("libc.so.6",), versions={"libc.so.6": frozenset([version])})
        assert compute_platform_tag(arch, [elf], ()) == tag, version


@pytest.mark.parametrize("version", ["GLIBC_2.99", "GLIBCXX_3.4.99", "GLIBC_PRIVATE"])
def test_unknown_symbol_version_gives_plain_linux_tag(version):
    elf = Elf("x86_64", needed=("libc.so.6",), versions={"libc.so.6": frozenset([version])})
    assert compute_platform_tag("x86_64", [elf], ()) == "linux_x86_64"
    assert find_disallowed_symbol_versions("manylinux2014_x86_64", elf) == [version]
    assert find_disallowed_symbol_versions("linux_x86_64", elf) == []


@pytest.mark.parametrize(
    ("needed", "is_bundled", "tag"),
    [
        ("libnnopbase.so", False, OLDEST_PLATFORM_TAG),
        ("libtorch_npu.so", False, OLDEST_PLATFORM_TAG),
        ("libprotobuf.so", False, f"linux_{ARCH}"),
        ("libprotobuf.so", True, OLDEST_PLATFORM_TAG),
    ],
)
def test_manylinux_allows_external_libraries_only_from_cann_and_torch(
    tmp_path, needed, is_bundled, tag
):
    dependency = compile_shared_library(tmp_path / needed, "int other() { return 1; }", "-nostdlib")
    code = "int other(); int call_other() { return other(); }"
    tree = {"a.so": compile_shared_library(tmp_path / "a.so", code, tmp_path / needed, "-nostdlib")}
    if is_bundled:
        tree[needed] = dependency
    assert compute_wheel_tag(tree) == f"py3-none-{tag}"


@pytest.mark.parametrize(
    ("names", "tag"),
    [
        (["libcust_opapi.so"], "py3-none"),
        (["p/_C.abi3.so"], "cp38-abi3"),
        (["p/_C.abi3.so", "p/fast.cpython-312-x86_64-linux-gnu.so"], "cp312-cp312"),
        (["p/fast.cpython-313t-x86_64-linux-gnu.so"], "cp313-cp313t"),
    ],
)
def test_extension_modules_determine_python_tag(minimal_library, names, tag):
    tree = dict.fromkeys(names, minimal_library)
    assert compute_wheel_tag(tree) == f"{tag}-{OLDEST_PLATFORM_TAG}"


def test_incompatible_or_corrupt_binaries_are_rejected(minimal_library):
    other_arch_library = File.from_content(
        minimal_library.read_bytes()[:18] + b"\xf3\0" + minimal_library.read_bytes()[20:]
    )
    with pytest.raises(CannpkgError, match=r"one CPU.*a\.so.*b\.so"):
        compute_wheel_tag({"a.so": minimal_library, "b.so": other_arch_library})
    with pytest.raises(CannpkgError, match="different Python versions"):
        compute_wheel_tag(
            {"a.cpython-310-x.so": minimal_library, "a.cpython-311-x.so": minimal_library}
        )
    with pytest.raises(CannpkgError, match=r"truncated\.so: .*truncated"):
        compute_wheel_tag({"truncated.so": File.from_content(minimal_library.read_bytes()[:200])})


def test_published_trees_are_tagged_by_host_libraries_only():
    assert compute_wheel_tag(read_tree(VLLM_ASCEND.vendor)) == "py3-none-manylinux_2_34_x86_64"
    # This tree is published as manylinux2014, but needs a newer libstdc++ than that tag allows.
    assert compute_wheel_tag(read_tree(MX_DRIVING.vendor)) == "py3-none-manylinux_2_24_x86_64"
