"""Kernel options per operator and SoC, and the shipped sources and adapters."""

import json
import runpy

import pytest

from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.host.target_python import select_target_python
from cann_bench_pkg.toolkit.cann import Installation
from cann_bench_pkg.toolkit.cann.adapters import plan_adapters
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY, get_ops_info_path
from cann_bench_pkg.vendor_tree.ops_info import parse_ini
from tests.fake_cann import generate_plain_operator, make_toolkit
from tests.support import run_program

SETTINGS = r"""
kernel.flags = ["-g", '''-DTEXT="it's \x41 {0} `id`"''']
soc.ascend910_93.kernel.defines = ["A3"]

[tool.cannpkg.operators.Add.kernel]
relocatable = true
flags = ["--tiling_key=7,1-3", "--oom", "--save-temp-files", "--op_super_kernel_options=a=1"]
"""
QUOTED_FLAG = r'''-DTEXT="it's \x41 {0} `id`"'''


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_kernel_gets_options_of_its_operator_and_soc(make_project, release):
    project = make_project(settings=SETTINGS, release=release, set_env=release == "9.1")
    project.write_files(generate_plain_operator("Mul", ["int32"], socs=["ascend910_93"]))
    project.run_build(soc="ascend910b,ascend910_93")

    calls = project.toolkit.take_calls("opc")
    assert [call["soc"] for call in calls if call["op"] == "Mul"] == ["ascend910_93"]
    assert list(
        json.loads((project.vendor_directory / get_ops_info_path("ascend910b")).read_text())
    ) == ["Add"]
    assert sum(call["name"].endswith("_relocatable") for call in calls) == 4
    for call in calls:
        flags = [flag for flag in call["flags"] if not flag.startswith(("-I", "-ffile-prefix"))]
        soc_flags = ["-DA3"] if call["soc"] == "ascend910_93" else []
        assert flags == [*soc_flags, "-g", QUOTED_FLAG]
        expected_options = []
        if call["op"] == "Add":
            expected_options += ["--tiling_key=1,2,3,7", "--op_debug_config=oom,dump_cce"]
        if call["name"].endswith("_relocatable"):
            expected_options += [
                "--op_relocatable_kernel_binary=true",
                "--op_super_kernel_options=a=1",
            ]
        assert call["argv"][8:] == expected_options


def test_shipped_adapters_find_all_shipped_sources(make_project, tmp_path):
    settings = f'kernel.includes = ["shared", "{tmp_path}"]\nsoc.A3.kernel.defines = ["A3"]'
    project = make_project(["Add", "Mul"], settings)
    project.write_files(
        {"shared/a.h": '#include "../../above.h"\n', "../above.h": "int from_above;\n"}
    )
    project.write_files({"csrc/ops/mul/op_kernel/mul.h": '#include "a.h"\n'})
    kernel_path = project.directory / "csrc/ops/add/op_kernel/add.cpp"
    kernel_path.rename(kernel_path.with_name("add_kernel.cpp"))
    project.run_build(soc="ascend910b,ascend910_93")

    source_directory = project.vendor_directory / TBE_DIRECTORY / "plain_impl"
    assert (source_directory / "ascendc/add/add.h").is_file()
    (tmp_path / "kernel_operator.h").touch()
    for name, expected_symbol in {"add": "kBuffers", "mul": "from_above"}.items():
        adapter = source_directory / f"dynamic/{name}.py"
        assert str(tmp_path) not in adapter.read_text()
        assert "-ffile-prefix-map" not in adapter.read_text()
        get_source_and_flags = runpy.run_path(str(adapter))[name]
        source, flags = get_source_and_flags("ascend910b")
        assert get_source_and_flags("ascend910_93") == (source, [*flags, "-DA3"])
        assert expected_symbol in run_program("g++", "-E", *flags, f"-I{tmp_path}", source).stdout


def test_operators_with_same_op_file_get_separate_adapters(tmp_path):
    cann = Installation(make_toolkit(tmp_path).root)
    shared_lines = "opFile.value=both\nopInterface.value=run\n"
    ops = parse_ini(f"[First]\n{shared_lines}[Second]\n{shared_lines}")
    with open_engine() as engine:
        python = select_target_python()
        flags = dict.fromkeys(ops, ())
        adapters = engine.resolve_plan(plan_adapters(cann, python, "ascend910b", ops, flags))
        assert all(f"OP_TYPE = '{name}'".encode() in adapters[name].read_bytes() for name in ops)


def test_ship_sources_false_omits_sources_and_disables_jit(make_project):
    project = make_project(settings="ship-sources = false")
    project.run_build()
    assert not (project.vendor_directory / TBE_DIRECTORY / "plain_impl").exists()
    ops_info = json.loads((project.vendor_directory / get_ops_info_path("ascend910b")).read_text())
    assert ops_info["Add"]["jitCompile"] == {"flag": "static_false,dynamic_false"}
