"""The finding codes of the audit. docs/checks.md lists the same codes in the same order."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

type Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class AuditRule(NamedTuple):
    severity: Severity
    effect: str
    fix: str


_REBUILD_OR_DOWNLOAD = "Rebuild the package, or download it again."

RULES: Mapping[str, AuditRule] = frozendict(
    {
        # The package
        "package-unreadable": AuditRule(
            "error",
            "Its content was not checked.",
            "Specify a complete, readable wheel, .run file or vendor directory.",
        ),
        "link-broken": AuditRule(
            "warning",
            "The symlink is dangling on another machine.",
            "Include the file, or a relative symlink to a file in the package.",
        ),
        "json-invalid": AuditRule(
            "error", "CANN skips the file, so its operators fail.", _REBUILD_OR_DOWNLOAD
        ),
        "manifest-mismatch": AuditRule(
            "error",
            "The vendor tree was modified after the build.",
            "Reinstall or rebuild the package.",
        ),
        "file-unlisted": AuditRule(
            "note", "Nothing references the file.", "Remove it, unless you added it."
        ),
        # Operators
        "ops-info-missing": AuditRule(
            "error", "CANN does not register the operator for that SoC.", _REBUILD_OR_DOWNLOAD
        ),
        "kernel-missing": AuditRule(
            "error",
            "Calls fail with 'Cannot find bin of op' or 561103.",
            "Rebuild the package, and check the log for a kernel that did not compile.",
        ),
        "variant-missing": AuditRule(
            "error",
            "Calls with those dtypes fail with 'Cannot find bin of op'.",
            "Build those kernels, or remove the dtypes from the operator definition.",
        ),
        "kernel-damaged": AuditRule(
            "error",
            "The kernel binary differs from the compiler's output, "
            "so the device would run corrupt code.",
            _REBUILD_OR_DOWNLOAD,
        ),
        "index-incomplete": AuditRule(
            "error",
            "CANN finds kernels only through the indexes, so calls fail with "
            "'does not support opType' or 'Cannot find bin of op'.",
            "Rebuild the package to regenerate both indexes.",
        ),
        "tiling-missing": AuditRule(
            "error",
            "Every call fails with 'The tiling function does not exist'.",
            "Compile the source that registers the tiling function into that library.",
        ),
        "export-missing": AuditRule(
            "error",
            "Callers fail to link, or report 'not in libopapi.so'.",
            'Compile both functions into the library, as extern "C" with default visibility.',
        ),
        "function-without-kernel": AuditRule(
            "error",
            "Every call fails with 'does not support opType'.",
            "Build the operator's kernels, or exclude its functions from the library.",
        ),
        "function-missing": AuditRule(
            "warning",
            "No program can call it through aclnn.",
            "Compile its API source into the library, unless only graphs use it.",
        ),
        "header-missing": AuditRule(
            "warning",
            "C and C++ clients of the function cannot be compiled.",
            "Add the header to op_api/include.",
        ),
        "operators-unproven": AuditRule(
            "note",
            "Static checks cannot determine whether the operators work.",
            "Call each operator once on a device.",
        ),
        "soc-coverage": AuditRule(
            "note",
            "The functions of the other operators are exported too, and fail on that SoC.",
            "Document the limitation in the package.",
        ),
        "soc-unnamed": AuditRule(
            "warning",
            "The package installs without an error on any other SoC, where every call fails.",
            "Add the SoC to the version or the file name.",
        ),
        "name-clash": AuditRule(
            "warning",
            "The first on the search path shadows the other, whose callers may crash.",
            "Rename one, or never activate both in one process.",
        ),
        # Libraries
        "library-missing": AuditRule(
            "error",
            "CANN loads the library by that exact path, so the operators cannot be called.",
            "Build the library with that name.",
        ),
        "graph-library-missing": AuditRule(
            "warning",
            "The operators cannot be used in a graph.",
            "Build the library with that name.",
        ),
        "library-damaged": AuditRule(
            "error", "The library cannot be loaded.", _REBUILD_OR_DOWNLOAD
        ),
        "wrong-architecture": AuditRule(
            "error",
            "The library cannot be loaded on the expected architecture.",
            "Build every host library for the same CPU architecture.",
        ),
        "hides-libopapi": AuditRule(
            "error",
            "A process that loads it cannot call any of CANN's built-in operators.",
            "Include only libcust_opapi.so.",
        ),
        "needed-missing": AuditRule(
            "warning",
            "Loading fails on a machine that does not have the dependency.",
            "Include the dependency and add an $ORIGIN RUNPATH for it, or link it statically.",
        ),
        "needed-unknown": AuditRule(
            "note",
            "CANN or another package must provide the dependency.",
            "If your project builds it, include it in the package.",
        ),
        "runpath-unsafe": AuditRule(
            "warning",
            "The loader uses any matching library in that directory on the user's machine.",
            "Start each entry with $ORIGIN, or link without a RUNPATH.",
        ),
        "soname-odd": AuditRule(
            "note",
            "A program that links the library requests that name from the loader.",
            "Link with -Wl,-soname and the library's file name.",
        ),
        "torch-abi-mismatch": AuditRule(
            "error",
            "With that torch, the import fails with 'undefined symbol'.",
            "Require only the torch versions that have the library's C++ ABI.",
        ),
        "abi-folder-mismatch": AuditRule(
            "warning",
            "Programs that use the directory's ABI fail to link the library, or crash.",
            "Compile it with the -D_GLIBCXX_USE_CXX11_ABI value in the directory name.",
        ),
        # Scripts
        "script-builder-path": AuditRule(
            "error",
            "Sourcing the script does not activate this vendor tree.",
            "Derive the path from the script's location, as the script from `cannpkg pack` does.",
        ),
        "script-unguarded": AuditRule(
            "warning",
            "The script fails under `set -u`. Otherwise it can leave an empty path entry, "
            "which means the current directory, and it duplicates entries when sourced again.",
            "Write ${NAME:+:$NAME} to append a variable, and ${NAME:-} elsewhere.",
        ),
        "script-empty-entry": AuditRule(
            "warning",
            "An empty entry means the current directory.",
            "Remove the extra colon.",
        ),
        "adapter-builder-path": AuditRule(
            "warning",
            "Compiling a kernel on the user's machine fails. Prebuilt kernels are not affected.",
            "Include those headers in the vendor tree.",
        ),
        # Wheels
        "record-mismatch": AuditRule(
            "error",
            "Installers that verify RECORD reject the wheel, and others install unverified files.",
            "Rebuild the wheel, or repack it with `wheel pack`.",
        ),
        "tag-mismatch": AuditRule(
            "error",
            "The wheel is rejected, or installed where it cannot be imported.",
            "Rebuild it with the correct name and tags.",
        ),
        "tag-too-old": AuditRule(
            "warning",
            "The wheel installs on the oldest system that the tag allows, and then fails to load.",
            "Use a newer manylinux tag, or build on an older system.",
        ),
        "wheel-uninstaller": AuditRule(
            "warning",
            "The script deletes the vendor tree without updating pip's records.",
            "Exclude it from the wheel.",
        ),
        "file-modes": AuditRule(
            "note",
            "pip resets modes, but unzip preserves them.",
            "Store files as 0644 or 0755.",
        ),
        # Size
        "duplicate-files": AuditRule(
            "note",
            "The package is larger than necessary.",
            "Use symlinks if the package format supports them.",
        ),
        "debug-sections": AuditRule(
            "note", "The package is larger than necessary.", "Strip the binaries."
        ),
    }
)
