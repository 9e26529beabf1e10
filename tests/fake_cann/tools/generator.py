"""Fake adapter generator. Its adapters reproduce the relevant behavior and defects of real ones."""

import os
import time

from common import Invocation, read_file, require_condition, to_snake_case, write_file

PACKAGE_BY_DRIVER = {"opc": "tbe", "asc_opc": "asc_op_compile_base"}

_ADAPTER_TEMPLATE = '''\
"""
Copyright (c) The fake toolkit {previous_year}-{year}. All rights reserved.
"""
import os

PYF_PATH = os.path.dirname(os.path.realpath(__file__))
PACKAGE = {package!r}
OP_TYPE = {op_type!r}
SECTION = {section!r}


def {entry}(soc_short):
    custom_compile_options = {options},
    options = custom_compile_options[0]
    source = os.path.join(PYF_PATH, "..", "ascendc", {snake_case_type!r}, {op_file!r} + ".cpp")
    if not os.path.exists(source):
        source = os.environ.get("BUILD_KERNEL_SRC")
    common_flag = "-I" + os.path.join(PYF_PATH, "..", "ascendc", "common")
    return source, [common_flag] + options.get(soc_short, []) + options.get("__ALLSOC__", [])
'''


def write_scripts(root, driver, ini_path, settings, directories):
    with Invocation(root, "generator") as invocation:
        invocation.check_interpreter()
        require_condition(
            invocation.driver == driver,
            f"this generator is for {driver}, expected that of {invocation.driver}",
        )
        require_condition(
            settings == {"batch": "", "iterate": ""}, f"unexpected settings {settings}"
        )
        require_condition(
            sorted(directories) == ["auto_gen_dir", "impl_dir", "out_dir"],
            f"unexpected directories {directories}",
        )
        require_condition(directories["impl_dir"] == "", "impl_dir is not empty")
        require_condition(invocation.get_failure_mode() != "fail", "injected generator failure")
        if invocation.get_failure_mode() == "no-output":
            return

        output_directory = directories["out_dir"]
        if not output_directory.endswith("dynamic"):
            output_directory += "/dynamic"
            os.makedirs(output_directory, exist_ok=True)
        flags_by_type = _read_flags(f"{directories['auto_gen_dir']}/custom_compile_options.ini")
        year = invocation.settings["year"] or time.localtime().tm_year
        for op_type, section in _parse_sections(read_file(ini_path).decode()).items():
            op_file = section["opFile.value"]
            text = _ADAPTER_TEMPLATE.format(
                previous_year=year - 1,
                year=year,
                package=PACKAGE_BY_DRIVER[driver],
                op_type=op_type,
                section=section,
                entry=section["opInterface.value"],
                options={"__ALLSOC__": flags_by_type[op_type]} if op_type in flags_by_type else {},
                snake_case_type=to_snake_case(op_type),
                op_file=op_file,
            )
            write_file(f"{output_directory}/{op_file}.py", text)


def _parse_sections(ini_text):
    sections = {}
    for line in ini_text.splitlines():
        if line.startswith("["):
            section = sections[line[1:-1]] = {}
            continue
        key, _, value = line.partition("=")
        group = key.partition(".")[0]
        if group.startswith(("input", "output", "attr_")):
            first_key = "attr.list" if group.startswith("attr_") else f"{group}.name"
            require_condition(
                key == first_key or first_key in section, f"{key} comes before {first_key}"
            )
        section[key] = value
    return sections


def _read_flags(path):
    flags_by_type = {}
    for line in read_file(path).decode().splitlines():
        require_condition(line.count(",") == 2, f"{line} does not have three fields")
        op_type, soc, flags = line.split(",")
        require_condition(not soc, f"{soc} would be interpreted as a chip name")
        require_condition(
            op_type not in flags_by_type, f"the second line for {op_type} would replace the first"
        )
        flags_by_type[op_type] = flags.split(";")
    return flags_by_type
