"""opbase, the part of CANN whose headers and library ops-math's operators use."""

import pytest

from cann_bench_pkg.formats.elf import read_elf
from cann_bench_pkg.util.file_tree import File, read_tree
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY

TILING_PREFIX = """\
#include "log/log.h"
#include "opdev/aicpu/aicpu_task.h"
#include "runtime/infer_shape_context.h"
#include "util/exported_value.h"
int value = Ops::Base::GetExportedValue();
void"""
KERNEL_HEADER = "csrc/ops/add/op_kernel/add.h"


@pytest.mark.parametrize("release", ["8.5", "9.1"])
def test_host_code_finds_opbase_headers_and_library(make_project, release):
    project = make_project(release=release)
    project.replace_text("csrc/ops/add/op_host/add_tiling.cpp", "void", TILING_PREFIX)
    project.run_build()

    def get_needed_libraries(path):
        return read_elf(File.from_path(project.vendor_directory / path)).needed

    assert "libops_base.so" in get_needed_libraries(f"{TBE_DIRECTORY}/op_tiling/liboptiling.so")
    assert "libops_base.so" not in get_needed_libraries("op_api/lib/libcust_opapi.so")


@pytest.mark.parametrize("release", ["8.5", "9.1"])
def test_included_device_headers_are_staged_shipped_and_in_cache_key(make_project, release):
    project = make_project(["Add", "Mul"], release=release)
    project.write_files({KERNEL_HEADER: '#include "atvoss/util/dag.h"\n'})
    project.run_build()
    shipped_files = read_tree(
        project.vendor_directory / TBE_DIRECTORY / "plain_impl/ascendc/common"
    )
    assert set(shipped_files) == {"atvoss/util/dag.h", "op_kernel/load_store_utils.h"}

    (header,) = project.toolkit.root.rglob("load_store_utils.h")
    header.write_text("constexpr int kLoadWidth = 64;\n")
    assert "Add" in project.build_and_get_compiled_ops()


def test_project_header_takes_precedence_over_opbase(make_project):
    project = make_project(settings='kernel.includes = ["include"]')
    project.write_files({KERNEL_HEADER: '#include "atvoss/util/dag.h"\n'})
    project.write_files({"include/atvoss/util/dag.h": "#error from the project\n"})
    assert "#error from the project" in project.run_build(status=1).stderr
