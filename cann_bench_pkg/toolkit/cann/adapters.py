"""Adapters: the Python scripts that CANN's generator writes and its kernel driver compiles."""

import ast
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.engine.action import (
    GENERATED_DIRECTORY,
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    Output,
    PythonStep,
)
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.toolkit.cann.flag_expansion import map_include_paths
from cann_bench_pkg.toolkit.cann.installation import ADAPTER_GENERATOR, Installation
from cann_bench_pkg.toolkit.cann.python_binding import PYTHON_COMMAND, bind_target_python
from cann_bench_pkg.toolkit.cann.template_inputs import get_template_input
from cann_bench_pkg.toolkit.vendor_files import PROJECT_MIRROR_DIRECTORY
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, OpsInfo, format_ops_info_ini, get_ini_name

_PROJECT_PLACEHOLDER = "@CANNPKG_PROJECT@"
"""The project root in an adapter. It is replaced when the adapter is staged or shipped."""

_PREFIX_MAP_FLAG = f"-ffile-prefix-map={_PROJECT_PLACEHOLDER}=."
"""The driver gives the compiler absolute sandbox paths, which `__FILE__` would put in a kernel."""

_GENERATOR_OUTPUT_DIRECTORY = f"{GENERATED_DIRECTORY}/dynamic"
_COPYRIGHT_YEARS_PATTERN = re.compile(r"(?i)(copyright\b.*?) ?\b\d{4}(?:-\d{4})?\b")
_OPTIONS_LINE_PATTERN = re.compile(
    r"^ *custom_compile_options = (?P<options>\{.*\}),?$", re.MULTILINE
)


def prefix_project_paths(flags: Sequence[str], sources: SourceSnapshot) -> list[str]:
    """Return `flags` for an adapter, with `_PROJECT_PLACEHOLDER` before each relative path.

    An `-include` path that does not resolve from the project root is unchanged, so that the
    compiler searches the include path for it.
    """
    include_directories = parse_search_path(flags).directories

    def prefix_path(path: str) -> str:
        if path in include_directories or sources.has_file(path):
            return os.path.join(_PROJECT_PLACEHOLDER, path)
        return path

    return [_PREFIX_MAP_FLAG, *map_include_paths(flags, prefix_path)]


def plan_adapters(
    cann: Installation,
    python: TargetPython,
    soc: str,
    ops: OpsInfo,
    flags_by_type: Mapping[str, Sequence[str]],
) -> dict[str, Output]:
    """Return each operator's adapter for `soc`. The flags come from `prefix_project_paths`."""
    # An adapter is named after its opFile, so operators that share one need separate batches.
    batches: dict[int, dict[str, OpInfo]] = {}
    op_file_counts = Counter[str]()
    for op in ops.values():
        op_file_counts[op.op_file] += 1
        batches.setdefault(op_file_counts[op.op_file], {})[op.type] = op
    adapters = {}
    for batch_number, batch in batches.items():
        label = f"adapters {soc}" if batch_number == 1 else f"adapters {soc} ({batch_number})"
        action = _plan_generator_run(cann, label, soc, batch, flags_by_type)
        action = bind_target_python(action, python)
        adapters.update({op_type: action.get_output(f"{op_type}.py") for op_type in batch})
    return adapters


def _plan_generator_run(
    cann: Installation,
    label: str,
    soc: str,
    ops: OpsInfo,
    flags_by_type: Mapping[str, Sequence[str]],
) -> Action:
    ini_path = f"{GENERATED_DIRECTORY}/{get_ini_name(soc)}"
    # Each line is `<type>,<SoC>,<flags>`. The SoC field is empty because the generator would
    # interpret `ascend910b` as the first-generation chip of that name.
    options_text = "".join(
        f"{op_type},,{';'.join(flags_by_type[op_type])}\n"
        for op_type in ops
        if flags_by_type[op_type]
    )
    command = cann.create_command(
        PYTHON_COMMAND,
        "-B",
        f"{GENERATED_DIRECTORY}/write_adapters.py",
        cann.get_program_path(ADAPTER_GENERATOR),
        f"{WORK_PLACEHOLDER}/{ini_path}",
        f"{WORK_PLACEHOLDER}/{_GENERATOR_OUTPUT_DIRECTORY}",
        env={"BUILD_BUILTIN_OPP": None, "PYTHONUTF8": "1"},
    )
    op_file_by_type = {op.type: op.op_file for op in ops.values()}
    return Action(
        label,
        (command, PythonStep(_normalize_adapters, (op_file_by_type,))),
        inputs={
            **get_template_input("enter.sh"),
            **get_template_input("write_adapters.py"),
            ini_path: File.from_content(format_ops_info_ini(ops)),
            f"{GENERATED_DIRECTORY}/custom_compile_options.ini": File.from_content(options_text),
        },
        outputs=tuple(f"{op_type}.py" for op_type in ops),
        tools=(cann.kernel_tool,),
        directories=(_GENERATOR_OUTPUT_DIRECTORY,),
        estimated_seconds=0.2,
    )


def _normalize_adapters(work_directory: Path, op_file_by_type: Mapping[str, str]) -> None:
    """Name each adapter `<type>.py`, as `opc` requires, and remove its year and sandbox path."""
    generator_directory = work_directory / _GENERATOR_OUTPUT_DIRECTORY
    path_by_op_file = {path.stem: path for path in generator_directory.rglob("*.py")}
    for op_type, op_file in op_file_by_type.items():
        if op_file not in path_by_op_file:
            raise CannpkgError(
                f"the adapter generator reported success but did not write {op_file}.py for "
                f"{op_type}. Verify the installation of the CANN toolkit."
            )
        text = path_by_op_file[op_file].read_text("utf-8")
        text = _COPYRIGHT_YEARS_PATTERN.sub(r"\1", text, count=1)
        text = text.replace(str(work_directory), _PROJECT_PLACEHOLDER)
        (work_directory / OUTPUT_DIRECTORY / f"{op_type}.py").write_text(text, "utf-8")


def stage_adapter(work_directory: Path, source: str, destination: str) -> None:
    """Copy the adapter `source` to `destination`, with `work_directory` as the project root.

    The paths in its flags must be absolute, because the compiler runs in another directory.
    """
    # The placeholder is inside Python string literals.
    escaped_directory = re.sub(
        r"""[\\'"\n]""", lambda match: f"\\x{ord(match[0]):02x}", str(work_directory)
    )
    text = (work_directory / source).read_text("utf-8")
    text = text.replace(_PROJECT_PLACEHOLDER, escaped_directory)
    File.from_content(text).write_to(work_directory / destination)


def plan_shipped_adapters(adapters: Mapping[str, Mapping[str, Output]]) -> Action:
    """Merge `adapters`, indexed by opFile and then SoC, into one `<opFile>.py` for all SoCs."""
    socs_by_op_file = {op_file: list(by_soc) for op_file, by_soc in adapters.items()}
    return Action(
        "ship adapters",
        (PythonStep(_merge_adapters, (socs_by_op_file,)),),
        inputs={
            f"{soc}/{op_file}.py": adapter
            for op_file, by_soc in adapters.items()
            for soc, adapter in by_soc.items()
        },
        is_local=True,
        estimated_seconds=0.05,
    )


def _merge_adapters(work_directory: Path, socs_by_op_file: Mapping[str, Sequence[str]]) -> None:
    for op_file, socs in socs_by_op_file.items():
        file_name = f"{op_file}.py"
        text_by_soc = {soc: (work_directory / soc / file_name).read_text("utf-8") for soc in socs}
        text = text_by_soc[socs[0]]
        if match := _OPTIONS_LINE_PATTERN.search(text):
            entries = [f"{soc!r}: [{_format_shipped_flags(text_by_soc[soc])}]" for soc in socs]
            start, end = match.span("options")
            text = text[:start] + "{" + ", ".join(entries) + "}" + text[end:]
        text = text.replace(_PROJECT_PLACEHOLDER, ".")
        (work_directory / OUTPUT_DIRECTORY / file_name).write_text(text, "utf-8")


def _format_shipped_flags(adapter_text: str) -> str:
    """Return an adapter's flags as Python expressions, without the build machine's paths."""
    flags: list[str] = []
    for match in _OPTIONS_LINE_PATTERN.finditer(adapter_text):
        for soc_flags in ast.literal_eval(match["options"]).values():
            flags += map_include_paths(soc_flags, _exclude_absolute_path)
    return ", ".join(_format_flag_expression(flag) for flag in flags if flag != _PREFIX_MAP_FLAG)


def _exclude_absolute_path(path: str) -> str | None:
    return None if os.path.isabs(path) else path


def _format_flag_expression(flag: str) -> str:
    """Return a Python expression for `flag` in which project paths refer to the shipped sources.

    An adapter defines `PYF_PATH` as its directory.
    """
    prefix, *paths = flag.split(_PROJECT_PLACEHOLDER)
    literals = [prefix, *(f"/../{PROJECT_MIRROR_DIRECTORY}{path}" for path in paths)]
    return " + PYF_PATH + ".join(map(repr, literals))
