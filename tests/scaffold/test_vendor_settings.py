"""`init` keeps the vendor name, and never enables shipping sources that CMake may have disabled."""

import json

import pytest

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import load_config
from cann_bench_pkg.scaffold.initialize import init_project
from tests.project.source_fixtures import create_operator_files
from tests.support import run_program, write_files

FLAG = "ENABLE_SOURCE_PACKAGE"
TEMPLATE_DEFAULTS = f"""
    if (NOT DEFINED {FLAG})
        set({FLAG} TRUE CACHE BOOL "")
    endif()
    if (NOT DEFINED vendor_name)
        set(vendor_name customize CACHE STRING "")
    endif()
"""


def create_preset(name, variables=None, **fields):
    return {"name": name, "cacheVariables": variables or {}, **fields}


def format_presets(*presets, **fields):
    return json.dumps({"version": 4, "configurePresets": presets, **fields})


def create_presets_file(*presets, **fields):
    return {"CMakePresets.json": format_presets(*presets, **fields)}


def create_lists_file(text):
    return {"CMakeLists.txt": text}


def import_settings(directory, files):
    result = init_project(write_files(directory, files | create_operator_files("", "Add")))
    return load_config(directory).settings, "\n".join(result.notes)


def test_inherited_variables_agree_with_cmake(tmp_path):
    files = {
        **create_presets_file(
            create_preset("unused", {"vendor_name": "unused"}, hidden=True),
            create_preset("default", inherits=["first", "second"], generator="Unix Makefiles"),
            include=["cmake/first.json"],
        ),
        "cmake/first.json": format_presets(
            create_preset("first", inherits="base", hidden=True), include=["base.json"]
        ),
        "cmake/base.json": format_presets(
            create_preset("base", {"vendor_name": "acme", FLAG: False}, hidden=True),
            create_preset("second", {"vendor_name": "b", "ASCEND_COMPUTE_UNIT": "A2"}, hidden=True),
        ),
    }
    settings, _ = import_settings(tmp_path, files)
    assert (settings.vendor, settings.ship_sources) == ("acme", False)
    assert settings.socs == ("ascend910b",)
    output = run_program("cmake", "--preset=default", "-N", cwd=tmp_path, status=None).stdout
    assert 'vendor_name="acme"' in output
    assert f'{FLAG}:BOOL="FALSE"' in output


FILES_THAT_DISABLE_SOURCES = {
    **{
        f"constant {value}": create_presets_file(create_preset("a", {FLAG: value}))
        for value in ("off", "N", "IGNORE", "NOTFOUND", "x-NOTFOUND", "0.0", "", "$env{OPEN}")
    },
    "typed": create_presets_file(create_preset("a", {FLAG: {"type": "BOOL", "value": False}})),
    "other preset": create_presets_file(create_preset("a"), create_preset("b", {FLAG: "OFF"})),
    "user preset": {"CMakeUserPresets.json": format_presets(create_preset("a", {FLAG: "OFF"}))},
    "nested preset": {"op_host/CMakePresets.json": format_presets(create_preset("a", {FLAG: "0"}))},
    "missing parent": create_presets_file(create_preset("a", inherits="missing")),
    "missing preset file": create_presets_file(include=["$penv{SITE}/presets.json"]),
    "set overrides preset": create_presets_file(create_preset("a", {FLAG: "ON"}))
    | create_lists_file(f"set({FLAG} OFF)"),
    "cache replaces variable": create_lists_file(f'set({FLAG} ON)\nset({FLAG} OFF CACHE BOOL "")'),
    "option": create_lists_file(f'option({FLAG} "Ship sources")'),
    "condition": create_lists_file(f"if(MODE STREQUAL Release)\nset({FLAG} OFF)\nendif()"),
    "macro": create_lists_file(f"macro(configure)\nset({FLAG} OFF)\nendmacro()"),
    "unknown value": create_lists_file(f"npu_op_package(a TYPE RUN CONFIG {FLAG} ${{OPEN}})"),
    "undefined": create_lists_file(f"npu_op_package(a TYPE RUN CONFIG {FLAG} ${{{FLAG}}})"),
    "property": create_lists_file(f"set_property(CACHE {FLAG} PROPERTY VALUE OFF)"),
    "included file": create_lists_file("include(cmake/config.cmake)")
    | {"cmake/config.cmake": f'include(cmake/config.cmake)\nset({FLAG} NO CACHE BOOL "")'},
    "file outside": create_lists_file("include(../site.cmake)")
    | {"../site.cmake": f"set({FLAG} OFF)"},
    "module": create_lists_file(f"include(Site)\noption({FLAG} doc ON)")
    | {"cmake/Site.cmake": f"option({FLAG} doc OFF)"},
    "missing file": create_lists_file("include($ENV{SITE}/site.cmake)"),
    "subdirectory": {"op_kernel/CMakeLists.txt": f"set({FLAG} OFF PARENT_SCOPE)"},
    "script": {"build.sh": f'cmake -B build "-D{FLAG}:BOOL=${{{FLAG}}}"'}
    | create_lists_file(TEMPLATE_DEFAULTS),
}


@pytest.mark.parametrize("case", FILES_THAT_DISABLE_SOURCES)
def test_sources_are_not_shipped_if_cmake_may_disable_them(tmp_path, case):
    settings, notes = import_settings(tmp_path / "project", FILES_THAT_DISABLE_SOURCES[case])
    assert not settings.ship_sources
    assert "`ship-sources` is false" in notes


@pytest.mark.parametrize(
    "files",
    [
        create_lists_file(f"{TEMPLATE_DEFAULTS}npu_op_package(a CONFIG {FLAG} ${{{FLAG}}})"),
        create_lists_file(f"set(OPEN ON)\nset({FLAG} ${{OPEN}})\n# set({FLAG} OFF)"),
        create_lists_file(f"option({FLAG} doc OFF)\ninclude(GNUInstallDirs)")
        | create_presets_file(
            create_preset("a", {FLAG: True}, inherits="base"),
            create_preset("base", {FLAG: False}, hidden=True),
        ),
        {"examples/client/CMakeLists.txt": f"set({FLAG} OFF)"},
    ],
)
def test_sources_are_shipped_if_cmake_always_enables_them(tmp_path, files):
    assert import_settings(tmp_path, files)[0].ship_sources


@pytest.mark.parametrize(
    ("files", "expected_vendor", "is_doubtful"),
    [
        (
            create_presets_file(create_preset("a", {"vendor_name": "acme"}))
            | create_lists_file("include(config.cmake)\nnpu_op_package(${vendor_name})")
            | {"config.cmake": TEMPLATE_DEFAULTS},
            "acme",
            False,
        ),
        (
            create_lists_file("include(${CMAKE_CURRENT_LIST_DIR}/cmake/config.cmake)")
            | {"cmake/config.cmake": 'set(base ac)\nset(vendor_name ${base}me CACHE STRING "")'},
            "acme",
            False,
        ),
        (
            create_presets_file(create_preset("a", {"vendor_name": "customize"}))
            | create_lists_file("set(vendor_name acme)"),
            "acme",
            False,
        ),
        (create_lists_file(TEMPLATE_DEFAULTS), "customize", True),
        ({"build.sh": "cmake -Dvendor_name=acme ."}, "acme", True),
        (create_lists_file("set(vendor_name a)\nif(X)\nset(vendor_name b)\nendif()"), "a", True),
        (create_lists_file("set(vendor_name $ENV{VENDOR})"), "project", True),
    ],
)
def test_vendor_is_imported_or_reported(tmp_path, files, expected_vendor, is_doubtful):
    settings, notes = import_settings(tmp_path / "project", files)
    assert (settings.vendor, "Verify `vendor`" in notes) == (expected_vendor, is_doubtful)


def test_inheritance_cycle_is_an_error(tmp_path):
    files = create_presets_file(create_preset("a", inherits="b"), create_preset("b", inherits="a"))
    with pytest.raises(UsageError, match=r"CMakePresets\.json: `inherits` forms a cycle"):
        import_settings(tmp_path, files)
    assert not (tmp_path / "pyproject.toml").exists()
