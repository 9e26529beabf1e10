"""Fakes of npu-smi, the ACL runtime and torch_npu. Each returns the environment to enable it."""

import os
import shlex

from tests.support import run_program, write_files

SEPARATOR_LINE = "+===========+========+======+"


def format_device_table(*chips, processes=""):
    """Return the output of `npu-smi info` for `chips`, each a (device ID, chip ID, name) tuple."""
    lines = [
        "a log line | from the driver",
        "+---------------------------+",
        "| npu-smi 25.0    Version: 25.0 |",
        "| NPU   Name | Health | Power(W) |",
        "| Chip       | Bus-Id | AICore(%) |",
        SEPARATOR_LINE,
    ]
    for device_id, chip_id, name in chips:
        lines += [
            f"| {device_id}   {name} | Alarm | 90.5 | ",
            f"| {chip_id}   7 | NA | 0 | ",
            SEPARATOR_LINE,
        ]
    return "\n".join(
        [
            *lines,
            "| NPU  Chip | Process id | Process name |",
            SEPARATOR_LINE,
            processes,
            SEPARATOR_LINE,
        ]
    )


def create_fake_npu_smi(directory, responses):
    """`responses` maps each accepted argument string to the shell command that it runs."""
    branches = "".join(
        f"{shlex.quote(arguments)}) {command};;\n" for arguments, command in responses.items()
    )
    script = f'#!/bin/sh\ncase "$*" in\n{branches}*) echo "Invalid request"; exit 215;;\nesac\n'
    write_files(directory, {"bin/npu-smi": script})
    (directory / "bin/npu-smi").chmod(0o755)
    return {"PATH": f"{directory / 'bin'}:{os.environ['PATH']}"}


def format_echo_command(text):
    return f"echo {shlex.quote(text)}"


def create_fake_runtime(directory, body):
    """Build a libascendcl.so whose aclrtGetSocName has the C++ body `body`."""
    source = f'#include <stdio.h>\nextern "C" const char* aclrtGetSocName() {{ {body} }}\n'
    (directory / "lib64").mkdir()
    library = directory / "lib64/libascendcl.so"
    run_program("g++", "-shared", "-fPIC", "-xc++", "-", "-o", library, input=source)
    return {"ASCEND_HOME_PATH": str(directory)}


def create_fake_torch_npu(directory, *device_names):
    torch_source = (
        f"class npu:\n    device_count = lambda: {len(device_names)}\n"
        f"    get_device_name = {device_names!r}.__getitem__\n"
    )
    write_files(
        directory, {"python/torch.py": torch_source, "python/torch_npu.py": "print('loading')"}
    )
    return {"PYTHONPATH": str(directory / "python")}
