"""Prints a description of the running interpreter, on the line that starts with argv[1]."""

import sys

if sys.path[0] == "":
    del sys.path[0]  # The working directory is a project, whose modules are not installed.

import json
import os
import site
import sysconfig
from importlib.util import find_spec


def find_package_directory(name):
    spec = find_spec(name)
    return os.path.dirname(spec.origin) if spec and spec.origin else None


site_directories = site.getsitepackages()
if site.ENABLE_USER_SITE:
    site_directories.insert(0, site.getusersitepackages())
packages = {name: find_package_directory(name) for name in sys.argv[2:]}
include_directories = [sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
description = {
    "version": ".".join(map(str, sys.version_info[:3])),
    "executable": sys.executable,
    "prefix": sys.prefix,
    "extension_suffix": sysconfig.get_config_var("EXT_SUFFIX"),
    "is_free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    "include_directories": list(dict.fromkeys(include_directories)),
    "import_directories": sys.path,
    "site_directories": site_directories,
    "package_directories": {name: path for name, path in packages.items() if path},
}
sys.stdout.write("\n" + sys.argv[1] + json.dumps(description) + "\n")
