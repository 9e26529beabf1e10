"""The shell scripts that are the same in every package. They need no template engine."""

import re

from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import read_template
from cann_bench_pkg.vendor_tree.layout import ENV_SCRIPTS

_SHARED_MODULES = (
    *("common", "lock", "store", "user_files", "edits", "ownership", "config", "uninstall"),
)
UNINSTALLER_MODULES = (*_SHARED_MODULES, "uninstall_main")
INSTALLER_MODULES = (
    *_SHARED_MODULES,
    *("archive", "inspect", "target", "operators", "legacy", "install", "rollback", "main"),
)
_LOCATION_ASSIGNMENT_PATTERN = re.compile(rb"^_cannpkg_home=(?:'[^']*'|\\')+$", re.MULTILINE)


def build_env_script(location: str = "") -> File:
    """Return set_env.sh.

    For a script outside the vendor directory, `location` is the relative path to that directory.
    """
    return _set_location(read_template("env/set_env.sh").encode(), location)


def strip_install_location(path: str, file: File) -> File:
    """Return a vendor tree's `file` without the location that the installer may have written."""
    return _set_location(file.read_bytes(), "") if path in ENV_SCRIPTS else file


def build_uninstall_script() -> File:
    header = read_shell_modules("uninstall_header")
    body = minify_script(read_shell_modules(*UNINSTALLER_MODULES))
    return File.from_content(header + body, executable=True)


def build_installer_body() -> str:
    """Return the part of the installer's script that follows the variable assignments."""
    return read_shell_modules("help") + minify_script(read_shell_modules(*INSTALLER_MODULES))


def read_shell_modules(*names: str) -> str:
    return "\n".join(read_template(f"installer/{name}.sh") for name in names)


def minify_script(script: str) -> str:
    """Remove indentation, comment lines and blank lines. No string in `script` may span lines."""
    lines = (line.lstrip() for line in script.splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def _set_location(script: bytes, location: str) -> File:
    escaped_location = location.replace("'", r"'\''")
    assignment = f"_cannpkg_home='{escaped_location}'".encode()
    script = _LOCATION_ASSIGNMENT_PATTERN.sub(lambda _: assignment, script, count=1)
    return File.from_content(script, executable=True)
