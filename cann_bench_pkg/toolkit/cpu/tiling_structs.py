"""Converts the tiling data that host code declares to the plain structs that a kernel reads.

A kernel's cache key includes only the generated header, so other host edits do not rebuild it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.engine import GENERATED_DIRECTORY, OUTPUT_DIRECTORY, Action, Output, PythonStep
from cann_bench_pkg.project.model import Operator, Project
from cann_bench_pkg.toolkit.cpu.host_compiler import HostCompiler
from cann_bench_pkg.toolkit.cpu.kernel_headers import load_core_sources
from cann_bench_pkg.toolkit.tiling_layout import collect_tiling_layout
from cann_bench_pkg.util.templates import render_template

_PROBE_HEADER = f"{GENERATED_DIRECTORY}/tiling_probe.h"
_OUTPUT_HEADER = "structs.h"
_PROBE_RECORD_PATTERN = re.compile(r"cannpkg\|(\d+)\|(\w+)\|([^|]*)\|(\w+)\|(\d+)\|")
"""A record in the probe's assembly output: sequence number, kind, C type, name, array length."""


@dataclass(frozen=True)
class TilingStructs:
    header: Output
    registered_structs: Mapping[str, str]
    """Struct names by operator type, or by `<type>_<tiling key>`."""


def plan_tiling_structs(
    project: Project, operator: Operator, host_compiler: HostCompiler
) -> TilingStructs | None:
    """Return None if the host code of `operator` declares no tiling data."""
    layout = collect_tiling_layout(project, operator)
    if not layout.declarations:
        return None
    # A header is compiled alone, unless it depends on the source that includes it.
    sources = [source for source in operator.host_sources if source in layout.files]
    included_files = project.sources.trace_includes(sources, layout.flags).sources
    sources += [path for path in layout.declarations if path not in included_files]
    assembly_files = {
        f"{index}.s": host_compiler.compile_object(
            source,
            (*layout.flags, "-include", _PROBE_HEADER, "-w", "-S", "-xc++"),
            label=f"read the tiling fields of {operator.type} in {source}",
            generated={_PROBE_HEADER: load_core_sources()["tiling_probe.h"]},
        )
        for index, source in enumerate(sources)
    }
    write_step = PythonStep(_write_struct_header, (tuple(assembly_files),))
    label = f"write the tiling structs of {operator.type}"
    registered_structs = {
        name: _strip_namespace(struct)
        for name, struct in layout.registrations
        if re.fullmatch(rf"{operator.type}(_\d+)?", name)
    }
    action = Action(label, (write_step,), assembly_files, (_OUTPUT_HEADER,), is_local=True)
    return TilingStructs(action.get_output(_OUTPUT_HEADER), registered_structs)


def _write_struct_header(working_directory: Path, assembly_paths: Sequence[str]) -> None:
    structs: dict[str, list[str]] = {}
    for path in assembly_paths:
        assembly = (working_directory / path).read_text(encoding="utf-8", errors="replace")
        records = _PROBE_RECORD_PATTERN.findall(assembly)
        records.sort(key=lambda record: int(record[0]))
        fields: list[str] = []
        for _, kind, c_type, name, array_length in records:
            if kind == "begin":
                fields = structs[name] = []
            else:
                declaration = f"{_strip_namespace(c_type)} {name}"
                fields.append(f"{declaration}[{array_length}]" if kind == "array" else declaration)
    text = render_template("cpu/kernel_tiling.h.j2", structs=structs)
    (working_directory / OUTPUT_DIRECTORY / _OUTPUT_HEADER).write_text(text, encoding="utf-8")


def _strip_namespace(name: str) -> str:
    """The kernel's structs are declared in the global namespace."""
    return name.rpartition("::")[2]
