"""A torch extension, `<package>/_C.abi3.so`: one action for each source, and one to link them."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path

from cann_bench_pkg.artifacts.wheel.package_layout import get_vendor_directory, load_wheel_template
from cann_bench_pkg.artifacts.wheel.python_packages import find_packages
from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.cxx.include_directives import parse_includes
from cann_bench_pkg.engine import GENERATED_DIRECTORY, Input, Output, Tool, TreePlan
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.python_probe import MINIMUM_VERSION
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.host.torch import read_torch_build
from cann_bench_pkg.project.model import Extension, Options, Project
from cann_bench_pkg.toolkit.protocol import BuildContext, Toolkit
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.layout import (
    API_INCLUDE,
    API_LIBRARY_DIRECTORY,
    API_LIBRARY_PATH,
    CPU_RUNTIME_DIRECTORY,
    get_abi_include_directory,
    get_abi_library_directory,
)

TORCH_RECORD_NAME = "torch.json"
"""The entry of the plan that records the torch version, ABI and modules of the extension."""

_STAGED_VENDOR_DIRECTORY = f"{GENERATED_DIRECTORY}/vendor"
_MODULE_SOURCE = f"{GENERATED_DIRECTORY}/module.cpp"
_LIMITED_API_FLAG = "-DPy_LIMITED_API=0x{:02x}{:02x}0000".format(*MINIMUM_VERSION)
_MODULE_DEFINITION_PATTERN = re.compile(r"\b(PyInit__C|PYBIND11_MODULE)\b")
_PYBIND_HEADER_PREFIXES = ("pybind11/", "torch/extension.h", "torch/python.h")
_PYBIND_CODE_PATTERN = re.compile(r"\b(pybind11|PYBIND11_MODULE)\b")


def plan_extension(context: BuildContext, toolkit: Toolkit, host_plan: TreePlan) -> TreePlan:
    """Plan the module and its torch record. The plan is empty if the build has no extension."""
    extension = context.project.extension
    if extension is None or (extension.device_only and not toolkit.on_device):
        return {}
    return _ExtensionPlanner(context, toolkit, extension, host_plan).plan_module()


def collect_extension_sources(project: Project) -> dict[str, File]:
    """Return the extension's sources, and the project headers that they include."""
    extension = project.extension
    if extension is None:
        return {}
    options_by_source = {s: _get_source_options(extension, s) for s in extension.sources}
    options_by_source.update(extension.direct_kernels)
    files: dict[str, File] = {}
    for source, options in options_by_source.items():
        files |= project.sources.collect_include_closure([source], options.compile_flags)
    return files


def _get_source_options(extension: Extension, source: str) -> Options:
    return extension.options + extension.source_options.get(source, Options())


class _ExtensionPlanner:
    def __init__(
        self, context: BuildContext, toolkit: Toolkit, extension: Extension, host_plan: TreePlan
    ) -> None:
        self._toolkit = toolkit
        self._extension = extension
        self._host_plan = host_plan
        self._sources = context.project.sources
        self._package = find_packages(context.project).main_package
        self._vendor_runpath = f"$ORIGIN/{get_vendor_directory(context.project.vendor)}"
        self._python = context.python
        self._torch = read_torch_build(_require_package(context.python, "torch"))
        self._abi_options = Options(defines=(f"_GLIBCXX_USE_CXX11_ABI={self._torch.abi}",))
        self._includes_by_source = {s: self._collect_include_names(s) for s in extension.sources}

        self._torch_modules = ["torch"]
        if self._includes_header("torch_npu/"):
            self._torch_modules.append("torch_npu")
        includes_pybind = self._includes_header(*_PYBIND_HEADER_PREFIXES)
        self._uses_pybind = includes_pybind or self._contains_code(_PYBIND_CODE_PATTERN)
        # pybind11 calls functions outside the stable ABI. A free-threaded Python cannot load abi3.
        self._uses_stable_abi = not (self._uses_pybind or context.python.info.is_free_threaded)

        self._system_options = self._get_torch_options() + toolkit.get_extension_options()
        system_directories = filter(os.path.isabs, self._system_options.includes)
        self._compiler = Compiler(self._sources, system_directories=system_directories)

    def plan_module(self) -> TreePlan:
        objects = [
            self._compile_source(source, include_names, {})
            for source, include_names in self._includes_by_source.items()
        ]
        if not self._contains_code(_MODULE_DEFINITION_PATTERN):
            generated = {_MODULE_SOURCE: load_wheel_template("module.cpp")}
            objects.append(self._compile_source(_MODULE_SOURCE, {"Python.h"}, generated))
        for source, options in self._extension.direct_kernels.items():
            objects.append(self._toolkit.plan_direct_kernel(source, self._abi_options + options))

        suffix = ".abi3.so" if self._uses_stable_abi else self._python.info.extension_suffix
        file_name = f"_C{suffix}"
        torch_record = {
            "version": self._torch.version,
            "abi": self._torch.abi,
            "modules": self._torch_modules,
        }
        return {
            f"{self._package.replace('.', '/')}/{file_name}": self._link_module(file_name, objects),
            TORCH_RECORD_NAME: File.from_content(json.dumps(torch_record)),
        }

    def _collect_include_names(self, source: str) -> set[str]:
        """Return the header names that `source` includes, directly or through project headers."""
        flags = _get_source_options(self._extension, source).compile_flags
        return {
            include.name
            for path in self._sources.collect_include_closure([source], flags)
            for include in parse_includes(self._sources.read_code(path).encode())
        }

    def _includes_header(self, *prefixes: str) -> bool:
        return any(
            name.startswith(prefixes)
            for include_names in self._includes_by_source.values()
            for name in include_names
        )

    def _contains_code(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(self._sources.read_code(s)) for s in self._extension.sources)

    def _get_torch_options(self) -> Options:
        package_directories = [_require_package(self._python, name) for name in self._torch_modules]
        includes = [f"{directory}/include" for directory in package_directories]
        includes.append(f"{package_directories[0]}/include/torch/csrc/api/include")
        includes += _require_python_headers(self._python)
        libraries = [f"-L{directory}/lib" for directory in package_directories]
        if self._uses_pybind:
            libraries.append("torch_python")
        libraries += [*self._torch_modules, "torch_cpu", "c10"]
        return Options(includes=tuple(includes), libraries=tuple(libraries))

    def _compile_source(
        self, source: str, include_names: Set[str], generated_sources: Mapping[str, File]
    ) -> Output:
        include_directories = (API_INCLUDE, get_abi_include_directory(self._torch.abi))
        # An action output is always in the cache key, so pass only those that `source` includes.
        included_basenames = set(map(posixpath.basename, include_names))
        vendor_headers = {
            path: entry
            for path, entry in _select_vendor_inputs(self._host_plan, include_directories).items()
            if isinstance(entry, File) or posixpath.basename(path) in included_basenames
        }
        package_options = Options(
            includes=tuple(f"{_STAGED_VENDOR_DIRECTORY}/{path}" for path in include_directories),
            defines=(
                f"EXTENSION_MODULE_NAME={self._package.rpartition('.')[2]}",
                "TORCH_EXTENSION_NAME=_C",
                f'CANNPKG_OPAPI="{self._vendor_runpath}/{API_LIBRARY_PATH}"',
            ),
        )
        source_options = _get_source_options(self._extension, source)
        options = self._abi_options + source_options + package_options + self._system_options

        flags = [f"-std=c++{self._torch.cxx_standard}", "-O2", "-DNDEBUG", "-fPIC"]
        if "Python.h" in include_names and self._uses_stable_abi:
            flags.append(_LIMITED_API_FLAG)
        flags += options.compile_flags
        label = f"compile {source} for the extension"
        generated = {**self._toolkit.get_extension_inputs(), **vendor_headers, **generated_sources}
        return self._compiler.compile_object(source, flags, label=label, generated=generated)

    def _link_module(self, file_name: str, objects: Iterable[Output]) -> Output:
        """Link only the libraries in use. The RUNPATH lists only directories in the package."""
        vendor_directories = (
            API_LIBRARY_DIRECTORY,
            CPU_RUNTIME_DIRECTORY,
            get_abi_library_directory(self._torch.abi),
        )
        libraries = _select_vendor_inputs(self._host_plan, vendor_directories)
        staged_directories = dict.fromkeys(map(posixpath.dirname, libraries))
        flags = ["-shared", "-Wl,--as-needed", "-Wl,--enable-new-dtags"]
        for directory in staged_directories:
            runpath = directory.replace(_STAGED_VENDOR_DIRECTORY, self._vendor_runpath)
            flags.append(f"-Wl,-rpath,{runpath}")
        flags += [f"-L{directory}" for directory in staged_directories]
        flags += [*libraries, *(self._extension.options + self._system_options).link_flags]
        return self._create_linker().link_objects(
            file_name, objects, flags, label=f"link {file_name}", generated=libraries
        )

    def _create_linker(self) -> Compiler:
        """The `Tool` excludes a worker that lacks a system library, before its link can fail."""
        libraries = self._system_options.libraries
        directories = [item.removeprefix("-L") for item in libraries if item.startswith("-L")]
        file_names = [f"lib{library}.{suffix}" for library in libraries for suffix in ("so", "a")]
        paths = [f"{directory}/{name}" for directory in directories for name in file_names]
        tool = Tool(
            "torch's and CANN's libraries", tuple(filter(os.path.isfile, paths)), is_in_key=False
        )
        return Compiler(self._sources, system_directories=directories, tools=[tool])


def _require_package(python: TargetPython, name: str) -> Path:
    if directory := python.info.package_directories.get(name):
        return Path(directory)
    raise CannpkgError(
        f"the project's extension needs {name}, which is not installed for the target "
        f"interpreter {python}. Install it, select another interpreter with --python, "
        "or skip the wheel with --only=run.",
        options=["--python"],
    )


def _require_python_headers(python: TargetPython) -> Sequence[str]:
    directories = python.info.include_directories
    if not os.path.isfile(f"{directories[0]}/Python.h"):
        raise CannpkgError(
            f"the project's extension needs {directories[0]}/Python.h, which is not installed for "
            f"the target interpreter {python}. Install the development package of Python "
            f"{python.info.version} (python3-dev or python3-devel)."
        )
    return directories


def _select_vendor_inputs(host_plan: TreePlan, directories: Iterable[str]) -> dict[str, Input]:
    """Return the files of `host_plan` that are in `directories`, by their sandbox path."""
    prefixes = tuple(f"{directory}/" for directory in directories)
    return {
        f"{_STAGED_VENDOR_DIRECTORY}/{path}": entry
        for path, entry in host_plan.items()
        if path.startswith(prefixes) and isinstance(entry, File | Output)
    }
