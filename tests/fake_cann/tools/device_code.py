"""Computes the digest that replaces compiled device code in a fake object file."""

import hashlib
import os
import re

from common import CompileError, read_file

_FLAGS_WITH_SEPARATE_VALUE = ("-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote")


def hash_device_code(invocation, source, flags):
    """Hash the files that g++'s preprocessor reads for `source`, and each value of `__FILE__`."""
    import subprocess  # Slow to import, and not needed to replay a recorded kernel.

    command = ["g++", "-xc++", "-nostdinc", "-MM", "-MG", "-MTkernel"]
    command += [*_select_preprocessor_flags(flags), source]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise CompileError(result.stderr)
    digest = hashlib.sha256()
    for escaped_path in re.findall(r"(?:[^\s\\]|\\.)+", result.stdout)[1:]:
        path = re.sub(r"\\(.)", r"\1", escaped_path)
        if os.path.exists(path):
            content = read_file(path)
            digest.update(content)
            if b"__FILE__" in content:
                digest.update(os.fsencode(_apply_prefix_maps(path, flags)))
        elif path not in invocation.settings["device_headers"]:
            raise CompileError(f"{source}: fatal error: '{path}' file not found")
    return digest.hexdigest()


def _select_preprocessor_flags(flags):
    selected_flags = []
    remaining_flags = iter(flags)
    for flag in remaining_flags:
        if flag.startswith(("-I", "-D", "-U", "-i")):
            selected_flags.append(flag)
            if flag in _FLAGS_WITH_SEPARATE_VALUE:
                selected_flags.append(next(remaining_flags))
    return selected_flags


def _apply_prefix_maps(path, flags):
    for flag in flags:
        option, _, mapping = flag.partition("=")
        old_prefix, _, new_prefix = mapping.partition("=")
        if option == "-ffile-prefix-map" and path.startswith(old_prefix):
            return new_prefix + path.removeprefix(old_prefix)
    return path
