"""Generates ops-info and aclnn sources from the host library.

There are two actions, so that the second is a cache hit unless an operator definition changed.
"""

import json
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from cann_bench_pkg.cxx.tracers import LoaderTracer
from cann_bench_pkg.engine import (
    GENERATED_DIRECTORY,
    OUTPUT_DIRECTORY,
    Action,
    Command,
    Output,
    PythonStep,
)
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.model import ACLNN_PREFIXES
from cann_bench_pkg.toolkit.cpu.aclnn_signatures import list_aclnn_apis
from cann_bench_pkg.toolkit.cpu.definitions import OperatorDefinition, build_op_info
from cann_bench_pkg.toolkit.protocol import BuildContext
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import render_template
from cann_bench_pkg.vendor_tree.ops_info import format_ops_info_ini, get_ini_name

ACLNN_SOURCE = "aclnn.cpp"
PROTO_HEADER = "op_proto.h"
_DEFINITIONS_FILE = "definitions.json"


def plan_op_build(context: BuildContext, program: Output, library: Output) -> Action:
    """The action that writes ops-info per SoC, `PROTO_HEADER`, `ACLNN_SOURCE` and its headers."""
    # The program and all shared libraries go in one directory, where its RPATH finds them.
    candidates = {**library.action.inputs, program.path: program, library.path: library}
    inputs = {}
    for path, file in candidates.items():
        name = posixpath.basename(path)
        if ".so" in name or file is program:
            inputs[f"{GENERATED_DIRECTORY}/{name}"] = file
    argv = (
        f"{GENERATED_DIRECTORY}/{program.path}",
        f"{GENERATED_DIRECTORY}/{library.path}",
        f"{OUTPUT_DIRECTORY}/{_DEFINITIONS_FILE}",
    )
    command = Command(argv, tracers=(LoaderTracer(),))
    run_action = Action("run op_build", (command,), inputs, (_DEFINITIONS_FILE,), is_local=True)
    socs = [soc.name for soc in context.socs]
    aclnn_prefixes = {op.type: ACLNN_PREFIXES.get(op.aclnn) for op in context.project.operators}
    return Action(
        "generate ops-info and aclnn functions",
        (PythonStep(_generate_files, (socs, aclnn_prefixes, context.project.ship_sources)),),
        {_DEFINITIONS_FILE: run_action.get_output(_DEFINITIONS_FILE)},
        (ACLNN_SOURCE,),
        is_local=True,
    )


def _generate_files(
    working_directory: Path,
    socs: Sequence[str],
    aclnn_prefixes: Mapping[str, str | None],
    ship_sources: bool,
) -> None:
    all_definitions: dict[str, OperatorDefinition] = json.loads(
        (working_directory / _DEFINITIONS_FILE).read_text("utf-8", "replace")
    )
    definitions = {
        op_type: definition
        for op_type, definition in all_definitions.items()
        if op_type in aclnn_prefixes and definition["socs"].keys() & socs
    }
    types_without_tiling = [
        op_type for op_type, definition in definitions.items() if not definition["tiled"]
    ]
    if types_without_tiling:
        raise CannpkgError(
            f"No tiling function is registered for {', '.join(types_without_tiling)}. Register one "
            "with AICore().SetTiling(...) or IMPL_OP_OPTILING(...).Tiling(...) in a host source."
        )

    contents = {}
    for soc in socs:
        ops_info = {
            op_type: build_op_info(op_type, definition, soc, ship_sources)
            for op_type, definition in definitions.items()
            if soc in definition["socs"]
        }
        contents[get_ini_name(soc)] = format_ops_info_ini(ops_info)
    apis = []
    for op_type, definition in definitions.items():
        if prefix := aclnn_prefixes[op_type]:
            apis += list_aclnn_apis(prefix, op_type, definition)
    contents[ACLNN_SOURCE] = render_template("cpu/aclnn.cpp.j2", apis=apis)
    contents[PROTO_HEADER] = render_template("cpu/op_proto.h.j2", definitions=definitions)
    for api in apis:
        contents[f"{api.header_stem}.h"] = render_template("cpu/aclnn.h.j2", api=api)
    for name, text in contents.items():
        File.from_content(text).write_to(working_directory / OUTPUT_DIRECTORY / name)
