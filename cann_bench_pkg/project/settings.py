"""The `[tool.cannpkg]` table. This model validates it, and generates the key reference."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool

from cann_bench_pkg.project.model import AclnnKind, Options
from cann_bench_pkg.project.settings_table import (
    SettingsTable,
    SingleLineString,
    SocNames,
    create_regex_validator,
    normalize_soc_names,
)
from cann_bench_pkg.project.smoke_config import SmokeSettings

RELOCATABLE_FLAG = "--op_relocatable_kernel_binary=true"
"""The equivalent of `kernel.relocatable` in CANN's CMake builds."""
DEFINE_PATTERN = re.compile(r"[A-Za-z_]\w*([=(][^\x00\r\n]*)?", re.ASCII)
NAME_PATTERN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,99}")


PathSafeName = Annotated[
    str,
    create_regex_validator(
        NAME_PATTERN.pattern, "use up to 100 ASCII letters, digits, `_` and `-`"
    ),
]
ModuleName = Annotated[
    str, create_regex_validator(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", "use a dotted Python module name")
]
ProjectPath = Annotated[
    SingleLineString,
    create_regex_validator(r"(?!/|(.*/)?\.\.(/|$)).*", "use a relative path without `..`"),
]
MacroDefinition = Annotated[
    str, create_regex_validator(DEFINE_PATTERN.pattern, "use NAME or NAME=VALUE, without -D")
]


class CompileSettings(SettingsTable):
    includes: tuple[SingleLineString, ...] = Field((), description="Include directories.")
    defines: tuple[MacroDefinition, ...] = Field(
        (), description="Macros, as `NAME` or `NAME=VALUE`."
    )
    flags: tuple[SingleLineString, ...] = Field(
        (), description="Compiler flags, one argument per entry."
    )

    @property
    def options(self) -> Options:
        return Options(self.includes, self.defines, self.flags)


class LinkSettings(CompileSettings):
    libraries: tuple[SingleLineString, ...] = Field(
        (), description="Library names (`m`), library files, or linker flags (`-Ldir`)."
    )

    @property
    def options(self) -> Options:
        return Options(self.includes, self.defines, self.flags, self.libraries)


class HostSettings(LinkSettings):
    sources: tuple[SingleLineString, ...] = Field(
        (), description="Additional sources for the host libraries, such as shared tiling code."
    )


class KernelSettings(CompileSettings):
    source: SingleLineString | None = Field(
        None,
        description="The kernel file, if there are several candidates. Default: from ops-info.",
    )
    relocatable: StrictBool | None = Field(
        None, description="Also build each kernel as a relocatable object. Default: off."
    )


class OperatorCodeSettings(SettingsTable):
    host: HostSettings = Field(
        HostSettings.model_construct(),
        description="Options for definitions, shape inference, tiling and aclnn functions.",
    )
    kernel: KernelSettings = Field(
        KernelSettings.model_construct(), description="Options for kernels."
    )


class SocSettings(OperatorCodeSettings):
    directories: tuple[SingleLineString, ...] | None = Field(
        None,
        alias="folders",
        description="The directories, such as `arch35`, whose sources are built for this SoC. "
        "Default: those of its architecture, and the one with its short name.",
    )


class PackageSocSettings(SocSettings):
    exclude: tuple[SingleLineString, ...] = Field((), description="Operators to omit for this SoC.")


def _normalize_soc_keys[T](tables: dict[str, T]) -> dict[str, T]:
    normalized_tables = {
        short_name: table
        for name, table in tables.items()
        for short_name in normalize_soc_names(name)
    }
    if len(normalized_tables) < len(tables):
        raise ValueError(f"two of {', '.join(tables)} are the same SoC: merge their tables")
    return normalized_tables


SettingsBySoc = Annotated[dict[str, SocSettings], AfterValidator(_normalize_soc_keys)]
PackageSettingsBySoc = Annotated[dict[str, PackageSocSettings], AfterValidator(_normalize_soc_keys)]


class OperatorSettings(OperatorCodeSettings):
    aclnn: AclnnKind | None = Field(
        None, description="The origin of its aclnn functions. Default: inferred from its sources."
    )
    soc: SettingsBySoc = Field({}, description="Settings for one SoC.")


class LibrarySettings(LinkSettings):
    name: PathSafeName = Field(description="The library is `cxx_abi_N/lib/lib<name>.so`.")
    sources: tuple[SingleLineString, ...] = Field(
        min_length=1, description="The library's sources."
    )
    headers: tuple[SingleLineString, ...] = Field(
        (), description="Directories of public headers, to install in `cxx_abi_N/include`."
    )


class ExtensionSettings(LinkSettings):
    enabled: StrictBool = Field(
        True, description="Whether to build the extension, if it has sources."
    )
    device_only: StrictBool = Field(
        False, description="Omit the extension when building with the CPU toolkit."
    )
    package: ModuleName | None = Field(
        None, description="The package that contains `_C`. Default: the project's package."
    )
    sources: tuple[SingleLineString, ...] = Field(
        (), description="Sources in addition to `op_plugin/` and those that register with torch."
    )


class Settings(OperatorCodeSettings):
    vendor: PathSafeName = Field(description="The package installs into `vendors/<vendor>`.")
    socs: SocNames = Field((), description="The SoCs to build for, unless `--soc` is given.")
    toolkit: SingleLineString = Field(
        "cann", description="`cann`, `cpu`, `auto`, or a toolkit directory."
    )
    compression: Literal["gzip", "zstd"] = Field(
        "gzip", description="The compression of the `.run` installer."
    )
    project: SingleLineString | None = Field(
        None,
        description="The directory of another project to build. `dist/` stays in this project.",
    )
    search: tuple[SingleLineString, ...] = Field(
        (), description="The directories to search for operators. Default: the project root."
    )
    exclude: tuple[SingleLineString, ...] = Field(
        (), description="Operators, paths or globs to exclude from the build."
    )
    ship_sources: StrictBool = Field(
        True, description="Whether the package includes the kernel sources."
    )
    include_files: tuple[ProjectPath, ...] = Field(
        (),
        description="Files, directories or globs to ship even if ignored or hidden.",
    )
    soc: PackageSettingsBySoc = Field({}, description="Settings for one SoC.")
    operators: dict[str, OperatorSettings] = Field({}, description="Settings for one operator.")
    framework: LinkSettings = Field(
        LinkSettings.model_construct(), description="Options for TensorFlow and ONNX plugins."
    )
    library: LibrarySettings | None = Field(
        None, description="A C++ library, built once for each C++ ABI."
    )
    extension: ExtensionSettings = Field(
        ExtensionSettings.model_construct(), description="The torch extension in the wheel."
    )
    smoke: SmokeSettings = Field(
        SmokeSettings.model_construct(), description="The cases that `cannpkg smoke` runs."
    )
