"""Helpers that build, read and run wheels."""

import os
import shutil
import zipfile
from dataclasses import replace
from email import message_from_bytes
from pathlib import Path

from cann_bench_pkg.artifacts.wheel.assemble import write_vendor_wheel
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata
from tests.support import TARGET_PYTHON, run_cannpkg, run_program, write_files

ARCH = os.uname().machine
DEFAULT_METADATA = PackageMetadata(
    "my-ops", "1.0", "Demo", "demo", ("ascend910b",), ARCH, "cann", "9.0", {}
)


def make_project(directory, files=None, toml=""):
    """Copy the fixture in project/, add `files`, and append `toml` to its [project] table."""
    project = shutil.copytree(Path(__file__).parent / "project", directory / "project")
    with (project / "pyproject.toml").open("a") as pyproject:
        pyproject.write(toml)
    return write_files(project, files or {})


def run_wheel_build(project, *flags, **options):
    return run_cannpkg(
        "build", project, "--soc=A3", "--toolkit=cpu", "--only=wheel", *flags, **options
    )


def find_wheel(directory):
    (wheel,) = directory.glob("*.whl")
    return wheel


def build_wheel(project, *flags, **options):
    run_wheel_build(project, *flags, **options)
    return find_wheel(project / "dist")


def compile_shared_library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    compiler = ("g++", "-shared", "-fPIC", "-Wl,--as-needed", f"-Wl,-soname,{path.name}")
    run_program(*compiler, "-xc++", "-", "-xnone", *flags, "-o", path, input=code)
    return File.from_path(path)


def build_vendor_wheel(directory, tree, **metadata_fields):
    directory.mkdir(exist_ok=True)
    return write_vendor_wheel(directory, tree, replace(DEFAULT_METADATA, **metadata_fields))


def unpack_wheel(wheel, site):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def read_wheel(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def list_project_files(wheel):
    """Return the member names that came from the project."""
    generated_markers = ("/_cannpkg/", ".dist-info/", "/numpy_ops.py")
    return {
        name
        for name in read_wheel(wheel)
        if not any(marker in name for marker in generated_markers)
    }


def read_metadata(wheel):
    (text,) = (data for name, data in read_wheel(wheel).items() if name.endswith("/METADATA"))
    return message_from_bytes(text)


def run_target_script(site, name):
    """Run target_scripts/`name` on the target interpreter, with warnings as errors."""
    path = Path(__file__).parent / "target_scripts" / name
    code = f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')"
    return run_on_target(site, code, options=("-Werror",))


def run_on_target(site, code, env=None, options=(), **run_options):
    """Run `code` on the target interpreter, with `site` first on PYTHONPATH."""
    path = os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH"))))
    return run_program(
        TARGET_PYTHON, *options, "-c", code, env={"PYTHONPATH": path, **(env or {})}, **run_options
    )
