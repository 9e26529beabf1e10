"""Exits 0 if this Python can run cannpkg from the checkout. It imports nothing, to be quick."""

import sys
from importlib.util import find_spec

MODULES = [
    *("build", "deflate", "dulwich", "jinja2", "packaging", "platformdirs", "pydantic"),
    *("pyproject_metadata", "setuptools", "tomlkit", "typer", "wheel"),
]
sys.exit(sys.version_info < (3, 15) or not all(map(find_spec, MODULES)))
