"""Finds the names that two packages both define. Added by cannpkg; runs on Python 3.8.

CANN keeps one table of operator types for the process, and callers take an aclnn function from
the first vendor that exports it. So only one package can provide each of these names.
The dynamic loader likewise keeps one library for each soname.
"""

import os
import sys

_WORKSPACE_SUFFIX = b"GetWorkspaceSize\0"
_MAX_LISTED_NAMES = 8


def find_imported_vendors(search_path):
    """Return the name of each imported package that contains a vendor, by vendor directory."""
    packages = {}
    for directory in map(os.path.realpath, search_path):
        if not is_wheel_vendor(directory):
            package_name = _find_enclosing_package(directory)
            if package_name:
                packages[directory] = package_name
    # Wheels of cannpkg 0.1.0 are not in the registry.
    for module_name, module in sys.modules.copy().items():
        package_name, _, suffix = str(module_name).rpartition(".")
        if suffix == "_cannpkg" and package_name in sys.modules and getattr(module, "ROOT", None):
            packages[module.ROOT] = package_name
    return packages


def is_wheel_vendor(directory):
    return "/_cannpkg/vendors/" in directory


def find_shared_names(directory, names, other_directory, other_names=None):
    """Return the `names` that the other vendor defines too, unless it has identical files."""
    if other_names is None:
        other_names = _read_operator_types(other_directory) | _read_functions(other_directory)
    shared_names = sorted(set(names).intersection(other_names))
    if shared_names:
        checksums = _read_json(f"{directory}/cannpkg.json").get("files")
        if checksums and checksums == _read_json(f"{other_directory}/cannpkg.json").get("files"):
            return []
    return shared_names


def find_different_library(digests_by_name, other_directory):
    """Return the path of a library that has a name in `digests_by_name`, but another digest."""
    for parent, _, names in os.walk(other_directory) if digests_by_name else ():
        for name in sorted(digests_by_name.keys() & names):
            import hashlib

            path = f"{parent}/{name}"
            if os.path.isfile(path):
                with open(path, "rb") as stream:
                    if hashlib.sha256(stream.read()).hexdigest() not in digests_by_name[name]:
                        return path
    return None


def format_names(names):
    remaining_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {remaining_count} more" if remaining_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def _find_enclosing_package(directory):
    """Other tools' wheels, such as mx_driving, also put a vendor on the search path."""
    while directory != "/":
        directory, name = os.path.split(directory)
        module_path = getattr(sys.modules.get(name), "__file__", None)
        if module_path and os.path.realpath(module_path) == f"{directory}/{name}/__init__.py":
            return name
    return None


def _read_operator_types(directory):
    operators = _read_json(f"{directory}/cannpkg.json").get("operators")
    paths = _list_json_files(f"{directory}/op_impl/cpu/config")
    if isinstance(operators, dict):
        types = {name for names in operators.values() for name in names}
    else:
        types = set()
        paths += _list_json_files(f"{directory}/op_impl/ai_core/tbe/config")
    return types.union(*map(_read_json, paths))


def _read_functions(directory):
    """Search the API library for symbol names. Loading it would change the process."""
    import mmap

    functions = set()
    try:
        with open(f"{directory}/op_api/lib/libcust_opapi.so", "rb") as stream:
            content = mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ)
    except (OSError, ValueError):
        return functions
    with content:
        end = content.find(_WORKSPACE_SUFFIX)
        while end >= 0:
            symbol = content[content.rfind(b"\0", 0, end) + 1 : end].decode("latin-1")
            functions.add(symbol[symbol.find("aclnn") :])
            end = content.find(_WORKSPACE_SUFFIX, end + 1)
    return functions


def _list_json_files(directory):
    return [
        f"{parent}/{name}"
        for parent, _, names in os.walk(directory)
        for name in names
        if name.endswith(".json")
    ]


def _read_json(path):
    """Return an empty dict unless `path` contains a JSON object."""
    try:
        with open(path, "rb") as stream:
            import json  # Only if the file exists: this import takes longer than activation.

            document = json.load(stream)
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
