"""The paths and templates of the files that cannpkg adds to a Python package."""

from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import read_template

SUPPORT_PACKAGE = "_cannpkg"
"""The subpackage that contains the vendor tree and the code that activates it."""


def get_vendor_directory(vendor: str) -> str:
    """Return the path of the vendor tree, relative to the main package."""
    return f"{SUPPORT_PACKAGE}/vendors/{vendor}"


def load_wheel_template(name: str) -> File:
    """Return a file from templates/wheel/ that has no template variables."""
    return File.from_content(read_template(f"wheel/{name}"))
