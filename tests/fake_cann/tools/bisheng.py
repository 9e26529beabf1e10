"""Fake `bisheng`, for direct-launch kernels. Its object file has a stub for each host function."""

import re
import subprocess
import sys

from common import CompileError, Invocation, RejectedCallError, read_file, require_condition
from device_code import hash_device_code

EXPECTED_FLAGS = ["-xasc", "-std=gnu++17", "-O3", "-DNDEBUG", "-fPIC"]
ARCHITECTURE_FLAGS = ("--npu-arch=dav-2201", "--npu-arch=dav-3510")
HOST_FUNCTION_PATTERN = re.compile(
    r"^(?![^\n(]*(?:__global__|__aicore__))\w[^\n(;=]*\b(\w+)\(", re.MULTILINE
)


def main(root, _program_name):
    with Invocation(root, "bisheng") as invocation:
        try:
            return _compile_source(invocation, sys.argv[1:])
        except (RejectedCallError, CompileError) as error:
            print(f"fake bisheng: {error}", file=sys.stderr)
            return 1


def _compile_source(invocation, arguments):
    invocation.check_environment()
    architecture, *flags, compile_option, source, output_option, output_path = arguments
    require_condition(architecture in ARCHITECTURE_FLAGS, f"unknown target {architecture}")
    require_condition(
        flags[:5] == EXPECTED_FLAGS and (compile_option, output_option) == ("-c", "-o"),
        f"unexpected arguments {arguments}",
    )
    include_flag = f"-I{invocation.root}/include"
    require_condition(include_flag in flags, f"{include_flag} is missing")
    require_condition(
        not any(flag.startswith("-M") for flag in flags),
        "-M flags are rejected, because bisheng's depfiles list nonexistent headers",
    )
    require_condition(invocation.get_failure_mode() != "fail", "injected compiler failure")
    if invocation.get_failure_mode() == "no-output":
        return 0

    project_flags = [flag for flag in flags if not flag.startswith(f"-I{invocation.root}/")]
    digest = hash_device_code(invocation, source, project_flags)
    host_functions = HOST_FUNCTION_PATTERN.findall(read_file(source).decode(errors="replace"))
    code = f'__attribute__((used)) static const char input_digest[] = "{architecture} {digest}";\n'
    for name in sorted(set(host_functions)):
        code += f"__attribute__((weak)) long {name}(void) {{ return 0; }}\n"
    code += "int RegisterAscendBinary(void);\n"
    code += "__attribute__((constructor)) static void OnLoad(void) { RegisterAscendBinary(); }\n"
    command = ["g++", "-xc", "-w", "-fPIC", "-c", "-", "-o", output_path]
    return subprocess.run(command, input=code, text=True).returncode
