"""The layout-independent model of a project. Paths are relative to the project root."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.project.project_files import FileSelection, ProjectFiles

type AclnnKind = Literal["generated", "inner", "handwritten"]
ACLNN_PREFIXES: Mapping[AclnnKind, str] = frozendict({"generated": "aclnn", "inner": "aclnnInner"})
"""The function name prefix of each kind that is not hand-written."""
type Framework = Literal["tensorflow", "onnx"]
DISABLE_AUTO_SYNC_FLAG = "--cce-auto-sync=off"


@dataclass(frozen=True)
class Options:
    includes: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    """Names for `-l`, paths of library files, or linker flags such as `-Ldir`."""

    def __add__(self, other: Options) -> Options:
        return Options(
            tuple(dict.fromkeys(self.includes + other.includes)),
            self.defines + other.defines,
            self.flags + other.flags,
            tuple(dict.fromkeys(self.libraries + other.libraries)),
        )

    @property
    def compile_flags(self) -> tuple[str, ...]:
        return (
            *(f"-I{directory}" for directory in self.includes),
            *(f"-D{define}" for define in self.defines),
            *self.flags,
        )

    @property
    def link_flags(self) -> tuple[str, ...]:
        return tuple(
            name if name.startswith("-") or "/" in name else f"-l{name}" for name in self.libraries
        )


@dataclass(frozen=True)
class Kernel:
    """An operator's device code for one SoC."""

    sources: tuple[str, ...]
    """The files that may define the entry function. Ops-info determines which one is used."""
    options: Options = Options()
    relocatable: bool = False


@dataclass(frozen=True)
class Operator:
    type: str
    definition: str
    """The source that contains `OP_ADD`."""
    host_sources: tuple[str, ...]
    """Definition, shape inference and tiling. Operators may share a source."""
    kernels: Mapping[str, Kernel]
    """By short SoC name, for each SoC being built, whether or not the operator declares it."""
    host_options: Options = Options()
    """For host and API sources. It has the include directories that the layout implies."""
    aclnn: AclnnKind = "generated"
    api_sources: tuple[str, ...] = ()
    api_headers: Mapping[str, str] = field(default_factory=dict)
    """The public headers, by their path relative to `op_api/include`."""
    excluded_socs: frozenset[str] = frozenset()
    """The short names of the SoCs being built whose `exclude` key names the operator."""


@dataclass(frozen=True)
class Plugin:
    """The sources that map another framework's operators to the project's."""

    framework: Framework
    sources: tuple[str, ...]
    options: Options = Options()


@dataclass(frozen=True)
class Library:
    """C++ that is built once per ABI, into `cxx_abi_N/lib/lib<name>.so`."""

    name: str
    sources: tuple[str, ...]
    headers: Mapping[str, str] = field(default_factory=dict)
    """By their path relative to `cxx_abi_N/include`."""
    options: Options = Options()


@dataclass(frozen=True)
class Extension:
    """A torch module, `<package>/_C.abi3.so`."""

    package: str | None
    """None selects the wheel's package."""
    sources: tuple[str, ...]
    options: Options = Options()
    direct_kernels: Mapping[str, Options] = field(default_factory=dict)
    """Sources that both define and launch kernels, and are linked into the module."""
    device_only: bool = False
    """Whether to build it only if the kernels are compiled for an NPU."""
    source_options: Mapping[str, Options] = field(default_factory=dict)
    """Per-source additions to `options`: the include directories of that source's operator."""


@dataclass(frozen=True)
class Project:
    root: Path
    sources: SourceSnapshot
    name: str
    version: str
    description: str
    vendor: str
    operators: tuple[Operator, ...]
    plugins: tuple[Plugin, ...] = ()
    library: Library | None = None
    extension: Extension | None = None
    ship_sources: bool = True
    partial: bool = False
    """Whether `--ops` omitted any operator."""
    pyproject: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Messages from discovery for the user, such as a list of unused sources."""
    file_selection: FileSelection = field(default_factory=FileSelection)

    @cached_property
    def files(self) -> ProjectFiles:
        """The files that may be shipped."""
        return ProjectFiles(self.root, self.file_selection)
