"""Fake `op_build`. It loads the definitions, and writes ops-info and compilable sources."""

import json
import os
import re
import sys

from common import Invocation, RejectedCallError, require_condition, to_snake_case, write_file
from host_library import HostLibrary

ATTRIBUTE_TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "char*",
    "listInt": "const aclIntArray*",
    "listFloat": "const aclFloatArray*",
    "listBool": "const aclBoolArray*",
    "listListInt": "const aclIntArray*",
}
CANN_8_5_SOCS = {"ascend910", "ascend910b", "ascend910_93", "ascend310p", "ascend310b"}
HANDLE_TYPES = (
    "aclTensor",
    "aclTensorList",
    "aclIntArray",
    "aclFloatArray",
    "aclBoolArray",
    "aclOpExecutor",
)
EXPORT_SPECIFIER = 'extern "C" __attribute__((visibility("default")))'


def main(root, _program_name):
    with Invocation(root, "op_build") as invocation:
        try:
            return _generate_files(invocation)
        except RejectedCallError as error:
            print(f"fake op_build: {error}", file=sys.stderr)
            return 1
        except OSError as error:
            # The real program reports this through dlog, which by default writes to a file.
            if os.environ.get("ASCEND_SLOG_PRINT_TO_STDOUT") == "1":
                print(f"[ERROR] dlopen error : {error}")
            return 1


def _generate_files(invocation):
    invocation.check_environment()
    library_path, output_directory = _parse_arguments()
    require_condition(
        os.environ.get("OPS_PROTO_SEPARATE") != "1", "OPS_PROTO_SEPARATE=1 suppresses op_proto.cc"
    )
    sections = _load_sections(invocation, library_path)
    require_condition(sections, "No operator is registered!")
    failure_mode = invocation.get_failure_mode()
    if failure_mode == "no-output":
        return 0

    if errors := _list_soc_errors(invocation, sections):
        print(*errors, sep="\n", file=sys.stderr)
        return 1

    for soc in {soc for by_soc in sections.values() for soc in by_soc}:
        ini_text = "".join(
            _format_section(op_type, by_soc[soc])
            for op_type, by_soc in sections.items()
            if soc in by_soc
        )
        if failure_mode == "truncate":
            ini_text = ini_text[: ini_text.index(".format=")]
        write_file(f"{output_directory}/aic-{soc}-ops-info.ini", ini_text)
    for op_type, by_soc in sections.items():
        _write_aclnn_files(output_directory, op_type, next(iter(by_soc.values()), ""))
        if "aclnnSupport.value=support_aclnn" in "".join(by_soc.values()):
            path = f"{output_directory}/fallback_{to_snake_case(op_type)}.cpp"
            write_file(path, _format_exported_function(f"FakeFallback{op_type}"))
    _write_proto_files(output_directory, sections)
    invocation.log_entry.update(ops=list(sections))
    return 1 if failure_mode == "fail" else 0


def _parse_arguments():
    require_condition(
        len(sys.argv) == 3,
        "expected only a library and a directory: --compute_unit adds undeclared SoCs",
    )
    library_path, output_directory = sys.argv[1:]
    require_condition(
        os.path.basename(library_path) == "libascend_all_ops.so",
        f"unexpected library {library_path}",
    )
    require_condition(
        not any(name.endswith(".ini") for name in os.listdir(output_directory)),
        f"{output_directory} contains stale output",
    )
    return library_path, output_directory


def _load_sections(invocation, library_path):
    """Return the text of each operator's ops-info section, by operator type and SoC."""
    library = HostLibrary(invocation, library_path, "definitions")
    if library.uses_cpu_runtime:
        return json.loads(invocation.run_cpu_runtime_bridge(library_path))
    socs_by_type = library.read_records("socs")
    return {
        op_type: dict.fromkeys(socs_by_type[op_type].split(), section_text)
        for op_type, section_text in sorted(library.read_records("ini").items())
    }


def _list_soc_errors(invocation, sections):
    """Return the aclnn generator's errors. 8.5 reports each operator's first unknown SoC."""
    if os.environ.get("OPS_ACLNN_GEN") == "0":
        return []
    errors = []
    for op_type, by_soc in sections.items():
        unknown_socs = sorted(by_soc.keys() - CANN_8_5_SOCS)
        if not by_soc:
            errors.append(f"The soc version of op {op_type} is not configured")
        elif unknown_socs and invocation.release == "8.5":
            errors.append(f"Invalid socVersion {unknown_socs[0]} of op {op_type}, please check")
    return errors


def _format_section(op_type, section_text):
    if os.environ.get("ENABLE_SOURCE_PACKAGE") == "False" and "jitCompile" not in section_text:
        section_text += "jitCompile.flag=static_false,dynamic_false\n"
    return f"[{op_type}]\n{section_text}"


def _format_exported_function(name):
    return f"{EXPORT_SPECIFIER} void {name}() {{}}\n"


def _write_proto_files(output_directory, op_types):
    group_directory = f"{output_directory}/group_proto"
    require_condition(os.path.isdir(group_directory), f"{group_directory} does not exist")
    files = {
        "op_proto.h": "".join(f"struct {op_type}Proto;\n" for op_type in op_types),
        "op_proto.cc": '#include "op_proto.h"\n' + _format_exported_function("FakeOpProto"),
        "group_proto/math.h": "struct MathProto;\n",
        "group_proto/math.cc": '#include "math.h"\n' + _format_exported_function("FakeGroupProto"),
    }
    for path, text in files.items():
        write_file(f"{output_directory}/{path}", text)


def _write_aclnn_files(output_directory, op_type, section_text):
    project_name = os.environ.get("OPS_PROJECT_NAME") or "aclnn"
    function = (os.environ.get("OPS_DIRECT_ACCESS_PREFIX") or project_name) + op_type
    stem = f"{project_name}_{to_snake_case(op_type)}"
    header = source = ""
    if os.environ.get("OPS_ACLNN_GEN") != "0":
        parameter_types = [*_list_parameter_types(section_text), "uint64_t*", "aclOpExecutor**"]
        prototypes = [
            f"int32_t {function}GetWorkspaceSize({', '.join(parameter_types)})",
            f"int32_t {function}(void*, uint64_t, aclOpExecutor*, void*)",
        ]
        header = "#pragma once\n#include <stdint.h>\n"
        header += "".join(f"struct {name};\n" for name in HANDLE_TYPES)
        source = f'#include "{stem}.h"\nextern "C" int32_t NnopbaseRunForWorkspace(const char*);\n'
        for prototype in prototypes:
            header += f"{EXPORT_SPECIFIER} {prototype};\n"
            source += f'{prototype} {{ return NnopbaseRunForWorkspace("{op_type}"); }}\n'
    write_file(f"{output_directory}/{stem}.h", header)
    write_file(f"{output_directory}/{stem}.cpp", source)


def _list_parameter_types(section_text):
    def list_tensor_types(direction):
        param_types = re.findall(rf"^{direction}\d+\.paramType=(\w+)", section_text, re.MULTILINE)
        return [
            "const aclTensorList*" if param_type == "dynamic" else "const aclTensor*"
            for param_type in param_types
        ]

    type_names = re.findall(r"^attr_\w+\.type=(\w+)", section_text, re.MULTILINE)
    attribute_types = [ATTRIBUTE_TYPES[name] for name in type_names]
    return [*list_tensor_types("input"), *attribute_types, *list_tensor_types("output")]
