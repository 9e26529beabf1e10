"""Compiles and links host code, for both the CPU runtime and the project."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from cann_bench_pkg.cxx.compiler import ABI_FLAG, Compiler
from cann_bench_pkg.engine import GENERATED_DIRECTORY, Input, Output
from cann_bench_pkg.toolkit.cpu.headers import load_host_headers
from cann_bench_pkg.util.file_tree import File

_HEADER_DIRECTORY = f"{GENERATED_DIRECTORY}/host"
_PRECOMPILED_DIRECTORY = f"{GENERATED_DIRECTORY}/precompiled"
_LIBRARY_DIRECTORY = f"{GENERATED_DIRECTORY}/lib"
_PRELUDE_HEADER = "cannpkg/prelude.h"

# Host code runs for microseconds, so it is not optimised. The ABI is that of CANN's libraries.
_BASE_FLAGS = (
    *("-std=gnu++17", "-fPIC", f"{ABI_FLAG}0", "-fvisibility-inlines-hidden"),
    f"-isystem{_HEADER_DIRECTORY}",
)
_OLDER_STANDARD_PATTERN = re.compile(r"--?std=(c|gnu)\+\+(11|14|0x|1y)")
UNSUPPORTED_API_HINT = (
    r"No such file|file not found|not declared|not been declared|undeclared|no member named"
    r"|not a member|does not name a type|unknown type|undefined reference"
    r"|no (type|template) named|no matching function",
    "If this is a CANN API, the CPU toolkit does not implement it. "
    "Build this operator with CANN (--toolkit=cann), or select the other operators with --ops.",
)


class HostCompiler:
    """Compiles every source with one precompiled header, which all projects share.

    If the compiler or a flag is incompatible with it, the compiler parses the header instead.
    """

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._flags = (*_BASE_FLAGS, "-include", _PRELUDE_HEADER)
        self._headers: Mapping[str, Input] = {_HEADER_DIRECTORY: load_host_headers()}
        source = f"{GENERATED_DIRECTORY}/prelude.h"
        action = compiler.create_action(
            "precompile the host headers",
            [source],
            (*_BASE_FLAGS, "-xc++-header", "-c"),
            "prelude.h.gch",
            generated={
                **self._headers,
                source: File.from_content(f"#include <{_PRELUDE_HEADER}>\n"),
            },
        )
        precompiled_header = replace(action, estimated_seconds=2).get_output("prelude.h.gch")
        self._precompiled_inputs = {
            f"{_PRECOMPILED_DIRECTORY}/{_PRELUDE_HEADER}.gch": precompiled_header
        }

    def compile_object(
        self,
        source: str,
        flags: Sequence[str],
        *,
        label: str,
        generated: Mapping[str, Input] | None = None,
        use_precompiled_header: bool = True,
    ) -> Output:
        supported_flags = (flag for flag in flags if not _OLDER_STANDARD_PATTERN.fullmatch(flag))
        output = self._compiler.compile_object(
            source,
            (f"-I{_PRECOMPILED_DIRECTORY}", *self._flags, *supported_flags),
            label=label,
            generated={**self._headers, **(generated or {})},
            order_only_inputs=self._precompiled_inputs if use_precompiled_header else {},
        )
        return _add_unsupported_api_hint(output)

    def link_binary(
        self,
        name: str,
        objects: Iterable[Output],
        libraries: Sequence[Output],
        flags: Sequence[str] = (),
        *,
        rpath_directories: Sequence[str] = (".",),
    ) -> Output:
        """Link `objects` to `libraries`, which are loaded from `rpath_directories` at run time.

        Those directories are relative to the binary. They are stored as an RPATH, which, unlike a
        RUNPATH, takes precedence over a real CANN on LD_LIBRARY_PATH.
        """
        library_inputs = {f"{_LIBRARY_DIRECTORY}/{library.path}": library for library in libraries}
        link_flags = []
        if name.endswith(".so"):
            link_flags += ["-shared", f"-Wl,-soname,{name}"]
            link_flags += ["-Wl,-Bsymbolic-functions", "-Wl,-z,defs"]
        if libraries:
            rpath = ":".join(f"$ORIGIN/{path}".removesuffix("/.") for path in rpath_directories)
            link_flags += ["-Wl,--disable-new-dtags", f"-Wl,-rpath,{rpath}"]
        link_flags += flags
        link_flags += ["-Wl,--no-as-needed", *library_inputs, "-Wl,--as-needed", "-ldl", "-pthread"]
        output = self._compiler.link_objects(
            name, objects, tuple(link_flags), label=f"link {name}", generated=library_inputs
        )
        return _add_unsupported_api_hint(output)


def _add_unsupported_api_hint(output: Output) -> Output:
    return replace(output.action, hints=(UNSUPPORTED_API_HINT,)).get_output(output.path)
