"""Reads a vendor tree that any tool built. Any of its files may be missing or corrupt."""

import posixpath
import re
from collections.abc import Mapping, Set
from functools import cached_property
from pathlib import Path

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.elf import DEVICE_ARCHITECTURE, detect_architecture
from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.util.tree_paths import list_directories, list_parent_paths
from cann_bench_pkg.vendor_tree.layout import (
    AI_CPU_DIRECTORY,
    API_INCLUDE,
    API_LIBRARY_PATH,
    CPU_RUNTIME_DIRECTORY,
    INDEX_DIRECTORY,
    KERNEL_DIRECTORY,
    MANIFEST,
    OPS_INFO_DIRECTORY,
    PROTO_LIBRARY_ROOT,
    TILING_LIBRARY_ROOT,
    VERSION_FILE,
    VERSION_KEY,
    get_index_path,
    get_ops_info_path,
    get_source_directory,
    is_device_path,
)
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata, parse_manifest
from cann_bench_pkg.vendor_tree.tree_view import TreeView

WORKSPACE_SUFFIX = "GetWorkspaceSize"
"""The suffix of the first function in an aclnn function pair."""

_SOC_PATH_PATTERN = re.compile(
    rf"(?:{OPS_INFO_DIRECTORY}|{INDEX_DIRECTORY}|{KERNEL_DIRECTORY}(?!/config/))/([^/]+)/.*\.(?:json|o)"
)
_COMMENT_PATTERN = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DECLARATION_PATTERN = re.compile(r"(?:aclnnStatus|int|int32_t)\s+(aclnn\w+)\s*\(")


def detect_host_architecture(path: str, file: File) -> str | None:
    """The CPU of an ELF file that runs on the host. None for device code, and for other files."""
    architecture = None if is_device_path(path) else detect_architecture(file.read_header())
    return None if architecture == DEVICE_ARCHITECTURE else architecture


def get_operator_name(function: str) -> str:
    """The operator that a function is named after: `Add` for aclnnInnerAddGetWorkspaceSize."""
    return re.sub(r"^aclnn(Inner(?=[A-Z]))?", "", function).removesuffix(WORKSPACE_SUFFIX)


def find_complete_functions(names: Set[str]) -> frozenset[str]:
    """The aclnn functions in `names` whose `GetWorkspaceSize` function is also in `names`."""
    return frozenset(
        name for name in names if name.startswith("aclnn") and name + WORKSPACE_SUFFIX in names
    )


def find_declared_functions(header: str) -> list[str]:
    return _DECLARATION_PATTERN.findall(_COMMENT_PATTERN.sub(" ", header))


class VendorTree(TreeView):
    """One `vendors/<name>` directory."""

    def __init__(self, name: str, tree: Tree, location: Path | None = None) -> None:
        super().__init__(tree)
        self.name = name
        self.location = location
        """The directory on this machine, or None if the tree is in an archive."""

    @cached_property
    def metadata(self) -> PackageMetadata | None:
        """The metadata in its manifest, or None if it has no valid manifest."""
        try:
            return parse_manifest(self.read_text(MANIFEST).encode()).metadata
        except CannpkgError:
            return None

    @cached_property
    def directories(self) -> set[str]:
        return {"", *list_parent_paths(self.tree)}

    @cached_property
    def socs(self) -> list[str]:
        return sorted({match[1] for match in map(_SOC_PATH_PATTERN.fullmatch, self.tree) if match})

    @cached_property
    def soc_directory_names(self) -> list[str]:
        """Like `socs`, but with the SoCs whose directories contain no kernel or JSON file."""
        parents = (OPS_INFO_DIRECTORY, KERNEL_DIRECTORY, INDEX_DIRECTORY)
        paths = (path.rpartition("/") for path in list_directories(self.tree) - {INDEX_DIRECTORY})
        return sorted({name for parent, _, name in paths if parent in parents})

    @cached_property
    def operators(self) -> Mapping[str, list[str]]:
        """By SoC, the operator types that its ops-info or its summary index lists."""
        types_by_soc = {}
        for soc in self.socs:
            ops_info = self.read_json(get_ops_info_path(soc)) or {}
            index = self.read_json(get_index_path(soc)) or {}
            types_by_soc[soc] = sorted({*ops_info, *index})
        return types_by_soc

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset(name for names in self.operators.values() for name in names)

    @cached_property
    def ai_cpu_types(self) -> frozenset[str]:
        configs = self.match_paths(rf"{AI_CPU_DIRECTORY}/config/[^/]+\.json")
        return frozenset(name for config in configs for name in self.read_json(config[0]) or ())

    @cached_property
    def kernels(self) -> Mapping[str, list[str]]:
        """Kernel paths without a suffix, by directory. Both are relative to `kernel/`."""
        kernels: dict[str, list[str]] = {}
        for match in self.match_paths(rf"{KERNEL_DIRECTORY}/(.+)\.o"):
            kernels.setdefault(posixpath.dirname(match[1]), []).append(match[1])
        return kernels

    @cached_property
    def exports(self) -> frozenset[str]:
        library = self.read_library(API_LIBRARY_PATH)
        symbols = library.exports if library else ()
        return frozenset(symbol for symbol in symbols if symbol.startswith("aclnn"))

    @cached_property
    def functions(self) -> frozenset[str]:
        return find_complete_functions(self.exports)

    @cached_property
    def declarations(self) -> Mapping[str, str]:
        """The header that declares each aclnn function."""
        return {
            function: header[0]
            for header in self.match_paths(rf"{API_INCLUDE}/.+\.h(pp)?")
            for function in find_declared_functions(self.read_text(header[0]))
        }

    @cached_property
    def architectures(self) -> list[str]:
        """The CPU architectures in the names of its `lib/linux/<arch>` directories."""
        matches = self.match_paths(rf"(?:{PROTO_LIBRARY_ROOT}|{TILING_LIBRARY_ROOT})/([^/]+)/.+")
        return sorted({match[1] for match in matches})

    @cached_property
    def has_cpu_runtime(self) -> bool:
        return any(self.match_paths(f"{CPU_RUNTIME_DIRECTORY}/.+"))

    @cached_property
    def is_source_only(self) -> bool:
        """Whether it has only sources, which the graph engine compiles on the user's machine."""
        adapters = self.match_paths(rf"{get_source_directory('[^/]+')}/.+\.py")
        binaries = self.match_paths(rf"({KERNEL_DIRECTORY}|op_api)/.+")
        return any(adapters) and not any(binaries)

    @cached_property
    def toolkit_version(self) -> str | None:
        match = re.search(rf"{VERSION_KEY}=(\S+)", self.read_text(VERSION_FILE))
        return match[1] if match else None

    @property
    def toolkit_release(self) -> str | None:
        """The release name that the build printed, or else the compiler version."""
        return (self.metadata and self.metadata.toolkit_version) or self.toolkit_version
